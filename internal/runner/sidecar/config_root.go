package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/repository"
)

// ConfigRoot is the Sluice project that contains a source's folder. Argo CD passes a copy of the repository's files, with or without .git.
type ConfigRoot struct {
	// Dir has the configuration or the fleet. Root is the top of the repository. They differ only in a monorepo.
	Dir, Root string
	// Markers are the files and folders that identify Dir as a Sluice project. They are nil if none was found.
	Markers []string
	// folder is the source's folder, relative to Dir.
	folder string
}

// Locate looks for the ConfigRoot in folder, and then in its parents up to the top of the repository.
func Locate(env Env, folder string) (*ConfigRoot, error) {
	folder, err := filepath.Abs(folder)
	if info, missing := os.Stat(folder); err != nil || missing != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s: no such folder", folder)
	}
	p := &ConfigRoot{Root: rootOf(folder, env["ARGOCD_APP_SOURCE_PATH"])}
	for _, dir := range selfAndParents(folder) {
		if p.Markers = markersIn(dir); p.Markers != nil {
			p.Dir = dir
		}
		if p.Markers != nil || dir == p.Root {
			break
		}
	}
	p.Dir = cmp.Or(p.Dir, p.Root, folder)
	p.Root, p.folder = cmp.Or(p.Root, p.Dir), relativePath(p.Dir, folder)
	return p, nil
}

func selfAndParents(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, selfAndParents(parent)...)
	}
	return []string{dir}
}

func relativePath(top, dir string) string {
	relative, _ := filepath.Rel(top, dir) // Both are absolute.
	return filepath.ToSlash(relative)
}

// rootOf returns the top of the repository, or "" if it is unknown.
func rootOf(folder, sourcePath string) string {
	if sourcePath = filepath.Clean(sourcePath + "/"); sourcePath == "." {
		return folder
	}
	if root, ok := strings.CutSuffix(folder, string(filepath.Separator)+sourcePath); ok {
		return root
	}
	for _, dir := range selfAndParents(folder) {
		if hasGit(dir) {
			return dir
		}
	}
	return ""
}

func hasGit(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil
}

// markersIn checks only names. If an invalid configuration made discovery fail, Argo CD would sync the folder as plain manifests.
func markersIn(dir string) (markers []string) {
	find := func(globs ...string) (found []string) {
		for _, glob := range globs {
			matches, _ := fs.Glob(os.DirFS(dir), glob) // The patterns are well formed.
			found = append(found, matches...)
		}
		return found
	}
	names := find("sluice.hcl", "sluice.d/*.hcl")
	if find("fleet/*") != nil && find("stack/*") != nil {
		names = append(names, "fleet", "stack")
	}
	for _, name := range names {
		markers = append(markers, filepath.Join(dir, name))
	}
	return markers
}

// ReasonToDecline says why a source without a plugin block should be left to Argo CD, or returns "".
// Installing the sidecar must not change what such a source renders.
func (p *ConfigRoot) ReasonToDecline(env Env) (string, error) {
	if !env.lacksPluginBlock() {
		return "", nil
	}
	tree, err := source.OnDisk(p.Dir)
	if err != nil {
		return "", err
	}
	in := readInputs(&Request{Inputs: []string{"."}, namespace: env["ARGOCD_APP_NAMESPACE"]}, p, tree)
	// Blocks in the configuration may be meant for the rendered branch, but blocks in any other file are meant for the plugin.
	if slices.ContainsFunc(in.hclFiles, func(file source.Content) bool {
		return hasApplicationBlock(file) && !slices.Contains(p.Markers, filepath.Join(p.Dir, file.Path))
	}) {
		return "", nil
	}
	return in.difference, nil
}

// Copy is Argo CD's copy of the repository. Close it when done.
type Copy struct {
	// Tree is the ConfigRoot's folder. repoTree is the whole repository.
	Tree, repoTree *source.Tree
	url            string
	// subdir is the path of Tree in repoTree.
	subdir string
	// aliases are the revision names that refer to this copy.
	aliases []string
	// clone is nil if Argo CD left .git out.
	clone *git.Repo
}

