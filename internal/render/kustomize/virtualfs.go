package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
)

// mount is a git repository at a revision. The zero value is the Application source's own repository.
type mount struct {
	url, revision string
	// stage is not 0 for a further mount of the same files, in which a folder can have another kustomization.
	stage int
}

// prefix returns the text that precedes this repository's paths in messages.
func (m mount) prefix() string {
	if m.url == "" {
		return ""
	}
	return redact.URLs(m.url) + "//"
}

// repoPath is a path in a repository.
type repoPath struct {
	mount
	path string
}

func (p repoPath) join(name string) repoPath { return repoPath{p.mount, path.Join(p.path, name)} }
func (p repoPath) parent() repoPath          { return p.join("..") }
func (p repoPath) String() string            { return p.prefix() + p.path }

// contains reports whether a path of the same repository is below the folder p.
func (p repoPath) contains(name string) bool {
	return p.path == "." || strings.HasPrefix(name, p.path+"/")
}

func (p repoPath) fileRequest(kind filerequest.Kind) filerequest.Request {
	return filerequest.Request{Kind: kind, URL: p.url, Revision: p.revision, Path: p.path}
}

// virtualFS is the file system that the library sees. Each repository is mounted as a top-level folder.
// It implements only the methods that a build calls.
type virtualFS struct {
	filesys.FileSystem
	round  *filerequest.Round
	mounts map[string]mount
	// overrides are generated files. They hide the repository's files at the same path.
	overrides map[repoPath][]byte
	// kustomizations has a text for each time that the library will read a kustomization file, in order.
	kustomizations map[repoPath][][]byte
	// isData is true for a file that generators copy without parsing it. parsesStrings is true if the build may parse any string as YAML.
	isData        map[repoPath]bool
	parsesStrings bool
	// checked has the files that ReadFile has found no fault with.
	checked map[repoPath]bool
	failure error
}

func newVirtualFS(round *filerequest.Round) *virtualFS {
	return &virtualFS{round: round, mounts: map[string]mount{}, overrides: map[repoPath][]byte{}, isData: map[repoPath]bool{}}
}

var errNotFetched = errors.New("the file has not been fetched yet")

// mountedPath returns the path of p as the library sees it.
func (v *virtualFS) mountedPath(p repoPath) string {
	root := reuse.Digest(p.url, p.revision, strconv.Itoa(p.stage))[:16]
	v.mounts[root] = p.mount
	return path.Join("/", root, p.path)
}

// relativePath returns the entry by which a kustomization in one mount includes a folder of another.
func (v *virtualFS) relativePath(from, to repoPath) string {
	return strings.Repeat("../", strings.Count(v.mountedPath(from), "/")) + v.mountedPath(to)[1:]
}

func (v *virtualFS) parsePath(name string) (repoPath, error) {
	root, rest, _ := strings.Cut(strings.TrimPrefix(path.Clean(filepath.ToSlash(name)), "/"), "/")
	o, ok := v.mounts[root]
	if !ok {
		return repoPath{}, errors.New("a path leads outside the repository")
	}
	return repoPath{o, path.Clean(rest)}, nil
}

// stat looks up a path. The error is errNotFetched, fs.ErrNotExist or a finding.
func (v *virtualFS) stat(p repoPath) (filerequest.Response, error) {
	if _, ok := v.overrides[p]; ok {
		return filerequest.Response{Path: p.path}, nil
	}
	response, known := v.round.Lookup(p.fileRequest(filerequest.Path))
	switch {
	case !known:
		return response, errNotFetched
	case response.Absent:
		return response, fmt.Errorf("%s: %w", p, fs.ErrNotExist)
	case response.Unreadable != "":
		v.failure = finding.Errorf(source.RuleUnreadable, "%s%s", p.prefix(), response.Unreadable).At(p.String(), 0).
			Fix("Commit it as a regular file in this repository.")
		return response, v.failure
	}
	return response, nil
}

func (v *virtualFS) read(p repoPath) ([]byte, error) {
	if text, ok := v.overrides[p]; ok {
		return text, nil
	}
	response, err := v.stat(p)
	if err == nil && response.IsDir {
		err = fmt.Errorf("'%s' is a folder", p)
	}
	return v.round.Files[response.ID], err
}

func (v *virtualFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	p, err := v.parsePath(name)
	if err != nil {
		return "", "", err
	}
	response, err := v.stat(p)
	if err != nil {
		return "", "", err
	}
	dir, file := v.mountedPath(repoPath{p.mount, response.Path}), ""
	if !response.IsDir {
		dir, file = path.Dir(dir), path.Base(dir)
	}
	return filesys.ConfirmedDir(filepath.FromSlash(dir)), file, nil
}

func (v *virtualFS) ReadFile(name string) ([]byte, error) {
	p, err := v.parsePath(name)
	if err != nil {
		return nil, err
	}
	text, err := v.read(p)
	if queue := v.kustomizations[p]; len(queue) > 0 {
		if text = queue[0]; len(queue) > 1 {
			v.kustomizations[p] = queue[1:]
		}
	}
	if err != nil || v.checked[p] {
		return text, err
	}
	// Plugins name files that the walk doesn't know, so only this method sees every file.
	if err := v.check(p, text); err != nil {
		v.failure = err
		return nil, err
	}
	v.checked[p] = true
	return text, nil
}

func (v *virtualFS) check(p repoPath, text []byte) error {
	if v.isData[p] && !v.parsesStrings {
		return nil
	}
	if _, err := aliasBytes(p.String(), text); err != nil {
		return err
	}
	if v.parsesStrings {
		if err := checkAliasesInStrings(p.String(), text); err != nil {
			return err
		}
	}
	return rejectPluginURLs(p, text)
}
