package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
)

// origin is a git repository at a revision. The zero value is the Application source's own repository.
type origin struct{ url, revision string }

// prefix returns the text that precedes this repository's paths in messages.
func (o origin) prefix() string {
	if o.url == "" {
		return ""
	}
	return redact.URLs(o.url) + "//"
}

// repoPath is a path in a repository.
type repoPath struct {
	origin
	path string
}

func (p repoPath) join(name string) repoPath { return repoPath{p.origin, path.Join(p.path, name)} }
func (p repoPath) parent() repoPath          { return p.join("..") }
func (p repoPath) String() string            { return p.prefix() + p.path }

func (p repoPath) fileRequest(kind filerequest.Kind) filerequest.Request {
	return filerequest.Request{Kind: kind, URL: p.url, Revision: p.revision, Path: p.path}
}

// virtualFS is the file system that the library sees. Each repository is mounted as a top-level folder.
// It implements only the methods that a build calls.
type virtualFS struct {
	filesys.FileSystem
	round  *filerequest.Round
	mounts map[string]origin
	// overrides are generated and rewritten files. They hide the repository's files at the same path.
	overrides map[repoPath][]byte
	failure   error
}

var errNotFetched = errors.New("the file has not been fetched yet")

// mountedPath returns the path of p as the library sees it.
func (v *virtualFS) mountedPath(p repoPath) string {
	root := reuse.Digest(p.url, p.revision)[:16]
	v.mounts[root] = p.origin
	return path.Join("/", root, p.path)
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
	dir, file := v.mountedPath(repoPath{p.origin, response.Path}), ""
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
	if err == nil {
		if err = rejectPluginURLs(p, text); err != nil {
			v.failure = err
		}
	}
	return text, err
}