// openCopy reads the files from disk and not from git, because Argo CD adds submodules and may reset file modes.
func openCopy(ctx context.Context, r *Request, p *ConfigRoot) (_ *Copy, err error) {
	c := &Copy{url: r.RepoURL, subdir: relativePath(p.Root, p.Dir), aliases: []string{"", "HEAD", r.revision, r.commit}}
	if c.repoTree, err = source.OnDisk(p.Root); err != nil {
		return nil, err
	}
	if c.repoTree.Commit = r.commit; hasGit(p.Root) {
		// Argo CD's file exclusions may have broken .git. Other revisions are then fetched from the remote.
		c.clone, _ = git.OpenOther(ctx, p.Root)
	}
	if c.clone != nil && c.url == "" {
		c.url = c.clone.OriginURL(ctx)
	}
	if c.clone != nil && r.commit == "" {
		c.repoTree.Commit, _ = c.clone.Commit(ctx, "HEAD")
	}
	c.Tree = c.repoTree.Sub(c.subdir)
	return c, nil
}

// Close releases the clone.
func (c *Copy) Close() {
	if c.clone != nil {
		c.clone.Close()
	}
}

// Source registers the copy with repositories, and returns it as a fetch task would. branch is the source branch, or empty.
func (c *Copy) Source(repositories *repository.Set, branch string) *source.Source {
	c.aliases = append(c.aliases, branch)
	for _, revision := range c.aliases {
		repositories.SetTree(c.url, revision, c.repoTree)
		repositories.SetTree(repositories.OwnURL, revision, c.repoTree)
	}
	url := cmp.Or(c.url, repositories.OwnURL)
	// A URL refers to the whole repository, so it must not resolve to a ConfigRoot in a subfolder.
	if c.subdir != "." {
		repositories.OwnURL = ""
	}
	var resolved memo.Map[string, *source.Tree]
	return &source.Source{Tree: c.Tree, Branch: branch, Pins: func(ctx context.Context, revisions []string) map[string]source.Pin {
		pins := map[string]source.Pin{}
		for _, revision := range revisions {
			tree, err := resolved.Get(revision, func() (*source.Tree, error) { return c.treeAt(ctx, repositories, url, revision) })
			pins[revision] = source.Pin{Tree: tree, Err: err}
		}
		return pins
	}}
}

// treeAt reads tags and commits from the clone. It fetches other branches, because Argo CD doesn't keep them up to date.
func (c *Copy) treeAt(ctx context.Context, repositories *repository.Set, url, revision string) (*source.Tree, error) {
	if slices.Contains(c.aliases, revision) {
		return c.Tree, nil
	}
	commit, isLocal := c.findCommit(ctx, "refs/tags/"+revision)
	if !isLocal && (git.IsFullCommit(revision) || url == "") {
		commit, isLocal = c.findCommit(ctx, revision)
	}
	tip, isBranch := c.findCommit(ctx, "refs/remotes/"+git.Origin+"/"+revision)
	if !isBranch {
		tip, isBranch = c.findCommit(ctx, "refs/heads/"+revision)
	}
	switch {
	case isLocal && commit == c.repoTree.Commit, !isLocal && isBranch && tip == c.repoTree.Commit:
		return c.Tree, nil
	case isLocal:
		tree, err := c.clone.Tree(ctx, commit)
		if err != nil {
			return nil, err
		}
		tree.Pin = revision
		return tree.Sub(c.subdir), nil
	case url == "":
		return nil, finding.Errorf("revision-unknown", "revision %q is not in this copy, and the repository's URL isn't known", revision).Fix("Set repo_url.")
	}
	tree, err := repositories.ExternalTree(ctx, url, revision, 0)
	if err != nil {
		return nil, err
	}
	return tree.Sub(c.subdir), nil
}

func (c *Copy) findCommit(ctx context.Context, name string) (commit string, found bool) {
	if c.clone == nil {
		return "", false
	}
	return c.clone.Commit(ctx, name)
}
