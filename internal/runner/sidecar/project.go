package sidecar

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
)

// Project is where a source's folder lies. Argo CD gives a copy of the repository's files, with or without .git.
type Project struct {
	// Dir has the configuration or the fleet. It is Root, unless that is a monorepo's.
	Dir, Root string
	// Marks are what showed that, and are nil if nothing did.
	Marks []string
	// folder is the source's, from Dir.
	folder string
}

// Locate searches a folder, and those above it in its repository.
func Locate(env Env, folder string) (*Project, error) {
	folder, err := filepath.Abs(folder)
	if info, missing := os.Stat(folder); err != nil || missing != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s: no such folder", folder)
	}
	p := &Project{Root: rootOf(folder, env["ARGOCD_APP_SOURCE_PATH"])}
	for _, dir := range upwards(folder) {
		if p.Marks = marksIn(dir); p.Marks != nil {
			p.Dir = dir
		}
		if p.Marks != nil || dir == p.Root {
			break
		}
	}
	p.Dir = cmp.Or(p.Dir, p.Root, folder)
	p.Root, p.folder = cmp.Or(p.Root, p.Dir), below(p.Dir, folder)
	return p, nil
}

func upwards(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, upwards(parent)...)
	}
	return []string{dir}
}

func below(top, dir string) string {
	relative, _ := filepath.Rel(top, dir) // Both are absolute.
	return filepath.ToSlash(relative)
}

// rootOf returns nothing if it can't be told.
func rootOf(folder, sourcePath string) string {
	if sourcePath = filepath.Clean(sourcePath + "/"); sourcePath == "." {
		return folder
	}
	if root, ok := strings.CutSuffix(folder, string(filepath.Separator)+sourcePath); ok {
		return root
	}
	for _, dir := range upwards(folder) {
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

// marksIn reads no file. If a broken configuration failed discovery, Argo CD would sync the folder as plain manifests.
func marksIn(dir string) (marks []string) {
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
		marks = append(marks, filepath.Join(dir, name))
	}
	return marks
}

// Declines says why a source that didn't ask for a plugin is better left to Argo CD, or else is empty.
// Installing the sidecar must not change what such a source has always given.
func (p *Project) Declines(env Env) (string, error) {
	if !env.isUnasked() {
		return "", nil
	}
	tree, err := source.OnDisk(p.Dir)
	if err != nil {
		return "", err
	}
	in := ReadInputs(&Request{Inputs: []string{"."}, namespace: env["ARGOCD_APP_NAMESPACE"]}, p, tree)
	// The configuration's blocks may be there for the branch. Those of another file are there for the plugin.
	if slices.ContainsFunc(in.Blocks, func(file source.Content) bool {
		return declares(file) && !slices.Contains(p.Marks, filepath.Join(p.Dir, file.Path))
	}) {
		return "", nil
	}
	return in.departure, nil
}
