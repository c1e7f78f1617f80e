package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// explanation is the task that explains the Applications it receives. One name may be on several clusters.
type explanation struct {
	*question
	session *session
	found   map[application.ID]*explain.Application
	// keyHint says what the values have, if they lack the key.
	keyHint string
	hasKey  bool
}

func (q *question) explainApplication(cmd *cobra.Command, name string) error {
	q.filter.Names = []string{strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)}
	return q.withSession(cmd, &workspace{Checking: true}, func(s *session) error {
		plan, err := s.plan(q.pipelineArgs(), "hydrate", "check")
		if err != nil {
			return err
		}
		e := &explanation{question: q, session: s, found: map[application.ID]*explain.Application{}}
		trimmed := plan.Instead("explain", e)
		if trimmed == nil {
			return fmt.Errorf("the pipeline %q has no render task", plan.Name)
		}
		overlookGuards(s.ledger)
		s.isAside = true
		result, err := s.execute(trimmed)
		if err != nil {
			return err
		}
		if len(e.found) == 0 {
			if matchedNothing(result) {
				return fmt.Errorf("there is no Application named %q.%s \"sluice list\" shows their names", name, suggest.Hint(name, q.applicationNames(cmd)))
			}
			s.terminal().Findings(result)
			return exitFailed
		}
		return e.print(result)
	})
}

func (e *explanation) Run(ctx context.Context, run task.Run) error {
	return run.Receive(ctx, func(event task.Event) error {
		if item := event.Result; item != nil && e.found[item.App.ID()] == nil {
			e.found[item.App.ID()] = e.describe(ctx, run, *item)
		}
		return nil
	})
}

// describe leaves out what can't be found out. The render has reported why.
func (e *explanation) describe(ctx context.Context, run task.Run, item task.Result) *explain.Application {
	a := &explain.Application{Name: item.App.Name, Cluster: item.App.Cluster.Name, File: item.App.File, Sources: []explain.Source{}, Errors: []report.Finding{}}
	if a.Tree = item.Tree.Describe(); item.Tree == nil {
		return a
	}
	if a.Revision = item.Tree.Pin; a.Revision != "" {
		a.Tree = a.Revision + ", " + a.Tree
	}
	for _, overlay := range item.App.Overlays {
		a.Overlays = append(a.Overlays, explain.OverlayOf(overlay))
	}
	origin, err := inspect(ctx, e.session, run, item)
	if err != nil {
		return a
	}
	veil := e.veil(e.session)
	veil.Learn(slices.Concat(item.Objects, item.Omitted))
	for _, inspection := range origin.Sources {
		s := explain.Source{Name: inspection.Source.Name(), Type: inspection.Type}
		if inspection.Type != "helm" {
			s.Files = origin.Paths(inspection.Tree)
		} else {
			cascade, steps, err := e.cascadeOf(e.session, item, inspection)
			if s.Layers = steps; err == nil {
				cascade.Veil = veil
				e.addSettings(&s, cascade)
			}
			if err == nil && !item.Held && len(item.Objects) == 0 && e.key == nil {
				s.Switches = cascade.Switches(ctx, func(p helm.Parameter) bool { return inspection.RendersWith(ctx, run, p) })
			}
		}
		a.Sources = append(a.Sources, s)
	}
	return a
}

func (e *explanation) addSettings(s *explain.Source, cascade *explain.Cascade) {
	s.Settings = cascade.Settings(e.key)
	if e.hasKey = e.hasKey || len(s.Settings) > 0; !e.hasKey && e.key != nil {
		above, keys := cascade.Near(e.key)
		if near := suggest.Nearest(e.key[min(len(above), len(e.key)-1)], keys); near != "" {
			e.keyHint = fmt.Sprintf(" Did you mean %s?", keypath.Format(slices.Concat(above, []string{near}, e.key[min(len(above)+1, len(e.key)):])))
		}
	}
}

func (e *explanation) print(result *report.Report) error {
	s, all := e.session, []explain.Application{}
	for _, id := range slices.SortedFunc(maps.Keys(e.found), application.ID.Compare) {
		a := *e.found[id]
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
	if e.format == "json" {
		if err := writeJSON(s.cmd.OutOrStdout(), struct {
			Version      int                   `json:"version"`
			Applications []explain.Application `json:"applications"`
		}{1, all}); err != nil {
			return err
		}
	} else {
		text := e.text(s)
		text.Whole = text.Whole || e.key != nil
		for i, a := range all {
			if i > 0 {
				fmt.Fprintln(text)
			}
			text.Application(a, e.key != nil)
		}
	}
	if e.key != nil && !e.hasKey && !result.Failed() {
		if !slices.ContainsFunc(all, explain.Application.HasChart) {
			e.keyHint = " Only a Helm chart has values, and this Application has none."
		}
		complain(s.cmd, fmt.Errorf("nothing sets %s.%s", keypath.Format(e.key), e.keyHint))
		return exitFailed
	}
	return statusOf(result)
}

func inspect(ctx context.Context, s *session, run task.Run, item task.Result) (*render.Origin, error) {
	var from *source.Source
	if sources := run.Sources(); len(sources) > 0 {
		from = sources[0]
	}
	return render.Inspect(ctx, s.workspace.deps.Render, from, task.Request{App: item.App, Tree: item.Tree, Pins: item.Pins})
}
