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

// job renders one Application. It is not safe for concurrent use.
type job struct {
	*renderTask
	run       tool.Host
	upstream  *source.Source
	request   task.Request
	renderers []sourceRenderer
	// answers are shown to the charts, beside the cluster's own APIs. askedAPIs are the others that the last render depended on.
	answers   apiAnswers
	askedAPIs []string
	// pins are the trees that the job has read, other than the request's.
	pins       []*source.Tree
	submodules submodules
	encrypted  encryptedFiles
	// renderedInputs are the inputs of the job's last render, or nil if that failed.
	renderedInputs *inputSet
	// reads records what was read from each tree. Only Inspect and Trials set it.
	reads map[*source.Tree][]source.Reads
	// trial is nil in a normal render.
	trial task.Trial
}

// prepare resolves the Application's sources, and chooses a renderer for each.
func (j *job) prepare(ctx context.Context) error {
	sources, err := j.resolveSources(ctx)
	if err != nil {
		return err
	}
	if len(j.request.Inline) > 0 {
		j.renderers = append(j.renderers, inlineSource{&resolvedSource{job: j}})
	}
	for _, s := range sources {
		if rendersNothing(s.Source) {
			continue
		}
		renderer, err := j.chooseSourceType(ctx, s)
		if err != nil {
			return s.withRevision(finding.From(err, ruleFailed))
		}
		j.renderers = append(j.renderers, renderer)
	}
	return j.addVaultPlugin()
}

// findInputs returns the inputs of all sources, or nil if those of any source are known only after rendering.
func (j *job) findInputs(ctx context.Context) (*inputSet, error) {
	var perSource []*inputSet
	for _, renderer := range j.renderers {
		inputs, err := renderer.findInputs(ctx)
		if err != nil {
			return nil, renderer.resolved().withRevision(finding.From(err, ruleFailed))
		}
		if inputs == nil {
			return nil, nil
		}
		perSource = append(perSource, inputs)
	}
	return j.joinInputs(perSource), nil
}

// renderAll renders the sources in order, and applies the overlays. The inputs are nil if it failed.
func (j *job) renderAll(ctx context.Context) (all helm.Result, _ *inputSet) {
	var perSource []*inputSet
	var hasCertainError bool
	for _, renderer := range j.renderers {
		result, inputs, err := renderer.render(ctx)
		if err != nil {
			result.Findings = []finding.Finding{finding.From(err, ruleFailed)}
		}
		for _, f := range slices.Concat(result.Findings, renderer.resolved().warnings) {
			all.Findings = append(all.Findings, renderer.resolved().withRevision(f))
		}
		result.APIs.Findings = slices.Clone(result.APIs.Findings)
		for i, f := range result.APIs.Findings {
			result.APIs.Findings[i] = renderer.resolved().withRevision(f)
		}
		all.APIs = all.APIs.Join(result.APIs)
		all.Objects, all.Unstable = append(all.Objects, result.Objects...), append(all.Unstable, result.Unstable...)
		all.LookedUp, all.Leaks = all.LookedUp || result.LookedUp, append(all.Leaks, result.Leaks...)
		hasCertainError = hasCertainError || !result.Inconclusive && finding.HasError(result.Findings)
		all.Varies, perSource = all.Varies || result.Varies, append(perSource, inputs)
	}
	if finding.HasError(all.Findings) {
		return helm.Result{Findings: all.Findings, Inconclusive: !hasCertainError, APIs: all.APIs}, nil
	}
	var err error
	if all.Objects, err = overlay.Apply(all.Objects, j.request.App.Overlays); err != nil {
		return helm.Result{Findings: []finding.Finding{finding.From(err, ruleFailed)}, APIs: all.APIs}, nil
	}
	return all, j.joinInputs(perSource)
}

