package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/runner/console"
	"github.com/sluice-run/sluice/internal/runner/provenance"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// ExplainOptions are the flags and arguments that the forms of `sluice explain` share.
type ExplainOptions struct {
	// Key is the path of one Helm value, or nil for all values.
	Key               []string
	JSON, ShowSecrets bool
}

// explainer is a session of `sluice explain`.
type explainer struct {
	*session
	ExplainOptions
	helm *helm.Renderer
}

func withExplainer(ctx context.Context, o Options, m mode, flags ExplainOptions, use func(explainer) error) error {
	return withSession(ctx, o, m, func(s *session) error { return use(explainer{s, flags, helm.NewRenderer()}) })
}

func (e explainer) text() explain.Text {
	return explain.Text{Terminal: console.Terminal(e.Console.Stdout), NoTruncate: e.Verbose}
}

func (e explainer) masker() explain.SecretMasker {
	return explain.SecretMasker{Secrets: e.secrets, ShowSecrets: e.ShowSecrets}
}

// inspect finds the sources, values files and other files that an Application is rendered from.
func (e explainer) inspect(ctx context.Context, run task.Run, result task.Result) (*render.Origin, error) {
	var from *source.Source
	if sources := run.Sources(); len(sources) > 0 {
		from = sources[0]
	}
	return render.Inspect(ctx, e.deps.Render, from, task.Request{App: result.App, Tree: result.Tree, Pins: result.Pins})
}

// ExplainApplication prints where the values of an Application come from. Several clusters may have one of that name.
func ExplainApplication(ctx context.Context, o Options, flags ExplainOptions, name string) error {
	o.Filter.Names = []string{strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)}
	return withExplainer(ctx, o, mode{checking: true}, flags, func(e explainer) error {
		e.noCIOutput = true
		e.continuePastSecretsAndRandomFields()
		sink := &explainTask{explainer: e, found: map[application.ID]*explain.Application{}}
		result, err := e.execute(ctx, e.graph.InsteadOfPublish("explain", sink))
		switch {
		case err != nil:
			return err
		case len(sink.found) > 0:
			return sink.print(result)
		case matchedNothing(result):
			var names []string
			for _, id := range KnownApplications(ctx, e.Options, o.Filter.Clusters) {
				names = append(names, id.Name)
			}
			return fmt.Errorf("there is no Application named %q.%s Run \"sluice list\" to see all names", name, suggest.Hint(name, names))
		}
		e.Console.Findings(result)
		return ErrFailed
	})
}

// explainTask takes the place of the publish task, and describes each Application that it receives.
type explainTask struct {
	explainer
	found map[application.ID]*explain.Application
	// hasKey is true if some chart's values have Key. Otherwise keyHint may suggest a similar key.
	hasKey  bool
	keyHint string
}

func (t *explainTask) Run(ctx context.Context, run task.Run) error {
	tracer := provenance.NewTracer(t.deps.Render, run, t.secrets)
	err := run.Receive(ctx, func(event task.Event) error {
		if result := event.Result; result != nil && t.found[result.App.ID()] == nil {
			t.found[result.App.ID()] = t.describe(ctx, run, *result, tracer)
		}
		return nil
	})
	if err == nil {
		tracer.Trace(ctx)
	}
	return err
}

// describe ignores errors and leaves those parts out, because the render task has already reported them.
func (t *explainTask) describe(ctx context.Context, run task.Run, result task.Result, tracer *provenance.Tracer) *explain.Application {
	a := &explain.Application{Name: result.App.Name, Cluster: result.App.Cluster.Name, File: result.App.File, Sources: []explain.Source{}, Errors: []report.Finding{}}
	if a.Tree = result.Tree.Describe(); result.Tree == nil {
		return a
	}
	if a.Revision = result.Tree.Pin; a.Revision != "" {
		a.Tree = a.Revision + ", " + a.Tree
	}
	for _, overlay := range result.App.Overlays {
		a.Overlays = append(a.Overlays, explain.OverlayOf(overlay))
	}
	origin, err := t.inspect(ctx, run, result)
	if err != nil {
		return a
	}
	masker := t.masker()
	for _, object := range slices.Concat(result.Objects, result.Omitted) {
		masker.InSecrets = append(masker.InSecrets, secret.Values(object.Document)...)
	}
	for _, inspection := range origin.Sources {
		s := explain.Source{Name: inspection.Source.Name(), Type: inspection.Type}
		if inspection.Type != "helm" {
			s.Files = origin.Paths(inspection.Tree)
		} else {
			cascade, steps, err := provenance.Layers(t.helm, t.tree, result, inspection)
			if s.Layers = steps; err == nil {
				cascade.Masker = masker
				t.addSettings(&s, cascade)
			}
			if err == nil && !result.Held && len(result.Objects) == 0 && t.Key == nil {
				s.EnablingValues = cascade.EnablingValues(ctx, func(p helm.Parameter) bool { return inspection.RendersWith(ctx, run, p) })
			}
			tracer.Add(result, inspection.Index, s.Settings)
			tracer.Add(result, inspection.Index, s.EnablingValues)
		}
		a.Sources = append(a.Sources, s)
	}
	return a
}

func (t *explainTask) addSettings(s *explain.Source, cascade *explain.Cascade) {
	s.Settings = cascade.Settings(t.Key)
	if t.hasKey = t.hasKey || len(s.Settings) > 0; !t.hasKey && t.Key != nil {
		prefix, keys := cascade.NearestKeys(t.Key)
		if near := suggest.Nearest(t.Key[min(len(prefix), len(t.Key)-1)], keys); near != "" {
			t.keyHint = fmt.Sprintf(" Did you mean %s?", keypath.Format(slices.Concat(prefix, []string{near}, t.Key[min(len(prefix)+1, len(t.Key)):])))
		}
	}
}

