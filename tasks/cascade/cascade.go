// Package cascade is the task that says which Applications a fleet has: each
// element of the stack on each cluster, under that cluster's layers of values.
package cascade

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// Deps is what a cascade task needs from the command that runs it.
type Deps struct {
	// Dir is the folder that the command runs in.
	Dir    string
	Filter application.Filter
	// Checking turns on the search for mistakes in values. The remaining fields are only for that.
	Checking bool
	Declared fleet.DeclaredUse
	Charts   *helm.Packer
	Cache    *reuse.Cache
}

// Kind is the row for the table of kinds.
func Kind(deps Deps) task.Kind {
	return task.Kind{Name: "cascade", Output: task.Applications, Ops: []worker.Handler{keysOp()}, Decode: func(s task.Settings) task.Task {
		return &cascade{deps: deps, settings: decode(s)}
	}}
}

type cascade struct {
	deps Deps
	settings
	stacks memo.Map[*source.Tree, []element]
}

// expansion is one run of the task.
type expansion struct {
	*cascade
	run      task.Run
	own      *source.Tree
	clusters *fleet.Fleet
	keys     *keyChecker

	emitted int
	// layersRead are those of the run's own tree that an Application reads.
	layersRead map[string]bool
}

func (c *cascade) Run(ctx context.Context, run task.Run) error {
	src := run.Sources()[0]
	clusters, err := c.Open(ctx, src, c.deps.Dir, c.deps.Filter)
	if err != nil {
		return err
	}
	x := &expansion{cascade: c, run: run, own: src.Tree, clusters: clusters, layersRead: map[string]bool{}}
	x.keys = &keyChecker{cascade: c, run: run, revisions: map[*source.Tree]*revision{}}
	run.Report(application.ID{}, clusters.Warnings...)
	if c.deps.Checking {
		run.Report(application.ID{}, clusters.OrphanedLayers()...)
	}
	if elements, err := c.elements(src.Tree); err == nil && len(c.deps.Filter.Names) == 0 {
		run.Expect(len(elements) * len(clusters.Selected))
	}
	for _, name := range clusters.Selected {
		if err := x.expand(ctx, name); err != nil {
			return err
		}
	}
	run.Report(application.ID{}, x.keys.unread(ctx, x.own, x.layersRead)...)
	run.Summarize("%s on %s", words.Count(x.emitted, "Application"), words.Count(len(clusters.Selected), "cluster"))
	return nil
}

// expand emits one cluster's Applications. Its error is only ever the end of the run.
func (x *expansion) expand(ctx context.Context, name string) error {
	c, apps, mistakes := x.read(name)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(mistakes) > 0 {
		x.run.Report(application.ID{Cluster: name}, finding.Finalize(mistakes)...)
		return x.run.EndCluster(ctx, task.ClusterEnd{Name: name, Unreadable: true})
	}
	missing := x.clusters.MissingLayers(c)
	for _, app := range apps {
		if !x.deps.Filter.Has(app.ID()) {
			continue
		}
		var findings []finding.Finding
		if app.Sources[0].Helm != nil {
			findings = slices.Concat(missing, x.checkValues(ctx, c, app))
		}
		if err := x.run.EmitRequest(ctx, task.Request{App: app, Tree: c.Tree, Held: x.run.Report(app.ID(), findings...)}); err != nil {
			return err
		}
		x.emitted++
	}
	return x.run.EndCluster(ctx, task.ClusterEnd{Name: name})
}

// read returns a cluster and its Applications, or why they can't be known.
func (x *expansion) read(name string) (*fleet.Cluster, []*application.Application, []finding.Finding) {
	c, mistakes := x.clusters.Cluster(name)
	if len(mistakes) > 0 {
		return nil, nil, mistakes
	}
	var apps []*application.Application
	elements, err := x.elements(c.Tree)
	if err == nil {
		apps, err = x.applications(c, elements)
	}
	if err != nil {
		return nil, nil, []finding.Finding{finding.From(err, fleet.RuleMissing)}
	}
	return c, apps, nil
}

func (x *expansion) checkValues(ctx context.Context, c *fleet.Cluster, app *application.Application) []finding.Finding {
	_, options := app.Chart()
	for _, layer := range options.Layers {
		x.layersRead[layer.Path] = x.layersRead[layer.Path] || c.Tree == x.own
	}
	findings := x.keys.of(ctx, c, app)
	if options.SkipSchemaValidation && x.deps.Checking {
		findings = append(findings, finding.Warningf("schema-skipped", "values are not checked against the chart's schema").
			At(x.Position("skip_schema_validation")).Fix("Remove the setting, or limit it to the elements that need it."))
	}
	return findings
}