// do runs one step in a --jobs slot, under the task's timeout. It retries only errors that may be temporary.
func (j *job) do(ctx context.Context, step func(context.Context, worker.Attempt) error) error {
	return j.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) error {
		err := step(ctx, attempt)
		if f, ok := errors.AsType[finding.Finding](err); ok && !f.RuntimeFailure && f.Rule != helm.RuleDownload && f.Rule != repository.RuleUnreachable {
			return task.NoRetry(f)
		}
		return err
	})
}

// doIO is like do, for a read or download that may not stop at the timeout.
func doIO[T any](ctx context.Context, j *job, get func(ctx context.Context, attempt int) (T, error)) (value T, err error) {
	err = j.do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		value, err = worker.RunCancelable(ctx, func() (T, error) { return get(ctx, attempt.Number) })
		return err
	})
	return value, err
}

// callOp is like do, for a call to a worker.
func callOp[In, Out any](ctx context.Context, j *job, op *worker.Op[In, Out], in In, files worker.Files) (out Out, err error) {
	err = j.do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) (err error) {
		out, err = op.Call(ctx, attempt.Runtime, in, files)
		return err
	})
	return out, err
}

// treeOf returns a repository at a revision, and adds it to the job's pins.
func (j *job) treeOf(ctx context.Context, url, revision string) (tree *source.Tree, err error) {
	if err := j.allow(url, revision); err != nil {
		return nil, err
	}
	if repositories := j.deps.Repositories; repositories.IsOwn(j.upstream, url) {
		tree, err = repositories.Tree(ctx, j.upstream, url, revision)
	} else {
		tree, err = doIO(ctx, j, func(ctx context.Context, attempt int) (*source.Tree, error) {
			return repositories.ExternalTree(ctx, url, revision, attempt)
		})
	}
	if err == nil && tree != j.request.Tree && tree.Pin != "" && !slices.Contains(j.pins, tree) {
		j.pins = append(j.pins, tree)
	}
	return tree, err
}

func (j *job) download(ctx context.Context, url string) ([]byte, error) {
	if err := j.allow(url); err != nil {
		return nil, err
	}
	return doIO(ctx, j, func(ctx context.Context, attempt int) ([]byte, error) {
		return j.deps.Repositories.File(ctx, url, attempt)
	})
}

// submodules is a job's state for git submodules. Reading from one fails until they are mounted. They are
// mounted only after a render has failed, so that they are not fetched for Applications that don't need them.
type submodules struct {
	// seen are the trees that sources are read from.
	seen    []*source.Tree
	mounted bool
	// failures describe the submodules that couldn't be fetched.
	failures []finding.Finding
}

// toRead returns the tree that a source's files are read from, with its submodules and with a trial's edits.
func (j *job) toRead(ctx context.Context, tree *source.Tree) (*source.Tree, error) {
	tree, err := j.withSubmodules(ctx, tree)
	if err == nil && j.trial != nil {
		tree = j.trial.Tree(tree)
	}
	return tree, err
}

// withSubmodules returns tree with its submodules if they are mounted, and otherwise tree itself.
func (j *job) withSubmodules(ctx context.Context, tree *source.Tree) (*source.Tree, error) {
	state := &j.submodules
	isNew := !slices.Contains(state.seen, tree)
	if isNew {
		state.seen = append(state.seen, tree)
	}
	if !state.mounted {
		return tree, nil
	}
	full, err := doIO(ctx, j, func(ctx context.Context, _ int) (repository.FullTree, error) {
		return j.deps.Repositories.WithSubmodules(ctx, j.upstream, tree)
	})
	if isNew {
		state.failures = append(state.failures, full.Failures...)
	}
	return full.Tree, err
}

// mountSubmodules resets a failed job so that it can run again with submodules. It returns false if that can't help.
func (j *job) mountSubmodules() bool {
	if j.submodules.mounted || !slices.ContainsFunc(j.submodules.seen, func(tree *source.Tree) bool { return len(tree.Submodules()) > 0 }) {
		return false
	}
	j.renderers, j.submodules = nil, submodules{mounted: true}
	clear(j.reads)
	return true
}
