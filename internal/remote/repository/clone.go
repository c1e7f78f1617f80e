package repository

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// Clone is a local folder that is read instead of fetching the repository at URL.
type Clone struct{ URL, Path string }

// DecodeClones decodes repository blocks, whose paths are relative to root. Errors are reported through each block's Settings.
func DecodeClones(blocks []*hcl.Settings, root string) (clones []Clone) {
	for _, s := range blocks {
		s.Require("url")
		s.Require("path")
		c := Clone{hcl.Get(s, "url", ""), hcl.Get(s, "path", "")}
		for name, value := range map[string]string{"url": c.URL, "path": c.Path} {
			if s.Has(name) && value == "" {
				s.Invalid(name, "it is empty.")
			}
		}
		if slices.ContainsFunc(clones, func(other Clone) bool { return Same(other.URL, c.URL) }) {
			s.Invalid("url", "another repository block has this URL.")
		}
		s.Finish()
		clones = append(clones, c.relativeTo(root))
	}
	return clones
}

// ParseClones parses flags of the form URL=DIR. A relative DIR is resolved against dir.
func ParseClones(flags []string, dir string) (clones []Clone, err error) {
	for _, flag := range flags {
		url, path, _ := strings.Cut(flag, "=")
		if url == "" || path == "" {
			return nil, fmt.Errorf("--repository takes URL=DIR, not %q", redact.URLs(flag))
		}
		clones = append(clones, Clone{url, path}.relativeTo(dir))
	}
	return clones, nil
}

func (c Clone) relativeTo(dir string) Clone {
	if !filepath.IsAbs(c.Path) {
		c.Path = filepath.Join(dir, c.Path)
	}
	return c
}

// cloneOf returns the folder of the first clone of url.
func (s *Set) cloneOf(url string) (path string, ok bool) {
	for _, c := range s.Clones {
		if Same(c.URL, url) {
			return c.Path, true
		}
	}
	if s.Checkout != nil && s.Checkout.Root != "" && Same(s.OwnURL, url) {
		return s.Checkout.Root, true
	}
	return "", false
}

func (s *Set) allowClone(path string) error {
	return s.Trust.Allow(trust.Access{Kind: trust.Repository, Name: path})
}

// clone is an opened Clone. It is only read, and never fetched into.
type clone struct {
	repo *git.Repo
	// name identifies the clone in messages.
	name string
	refs git.Refs
	// working is the working tree. If it is set, HEAD and the checked-out branch resolve to it.
	working *source.Tree
	branch  string
}

func (s *Set) cloneAt(ctx context.Context, url, path string) (*clone, error) {
	return s.clones.Get(path, func() (*clone, error) { return s.openClone(context.WithoutCancel(ctx), url, path) })
}

func (s *Set) openClone(ctx context.Context, url, path string) (*clone, error) {
	c := &clone{name: "the clone of " + redact.URLs(url)}
	var err error
	if c.repo, err = git.OpenOther(ctx, path); err == nil {
		s.closeLater(c.repo)
		c.repo.GoOffline()
		c.repo.CacheLFS(s.Cache, s.Offline)
		err = c.read(ctx, path, s.needsCommitted())
	}
	if err != nil {
		return nil, finding.Errorf("repository-clone", "%s can't be read in %s: %v", c.name, path, err).
			Fix("Clone it there, or correct the path in the repository block or --repository.")
	}
	return c, nil
}

func (c *clone) read(ctx context.Context, path string, committedOnly bool) error {
	// An empty folder inside another repository must not be mistaken for that repository.
	if top, err := os.Stat(cmp.Or(c.repo.Root, path)); err != nil {
		return err
	} else if named, err := os.Stat(path); err != nil || !os.SameFile(top, named) {
		return fmt.Errorf("it is a folder inside %s, not the top of a repository", c.repo.Root)
	}
	local, err := c.repo.LocalRefs(ctx)
	if err != nil {
		return err
	}
	c.refs = git.Refs{}
	for name, id := range local {
		if branch, ok := strings.CutPrefix(name, "refs/remotes/"+git.Origin+"/"); ok && branch != head {
			c.refs["refs/heads/"+branch] = id
		}
	}
	maps.Copy(c.refs, local)
	c.refs[head], _ = c.repo.Commit(ctx, head)
	if committedOnly || c.repo.Root == "" {
		return nil
	}
	c.branch, _ = c.repo.Run(ctx, "symbolic-ref", "--quiet", head) // A detached HEAD has none.
	c.working, err = c.repo.WorkingTree(ctx)
	return err
}

func (c *clone) tree(ctx context.Context, revision string) (*source.Tree, error) {
	ref, id, err := pick(c.refs, c.name, revision)
	if c.working != nil && (revision == head || ref != "" && ref == c.branch) {
		return c.working, nil
	}
	if err != nil {
		return nil, err
	}
	commit, found := c.repo.Commit(ctx, id)
	if !found {
		return nil, unknownRevision(c.refs, c.name, revision)
	}
	return c.repo.Tree(ctx, commit)
}
