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

// Project is the Sluice project that contains a source's folder. Argo CD passes a copy of the repository's files, with or without .git.
type Project struct {
	// Dir has the configuration or the fleet. Root is the top of the repository. They differ only in a monorepo.
	Dir, Root string
	// Markers are the files and folders that identify Dir as a Sluice project. They are nil if none was found.
	Markers []string
	// folder is the source's folder, relative to Dir.
	folder string
}

// Locate looks for the Project in folder, and then in its parents up to the top of the repository.
func Locate(env Env, folder string) (*Project, error) {
	folder, err := filepath.Abs(folder)
	if info, missing := os.Stat(folder); err != nil || missing != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s: no such folder", folder)
	}
	p := &Project{Root: rootOf(folder, env["ARGOCD_APP_SOURCE_PATH"])}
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
func (p *Project) ReasonToDecline(env Env) (string, error) {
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
