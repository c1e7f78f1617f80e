package render

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// job is the rendering of one Application. It is not for concurrent use.
type job struct {
	*render
	run  tool.Host
	from *source.Source
	// item is as it came.
	item  task.Request
	parts []part
	// pins are the trees that it has read, beside the Item's own.
	pins       []*source.Tree
	submodules submodules
	// rendered is the identity of its last render.
	rendered *identity
	// reads is nil unless it is being inspected.
	reads map[*source.Tree][]source.Reads
}

// part is one source, of whichever type. Its methods take --jobs slots, by way of job.do.
type part interface {
	// identify names all that the result depends on, with as little work as it can. It returns nil if only rendering can tell.
	identify(ctx context.Context) (*identity, error)
	// render returns the identity of what it did render from. Mistakes in the source may be in the result or the error.
	render(ctx context.Context) (helm.Result, *identity, error)
	// inspect fills in what is particular to its type.
	inspect(ctx context.Context, into *Inspection) error
	base() *located
}

// plan finds each source's files, and what type it is.
func (j *job) plan(ctx context.Context) error {
	sources, err := j.locateAll(ctx)
	if err != nil {
		return err
	}
	if len(j.item.Inline) > 0 {
		j.parts = append(j.parts, given{&located{job: j}})
	}
	for _, s := range sources {
		if isBare(s.Source) {
			continue
		}
		p, err := j.partOf(ctx, s)
		if err != nil {
			return s.place(finding.From(err, ruleFailed))
		}
		j.parts = append(j.parts, p)
	}
	return nil
}

// identify returns nil if any part does.
func (j *job) identify(ctx context.Context) (*identity, error) {
	var parts []*identity
	for _, p := range j.parts {
		id, err := p.identify(ctx)
		if err != nil {
			return nil, p.base().place(finding.From(err, ruleFailed))
		}
		if id == nil {
			return nil, nil
		}
		parts = append(parts, id)
	}
	return j.join(parts), nil
}

// renderAll joins the parts' objects in order, and merges the overlays over them.
func (j *job) renderAll(ctx context.Context) (all helm.Result, _ *identity) {
	var parts []*identity
	for _, p := range j.parts {
		result, id, err := p.render(ctx)
		if err != nil {
			result.Findings = []finding.Finding{finding.From(err, ruleFailed)}
		}
		for _, f := range slices.Concat(result.Findings, p.base().warnings) {
			all.Findings = append(all.Findings, p.base().place(f))
		}
		all.Objects, all.Unstable = append(all.Objects, result.Objects...), append(all.Unstable, result.Unstable...)
		all.LookedUp, all.Leaks = all.LookedUp || result.LookedUp, append(all.Leaks, result.Leaks...)
		all.Varies, parts = all.Varies || result.Varies, append(parts, id)
	}
	if finding.HasError(all.Findings) {
		return helm.Result{Findings: all.Findings}, nil
	}
	var err error
	if all.Objects, err = overlay.Apply(all.Objects, j.item.App.Overlays); err != nil {
		return helm.Result{Findings: []finding.Finding{finding.From(err, ruleFailed)}}, nil
	}
	return all, j.join(parts)
}

// do runs one step in a --jobs slot, under the task's timeout. It is tried again only if that may help.
func (j *job) do(ctx context.Context, step func(context.Context, worker.Attempt) error) error {
	return j.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) error {
		err := step(ctx, attempt)
		if f, ok := errors.AsType[finding.Finding](err); ok && !f.Outside && f.Rule != helm.RuleDownload && f.Rule != repository.RuleUnreachable {
			return task.NoRetry(f)
		}
		return err
	})
}

// obtain is do for a step that reads or downloads, and that may be unable to stop when its time is up.
func obtain[T any](ctx context.Context, j *job, get func(ctx context.Context, attempt int) (T, error)) (value T, err error) {
	err = j.do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		value, err = worker.Detached(ctx, func() (T, error) { return get(ctx, attempt.Number) })
		return err
	})
	return value, err
}

// call is do for an Op.
func call[In, Out any](ctx context.Context, j *job, op *worker.Op[In, Out], in In, files worker.Files) (out Out, err error) {
	err = j.do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) (err error) {
		out, err = op.Call(ctx, attempt.Runtime, in, files)
		return err
	})
	return out, err
}

// treeOf returns a repository at a revision, and notes it among the pins.
func (j *job) treeOf(ctx context.Context, url, revision string) (tree *source.Tree, err error) {
	if repositories := j.deps.Repositories; repositories.IsOwn(j.from, url) {
		tree, err = repositories.Tree(ctx, j.from, url, revision)
	} else {
		tree, err = obtain(ctx, j, func(ctx context.Context, attempt int) (*source.Tree, error) {
			return repositories.Other(ctx, url, revision, attempt)
		})
	}
	if err == nil && tree != j.item.Tree && tree.Pin != "" && !slices.Contains(j.pins, tree) {
		j.pins = append(j.pins, tree)
	}
	return tree, err
}

func (j *job) download(ctx context.Context, url string) ([]byte, error) {
	return obtain(ctx, j, func(ctx context.Context, attempt int) ([]byte, error) {
		return j.deps.Repositories.File(ctx, url, attempt)
	})
}
