package render

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/repository"
)

// submodules is a job's dealings with git submodules. To read one is an error until they are mounted, which
// happens only after a failure: so a repository's submodules cost nothing unless an Application may need them.
type submodules struct {
	// seen are the trees that sources are read from.
	seen    []*source.Tree
	mounted bool
	// failures are those of submodules that couldn't be had.
	failures []finding.Finding
}

// filesOf returns the tree to read a source from.
func (j *job) filesOf(ctx context.Context, tree *source.Tree) (*source.Tree, error) {
	m := &j.submodules
	isNew := !slices.Contains(m.seen, tree)
	if isNew {
		m.seen = append(m.seen, tree)
	}
	if !m.mounted {
		return tree, nil
	}
	whole, err := obtain(ctx, j, func(ctx context.Context, _ int) (repository.Whole, error) {
		return j.deps.Repositories.WithSubmodules(ctx, j.from, tree)
	})
	if isNew {
		m.failures = append(m.failures, whole.Failures...)
	}
	return whole.Tree, err
}

// mountSubmodules readies a job that failed to start over with them. It reports whether that can make a difference.
func (j *job) mountSubmodules() bool {
	if j.submodules.mounted || !slices.ContainsFunc(j.submodules.seen, func(tree *source.Tree) bool { return len(tree.Submodules()) > 0 }) {
		return false
	}
	j.parts, j.submodules = nil, submodules{mounted: true}
	clear(j.reads)
	return true
}
