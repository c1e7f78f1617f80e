package argocd

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/appset"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// scope is where a manifest is applied.
type scope struct {
	instance string
	// namespace is for one that names none.
	namespace string
}

// member is one Application.
type member struct {
	// app is nil if it has no valid name.
	app      *application.Application
	instance string
	file     string
	line     int
	// problem is why it is invalid, if it is.
	problem error
	// isPlaced is whether its cluster is known, and isLocal whether that is the one that its Argo CD runs in.
	isPlaced, isLocal bool
	// reach has the files that its sources take in.
	reach []string
	// parent may be learnt late, for one from a file.
	parent *member
}

// batch is what one manifest gives.
type batch struct {
	name string
	// set is the manifest, if that is an ApplicationSet.
	set     *argoapp.Manifest
	members []*member
	// failure is why the set gives nothing.
	failure  error
	warnings []finding.Finding
	// pins are the other revisions that its generators read.
	pins []*source.Tree
	// isSkipped is whether it is left to Argo CD, and isPartial whether Kubernetes would refuse a member.
	isSkipped, isPartial bool
	// neverDeletes is whether the set's policy keeps what it no longer generates.
	neverDeletes bool
}

func (d *discovery) member(text []byte, in scope, file string, line int) *member {
	m := &member{instance: in.instance, file: file, line: line}
	if m.app, m.problem = argoapp.Decode(text, argoapp.Namespaces{ArgoCD: d.home, Default: in.namespace}); m.app == nil {
		return m
	}
	m.app.File, m.problem = file, cmp.Or(m.problem, d.locate(m))
	for _, s := range d.ownSources(m.app) {
		_, noChart := d.source.Tree.Reader().Stat(s.Path + "/Chart.yaml")
		m.reach = append(m.reach, d.files.Reach(s, noChart == nil)...)
	}
	return m
}

func (d *discovery) ownSources(app *application.Application) []application.Source {
	return slices.DeleteFunc(slices.Clone(app.Sources), func(s application.Source) bool {
		return s.Path == "" || !d.deps.Repositories.IsOwn(d.source, s.RepoURL)
	})
}

// read reports nothing, since the manifest may turn out not to count.
func (d *discovery) read(ctx context.Context, m argoapp.Manifest, in scope) *batch {
	b := &batch{name: m.Name, isSkipped: d.skip.has(m.Name)}
	if argoapp.IsApplication(m.Document) {
		b.members = []*member{d.member(m.JSON, in, m.File, m.Line)}
		return b
	}
	if b.set = &m; b.isSkipped {
		return b
	}
	var result appset.Result
	if result, b.failure = d.generate(ctx, b, in.instance); b.failure != nil {
		return b
	}
	b.warnings, b.isPartial, in.namespace = result.Warnings, result.Partial, cmp.Or(m.Namespace, in.namespace)
	b.neverDeletes = result.NeverDeletes
	for _, valid := range result.Applications {
		b.members = append(b.members, d.member(valid.JSON, in, m.File, m.Line))
	}
	for _, invalid := range result.Invalid {
		skipped := d.member(invalid.JSON, in, m.File, m.Line)
		skipped.problem, b.members = invalid.Cause, append(b.members, skipped)
	}
	return b
}

func (d *discovery) generate(ctx context.Context, b *batch, instance string) (appset.Result, error) {
	known, err := d.inventoryOf(instance)
	if err != nil {
		return appset.Result{}, err
	}
	options := appset.Options{
		Version: d.deps.ArgoCD, Inventory: known, Supplied: d.supplied, Projects: d.projects, NewGlobbing: d.newGlobbing,
		Tree: func(ctx context.Context, url, revision string) (*source.Tree, error) {
			tree, err := d.deps.Repositories.Tree(ctx, d.source, url, revision)
			if err == nil && tree != d.source.Tree && !slices.Contains(b.pins, tree) {
				b.pins = append(b.pins, tree)
			}
			return tree, err
		},
	}
	// A generator's fetch takes a slot of its own, so only the templates run in one.
	err = d.run.Do(ctx, func(_ context.Context, attempt worker.Attempt) error {
		if attempt.Runtime != nil {
			options.Runtime = inSlots{d.run}
		}
		return nil
	})
	if err != nil {
		return appset.Result{}, err
	}
	return appset.Generate(ctx, b.set.JSON, options)
}

// inSlots runs each unit on the task's runtime, under its timeout.
type inSlots struct{ run task.Run }

func (s inSlots) Exchange(ctx context.Context, op string, input []byte, files worker.Files) (output []byte, err error) {
	err = s.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		output, err = attempt.Runtime.Exchange(ctx, op, input, files)
		return err
	})
	return output, err
}
