package render

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/repository"
)

// submodules is a job's state for git submodules. Reading from one fails until they are mounted. They are
// mounted only after a render has failed, so that they are not fetched for Applications that don't need them.
type submodules struct {
	// seen are the trees that sources are read from.
	seen    []*source.Tree
	mounted bool
	// failures describe the submodules that couldn't be fetched.
	failures []finding.Finding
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