func (t *explainTask) print(result *report.Report) error {
	all := []explain.Application{}
	for _, id := range slices.SortedFunc(maps.Keys(t.found), application.ID.Compare) {
		a := *t.found[id]
		t.masker().Names(&a)
		for _, outcome := range result.Applications {
			if outcome.Cluster == a.Cluster && outcome.Name == a.Name {
				a.Status, a.Objects = outcome.Status, outcome.Objects
			}
		}
		for _, f := range result.Findings {
			if f.Severity == finding.Error && (len(f.Clusters) == 0 || slices.Contains(f.Clusters, a.Cluster)) {
				a.Errors = append(a.Errors, f)
			}
		}
		all = append(all, a)
	}
	if t.JSON {
		if err := t.Console.JSON(applicationsJSON[explain.Application]{1, all}); err != nil {
			return err
		}
	} else {
		text := t.text()
		text.NoTruncate = text.NoTruncate || t.Key != nil
		for i, a := range all {
			if i > 0 {
				fmt.Fprintln(text)
			}
			text.Application(a, t.Key != nil)
		}
	}
	if t.Key != nil && !t.hasKey && !result.Failed() {
		if !slices.ContainsFunc(all, explain.Application.HasChart) {
			t.keyHint = " Only a Helm chart has values, and this Application has none."
		}
		return t.fail(fmt.Errorf("no layer of values sets %s.%s", keypath.Format(t.Key), t.keyHint))
	}
	return errIfFailed(result)
}

type applicationsJSON[T any] struct {
	Version      int `json:"version"`
	Applications []T `json:"applications"`
}

// ExplainDiffers prints the values that flags.Key has across the fleet.
func ExplainDiffers(ctx context.Context, o Options, flags ExplainOptions) error {
	return withExplainer(ctx, o, mode{listing: true}, flags, func(e explainer) error {
		var mu sync.Mutex
		type chartSettings struct {
			result   task.Result
			chart    string
			index    int
			settings []explain.Setting
		}
		var all []chartSettings
		var values explain.FleetValues
		collect := func(result task.Result, origin *render.Origin) error {
			for _, chart := range origin.Sources {
				if chart.Type != "helm" {
					continue
				}
				cascade, _, err := provenance.Layers(e.helm, e.tree, result, chart)
				if err != nil {
					return err
				}
				cascade.Masker = e.masker()
				settings := cascade.Settings(e.Key)
				mu.Lock()
				all = append(all, chartSettings{task.Result{App: result.App, Definition: result.Definition}, chart.Source.Name(), chart.Index, settings})
				mu.Unlock()
			}
			return nil
		}
		trace := func(ctx context.Context, run task.Run) {
			tracer := provenance.NewTracer(e.deps.Render, run, e.secrets)
			for _, each := range all {
				tracer.Add(each.result, each.index, each.settings)
			}
			tracer.Trace(ctx)
		}
		return e.inspectFleet(ctx, collect, trace, func() error {
			for _, each := range all {
				values.Add(each.result.App.ID(), each.chart, each.settings)
			}
			keys := values.ByKey()
			if e.JSON {
				return e.Console.JSON(struct {
					Version int                 `json:"version"`
					Keys    []explain.KeyValues `json:"keys"`
				}{1, keys})
			}
			if e.text().FleetValues(keys); len(keys) == 0 {
				return fmt.Errorf("no Application has the key %s", keypath.Format(e.Key))
			}
			return nil
		})
	})
}

// ExplainReads prints the Applications that read a file or a folder.
func ExplainReads(ctx context.Context, o Options, flags ExplainOptions, name string) error {
	return withExplainer(ctx, o, mode{listing: true}, flags, func(e explainer) error {
		name, err := e.fromRoot(name)
		if err != nil {
			return err
		}
		var mu sync.Mutex
		readers := []explain.Reader{}
		collect := func(result task.Result, origin *render.Origin) error {
			found := provenance.Readers(name, result, origin)
			mu.Lock()
			defer mu.Unlock()
			readers = append(readers, found...)
			return nil
		}
		return e.inspectFleet(ctx, collect, func(context.Context, task.Run) {}, func() error {
			if explain.SortReaders(readers); e.JSON {
				return e.Console.JSON(applicationsJSON[explain.Reader]{1, readers})
			}
			e.text().Readers(name, readers)
			return nil
		})
	})
}

// inspectFleet calls collect for every Application, several at once. It then calls finish while the pipeline
// still runs, and printAnswer afterwards, even if some Applications failed.
func (e explainer) inspectFleet(ctx context.Context, collect func(task.Result, *render.Origin) error, finish func(context.Context, task.Run), printAnswer func() error) error {
	outcome, err := e.listInto(ctx, func(ctx context.Context, run task.Run) error {
		var group errgroup.Group
		group.SetLimit(run.Jobs())
		err := eachApplication(ctx, run, func(result task.Result) {
			group.Go(func() error {
				origin, err := e.inspect(ctx, run, result)
				if err == nil {
					err = collect(result, origin)
				}
				if err != nil {
					// The answer will lack this Application, so no waiver may hide the error.
					f := finding.From(err, "render-failed")
					f.Final = true
					run.Report(result.App.ID(), f)
				}
				return nil
			})
		})
		if err = errors.Join(err, group.Wait()); err == nil {
			finish(ctx, run)
		}
		return err
	})
	if err != nil {
		return err
	}
	if outcome.Complete() {
		err = printAnswer()
	}
	if e.Console.Findings(outcome); err != nil {
		return e.fail(err)
	}
	return errIfFailed(outcome)
}
