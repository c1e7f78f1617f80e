package repository

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const gitmodules = ".gitmodules"

// FullTree is a tree that includes the files of its submodules.
type FullTree struct {
	// Tree is the original tree if no submodule could be fetched. A submodule that failed stays unreadable.
	Tree *source.Tree
	// Failures say why submodules could not be fetched.
	Failures []finding.Finding
}

// WithSubmodules adds the submodules in a tree's .gitmodules, recursively. from has the same meaning as in Tree.
// It may be called inside Run.Do, and returns the same result every time.
func (s *Set) WithSubmodules(ctx context.Context, from *source.Source, tree *source.Tree) (FullTree, error) {
	return s.fullTrees.get(ctx, tree, 0, func() (FullTree, error) {
		url, dir := tree.URL, ""
		if url == "" && from != nil {
			url = from.URL
		}
		if url = cmp.Or(url, s.OwnURL); !s.Vendoring {
			dir = s.folderOf(tree, url)
		}
		return s.mountSubmodules(ctx, tree, url, dir), context.Cause(ctx)
	})
}

// folderOf returns the folder in which tree's submodules may be checked out, or "".
func (s *Set) folderOf(tree *source.Tree, url string) string {
	dir, isCloned := s.cloneOf(url)
	if !isCloned || len(tree.Submodules()) == 0 || s.allowClone(dir) != nil {
		return ""
	}
	return dir
}

// isCheckedOut reports whether git has checked out a submodule at name. Committed files can pass for a bare repository,
// whose settings run programs, and a committed link can lead to any clone. But nobody can commit a .git.
func isCheckedOut(parentDir, name string) bool {
	parent, parentErr := filepath.EvalSymlinks(parentDir)
	dir, dirErr := filepath.EvalSymlinks(filepath.Join(parentDir, name))
	_, gitErr := os.Lstat(filepath.Join(dir, ".git"))
	return cmp.Or(parentErr, dirErr, gitErr) == nil && filepath.IsLocal(name) && dir == filepath.Join(parent, name)
}

// mountSubmodules adds the submodules to tree. dir is the folder of a local clone of url, or "".
func (s *Set) mountSubmodules(ctx context.Context, tree *source.Tree, url, dir string) FullTree {
	full, found := FullTree{Tree: tree}, map[string]*source.Tree{}
	content, err := tree.Reader().ReadFile(gitmodules)
	if errors.Is(err, fs.ErrNotExist) {
		return full
	}
	var urls map[string]string
	if err == nil {
		urls, err = git.SubmoduleURLs(ctx, content.Data, url)
	}
	if err != nil {
		full.Failures = []finding.Finding{finding.From(err, source.RuleUnreadable).At(gitmodules, 0).Fix("Correct the file.")}
		return full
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
		full.Failures = append(full.Failures, inner.Failures...)
	}
	if len(found) > 0 {
		full.Tree = tree.Mount(found)
	}
	return full
}

// submodule prefers the checked-out submodule if it has the commit. That needs no credentials, and the commit may not be pushed yet.
func (s *Set) submodule(ctx context.Context, link source.Entry, url, parentDir string) (FullTree, error) {
	if parentDir != "" && isCheckedOut(parentDir, link.Path) {
		dir := filepath.Join(parentDir, link.Path)
		if c, err := s.cloneAt(ctx, url, dir); err == nil {
			if tree, err := c.tree(ctx, link.ID); err == nil {
				return s.mountSubmodules(ctx, tree, url, dir), nil
			}
		}
	}
	tree, err := s.ExternalTree(ctx, url, link.ID, 0)
	if err != nil {
		return FullTree{}, err
	}
	return s.mountSubmodules(ctx, tree, url, ""), nil
}
