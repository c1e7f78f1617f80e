package repository

import (
	"context"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// Origin returns the repository that a tree from ExternalTree is in, and the branch or tag that led to it, if any. The repository
// may have to fetch the commit, because the cache folder and vendored copies keep only files.
func (s *Set) Origin(ctx context.Context, url string, tree *source.Tree) (repo *git.Repo, ref string, err error) {
	revision := strings.TrimPrefix(tree.Pin, tree.URL+"@")
	if path, ok := s.cloneOf(url); ok {
		c, err := s.cloneAt(ctx, url, path)
		if err != nil {
			return nil, "", err
		}
		ref, _ = c.refs.Pick(revision)
		return c.repo, ref, nil
	}
	r, err := s.remotes.Get(Normalize(url), func() (*remote, error) { return s.openRemote(context.WithoutCancel(ctx), url) })
	if err != nil {
		return nil, "", err
	}
	if git.IsFullCommit(revision) {
		return r.repo, "", nil
	}
	if err := r.lock.Acquire(ctx, 1); err != nil {
		return nil, "", err
	}
	defer r.lock.Release(1)
	l := r.list(ctx, revision, 0)
	ref, _ = l.refs.Pick(revision)
	return r.repo, ref, l.err
}
