package repository

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const gitmodules = ".gitmodules"

// Whole is a tree with the files of its submodules.
type Whole struct {
	// Tree is the original if it has no submodule that could be had. One that couldn't stays unreadable.
	Tree *source.Tree
	// Failures say why not.
	Failures []finding.Finding
}

// WithSubmodules gets the submodules that a tree's .gitmodules lists, and theirs. from is as for Tree.
// It may be called inside Run.Do, and gives the same Whole every time.
func (s *Set) WithSubmodules(ctx context.Context, from *source.Source, tree *source.Tree) (Whole, error) {
	return s.wholes.get(ctx, tree, 0, func() (Whole, error) {
		url, dir := tree.URL, ""
		if url == "" && from != nil {
			url = from.URL
		}
		if url = cmp.Or(url, s.OwnURL); !s.Vendoring {
			dir, _ = s.cloneOf(url)
		}
		return s.mount(ctx, tree, url, dir), context.Cause(ctx)
	})
}

// mount takes the folder of a clone of url, or "".
func (s *Set) mount(ctx context.Context, tree *source.Tree, url, dir string) Whole {
	whole, found := Whole{Tree: tree}, map[string]*source.Tree{}
	content, err := tree.Reader().ReadFile(gitmodules)
	if errors.Is(err, fs.ErrNotExist) {
		return whole
	}
	var urls map[string]string
	if err == nil {
		urls, err = git.SubmoduleURLs(ctx, content.Data, url)
	}
	if err != nil {
		whole.Failures = []finding.Finding{finding.From(err, source.RuleUnreadable).At(gitmodules, 0).Fix("Correct the file.")}
		return whole
	}
	for _, link := range tree.Submodules() {
		if urls[link.Path] == "" || link.ID == "" {
			continue
		}
		inner, err := s.submodule(ctx, link, urls[link.Path], dir)
		if err != nil {
			f := finding.From(err, RuleUnreachable)
			f.Message = "the submodule " + link.Path + ": " + f.Message
			inner.Failures = []finding.Finding{f}
		} else {
			found[link.Path] = inner.Tree
		}
		whole.Failures = append(whole.Failures, inner.Failures...)
	}
	if len(found) > 0 {
		whole.Tree = tree.Mount(found)
	}
	return whole
}

// submodule prefers the one that is checked out, if that has the commit: it needs no credentials, and the commit may not be pushed yet.
func (s *Set) submodule(ctx context.Context, link source.Entry, url, parentDir string) (Whole, error) {
	if parentDir != "" {
		dir := filepath.Join(parentDir, link.Path)
		if c, err := s.cloneAt(ctx, url, dir); err == nil {
			if tree, err := c.tree(ctx, link.ID); err == nil {
				return s.mount(ctx, tree, url, dir), nil
			}
		}
	}
	tree, err := s.Other(ctx, url, link.ID, 0)
	if err != nil {
		return Whole{}, err
	}
	return s.mount(ctx, tree, url, ""), nil
}
