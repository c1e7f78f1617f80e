package sidecar

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/repository"
)

// Copy is the repository as Argo CD has handed it over. Close it when done.
type Copy struct {
	// Tree is the Project's folder, and whole the repository.
	Tree, whole *source.Tree
	URL         string
	// sub is where Tree is in whole.
	sub string
	// own are the revisions that mean this copy.
	own []string
	// clone is nil if Argo CD left .git out.
	clone *git.Repo
}

// OpenCopy reads the files from the disk: Argo CD adds submodules, and may reset modes.
func OpenCopy(ctx context.Context, r *Request, p *Project) (_ *Copy, err error) {
	c := &Copy{URL: r.RepoURL, sub: below(p.Root, p.Dir), own: []string{"", "HEAD", r.revision, r.commit}}
	if c.whole, err = source.OnDisk(p.Root); err != nil {
		return nil, err
	}
	if c.whole.Commit = r.commit; hasGit(p.Root) {
		// A .git that Argo CD's exclusions have gutted only means that other revisions are fetched.
		c.clone, _ = git.OpenOther(ctx, p.Root)
	}
	if c.clone != nil && c.URL == "" {
		c.URL = c.clone.OriginURL(ctx)
	}
	if c.clone != nil && r.commit == "" {
		c.whole.Commit, _ = c.clone.Commit(ctx, "HEAD")
	}
	c.Tree = c.whole.Sub(c.sub)
	return c, nil
}

// Close releases the clone.
func (c *Copy) Close() {
	if c.clone != nil {
		c.clone.Close()
	}
}

// Source tells repositories of the copy, and returns it as a fetch task would. branch is the source branch, if that is known.
func (c *Copy) Source(repositories *repository.Set, branch string) *source.Source {
	c.own = append(c.own, branch)
	for _, revision := range c.own {
		repositories.Give(c.URL, revision, c.whole)
		repositories.Give(repositories.OwnURL, revision, c.whole)
	}
	url := cmp.Or(c.URL, repositories.OwnURL)
	// A URL means the whole repository, and not a folder of it.
	if c.sub != "." {
		repositories.OwnURL = ""
	}
	var resolved memo.Map[string, *source.Tree]
	return &source.Source{Tree: c.Tree, Branch: branch, Pins: func(ctx context.Context, revisions []string) map[string]source.Pin {
		pins := map[string]source.Pin{}
		for _, revision := range revisions {
			tree, err := resolved.Get(revision, func() (*source.Tree, error) { return c.at(ctx, repositories, url, revision) })
			pins[revision] = source.Pin{Tree: tree, Err: err}
		}
		return pins
	}}
}

// at trusts the clone for tags and commits. Argo CD doesn't keep its other branches up to date.
func (c *Copy) at(ctx context.Context, repositories *repository.Set, url, revision string) (*source.Tree, error) {
	if slices.Contains(c.own, revision) {
		return c.Tree, nil
	}
	commit, isLocal := c.find(ctx, "refs/tags/"+revision)
	if !isLocal && (git.IsFullCommit(revision) || url == "") {
		commit, isLocal = c.find(ctx, revision)
	}
	tip, isBranch := c.find(ctx, "refs/remotes/"+git.Origin+"/"+revision)
	if !isBranch {
		tip, isBranch = c.find(ctx, "refs/heads/"+revision)
	}
	switch {
	case isLocal && commit == c.whole.Commit, !isLocal && isBranch && tip == c.whole.Commit:
		return c.Tree, nil
	case isLocal:
		tree, err := c.clone.Tree(ctx, commit)
		if err != nil {
			return nil, err
		}
		tree.Pin = revision
		return tree.Sub(c.sub), nil
	case url == "":
		return nil, finding.Errorf("revision-unknown", "revision %q is not in this copy, and the repository's URL isn't known", revision).Fix("Set repo_url.")
	}
	tree, err := repositories.Other(ctx, url, revision, 0)
	if err != nil {
		return nil, err
	}
	return tree.Sub(c.sub), nil
}

func (c *Copy) find(ctx context.Context, name string) (commit string, found bool) {
	if c.clone == nil {
		return "", false
	}
	return c.clone.Commit(ctx, name)
}
