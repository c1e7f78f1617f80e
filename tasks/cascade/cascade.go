// Package cascade is the task that lists a fleet's Applications: one for each element of the stack on each cluster,
// with that cluster's layers of values. It also finds the keys in those layers that no chart reads.
package cascade

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/hcl"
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
	// Checking turns on the check for unknown keys in layers. The remaining fields are only for that check.
	Checking bool
	Declared fleet.DeclaredUse
	Charts   *helm.Packer
	Cache    *reuse.Cache
}

// Kind returns the cascade task kind.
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

// lister is one run of the task.
type lister struct {
	*cascade
	run        task.Run
	sourceTree *source.Tree
	clusters   *fleet.Fleet
	keys       *keyChecker

	emitted int
	// usedLayers is true for each layer of sourceTree that an Application uses.
	usedLayers map[string]bool
}

func (c *cascade) Run(ctx context.Context, run task.Run) error {
	src := run.Sources()[0]
	clusters, err := c.Open(ctx, src, c.deps.Dir, c.deps.Filter)
	if err != nil {
		return err
	}
	l := &lister{cascade: c, run: run, sourceTree: src.Tree, clusters: clusters, usedLayers: map[string]bool{}}
	l.keys = &keyChecker{cascade: c, run: run, revisions: map[*source.Tree]*revisionKeys{}}
	run.Report(application.ID{}, clusters.Warnings...)
	if c.deps.Checking {
		run.Report(application.ID{}, clusters.OrphanedLayers()...)
	}
	if elements, err := c.elements(src.Tree); err == nil && len(c.deps.Filter.Names) == 0 {
		run.Expect(len(elements) * len(clusters.Selected))
	}
	for _, name := range clusters.Selected {
		if err := l.emitCluster(ctx, name); err != nil {
			return err
		}
	}
	run.Report(application.ID{}, l.keys.checkUnusedLayers(ctx, l.sourceTree, l.usedLayers)...)
	run.Summarize("%s on %s", words.Count(l.emitted, "Application"), words.Count(len(clusters.Selected), "cluster"))
	return nil
}

// emitCluster emits one cluster's Applications. It returns an error only if the run was cancelled.
func (l *lister) emitCluster(ctx context.Context, name string) error {
	c, apps, errs := l.readCluster(name)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(errs) > 0 {
		l.run.Report(application.ID{Cluster: name}, finding.Finalize(errs)...)
		return l.run.EndCluster(ctx, task.ClusterEnd{Name: name, Unreadable: true})
	}
	missing := l.clusters.MissingLayers(c)
	for _, app := range apps {
		if !l.deps.Filter.Has(app.ID()) {
			// A selected chart may ask for an API that this one installs.
			if err := l.run.EmitRequest(ctx, task.Request{App: app, Tree: c.Tree, Unselected: true}); err != nil {
				return err
			}
			continue
		}
		var findings []finding.Finding
		if app.Sources[0].Helm != nil {
			findings = slices.Concat(missing, l.checkValues(ctx, c, app))
		}
		if err := l.run.EmitRequest(ctx, task.Request{App: app, Tree: c.Tree, Held: l.run.Report(app.ID(), findings...)}); err != nil {
			return err
		}
		l.emitted++
	}
	return l.run.EndCluster(ctx, task.ClusterEnd{Name: name})
}

// readCluster returns a cluster and its Applications, or the errors that prevent listing them.
func (l *lister) readCluster(name string) (*fleet.Cluster, []*application.Application, []finding.Finding) {
	c, errs := l.clusters.Cluster(name)
	if len(errs) > 0 {
		return nil, nil, errs
	}
	var apps []*application.Application
	elements, err := l.elements(c.Tree)
	if err == nil {
		apps, err = l.applications(c, elements)
	}
	if err != nil {
		return nil, nil, []finding.Finding{finding.From(err, fleet.RuleMissing)}
	}
	return c, apps, nil
}

func (l *lister) checkValues(ctx context.Context, c *fleet.Cluster, app *application.Application) []finding.Finding {
	_, options := app.Chart()
	for _, layer := range options.Layers {
		l.usedLayers[layer.Path] = l.usedLayers[layer.Path] || c.Tree == l.sourceTree
	}
	findings := l.keys.checkApp(ctx, c, app)
	if options.SkipSchemaValidation && l.deps.Checking {
		findings = append(findings, finding.Warningf("schema-skipped", "values are not checked against the chart's schema").
			At(l.Position("skip_schema_validation")).Fix("Remove the setting, or limit it to the elements that need it."))
	}
	return findings
}

type settings struct {
	*fleet.Settings
	// stack and lifecycle are folders, relative to the repository's root.
	stack, lifecycle string
	unknownKeys      string
	// elementsKey is the key of the values under which each element has its settings.
	elementsKey string
	// injectsDefaults is true if injected_values is not set.
	injectsDefaults bool

	// These expressions may refer to `cluster` and `element`.
	finalizers                      *hcl.Deferred[[]string]
	lifecycleValues                 *hcl.Deferred[json.RawMessage]
	namespace, destination, project *hcl.Deferred[string]
	labels, annotations             *hcl.Deferred[map[string]string]
	syncPolicy, ignoreDifferences   *hcl.Deferred[json.RawMessage]
	skipCRDs, skipSchemaValidation  *hcl.Deferred[bool]
}

func decode(block task.Settings) settings {
	block.Input("source", task.Source)
	s, perApplication := block.Settings, fleet.PerElementTypes()
	return settings{
		Settings:        fleet.Decode(s),
		stack:           s.Path("stack_dir", "stack"),
		lifecycle:       s.Path("lifecycle_dir", "lifecycle"),
		unknownKeys:     s.OneOf("unknown_keys", "error", "warning", "ignore"),
		elementsKey:     hcl.Get(s, "elements_key", "stack"),
		injectsDefaults: !s.Has("injected_values"),

		lifecycleValues:      hcl.Defer[json.RawMessage](s, "lifecycle_values", perApplication),
		namespace:            hcl.Defer[string](s, "namespace", perApplication),
		destination:          hcl.Defer[string](s, "destination", perApplication),
		project:              hcl.Defer[string](s, "project", perApplication),
		labels:               hcl.Defer[map[string]string](s, "labels", perApplication),
		annotations:          hcl.Defer[map[string]string](s, "annotations", perApplication),
		finalizers:           hcl.Defer[[]string](s, "finalizers", perApplication),
		syncPolicy:           hcl.Defer[json.RawMessage](s, "sync_policy", perApplication),
		ignoreDifferences:    hcl.Defer[json.RawMessage](s, "ignore_differences", perApplication),
		skipCRDs:             hcl.Defer[bool](s, "skip_crds", perApplication),
		skipSchemaValidation: hcl.Defer[bool](s, "skip_schema_validation", perApplication),
	}
}
