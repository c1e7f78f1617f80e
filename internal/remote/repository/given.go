package repository

import (
	"cmp"

	"github.com/sluice-run/sluice/internal/model/source"
)

// Give has tree stand for a revision of a repository that isn't the run's own. Call it before that is asked for.
func (s *Set) Give(url, revision string, tree *source.Tree) {
	s.trees.keep(place{Normalize(url), cmp.Or(revision, head)}, tree)
}
