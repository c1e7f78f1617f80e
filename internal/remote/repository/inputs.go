package repository

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/runtimes"
)

// Inputs lists the branches and tags of other repositories that the run has resolved, and the files that it has downloaded.
// Vendored copies are not among them.
func (s *Set) Inputs() []input.Input { return s.inputs.All() }

// revisionInput normalizes the URL, because which spelling a run meets first is a matter of chance.
func revisionInput(url, revision, commit string) input.Input {
	return input.Input{Name: revision + " of " + Normalize(url), Value: commit}
}

func isCommit(revision, commit string) bool {
	return git.MayBeCommit(revision) && strings.HasPrefix(commit, strings.ToLower(revision))
}

func (s *Set) recordRemote(r *remote, revision string, tree *source.Tree) {
	if tree == nil || isCommit(revision, tree.Commit) {
		return
	}
	in := revisionInput(r.url, revision, tree.Commit)
	in.Reread = func(ctx context.Context) (string, error) {
		return r.repo.CurrentCommit(runtimes.WithNetworkContainer(ctx, s.NetworkContainer), revision)
	}
	in.Compare = func(ctx context.Context, other, now string) (input.Order, error) {
		return r.repo.Order(runtimes.WithNetworkContainer(ctx, s.NetworkContainer), tree.Commit, other, now)
	}
	s.inputs.Add(in)
}

func (s *Set) recordClone(c *clone, url, path, revision string, tree *source.Tree) {
	if tree == nil || isCommit(revision, tree.Commit) {
		return
	}
	in, gitDir := revisionInput(url, revision, tree.Commit), path
	if c.repo.Root != "" {
		gitDir = filepath.Join(c.repo.Root, ".git")
	}
	var refFiles []string
	for _, name := range []string{"HEAD", "FETCH_HEAD", "packed-refs", "refs/heads", "refs/remotes", "refs/tags"} {
		refFiles = append(refFiles, filepath.Join(gitDir, name))
	}
	in.Kind, in.Copied = input.Copy, source.LastWritten(refFiles...)
	in.Reread = func(ctx context.Context) (string, error) {
		now := &clone{repo: c.repo}
		if err := now.read(ctx, path, true); err != nil {
			return "", err
		}
		_, id, err := pick(now.refs, c.name, revision)
		return id, err
	}
	in.Compare = func(ctx context.Context, other, _ string) (input.Order, error) {
		return c.repo.Order(ctx, tree.Commit, other, "")
	}
	s.inputs.Add(in)
}

func (s *Set) recordDownload(address string, content []byte) {
	public, _, _ := strings.Cut(redact.URLs(address), "?")
	s.inputs.Add(input.Input{Name: public, Qualifier: redact.URLs(address), Value: input.Digest(content), Reread: func(ctx context.Context) (string, error) {
		now, err := s.download(ctx, address)
		return input.Digest(now), err
	}})
}
