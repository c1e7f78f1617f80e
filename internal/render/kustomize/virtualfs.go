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

func (p repoPath) question(about filerequest.Kind) filerequest.Request {
	return filerequest.Request{Kind: about, URL: p.url, Revision: p.revision, Path: p.path}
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
func (d *virtualFS) mountedPath(p repoPath) string {
	root := reuse.Digest(p.url, p.revision)[:16]
	d.mounts[root] = p.origin
	return path.Join("/", root, p.path)
}

func (d *virtualFS) parsePath(name string) (repoPath, error) {
	root, rest, _ := strings.Cut(strings.TrimPrefix(path.Clean(filepath.ToSlash(name)), "/"), "/")
	o, ok := d.mounts[root]
	if !ok {
		return repoPath{}, errors.New("a path leads outside the repository")
	}
	return repoPath{o, path.Clean(rest)}, nil
}

// stat looks up a path. The error is errNotFetched, fs.ErrNotExist or a finding.
func (d *virtualFS) stat(p repoPath) (filerequest.Response, error) {
	if _, ok := d.overrides[p]; ok {
		return filerequest.Response{Path: p.path}, nil
	}
	answer, known := d.round.Lookup(p.question(filerequest.Path))
	switch {
	case !known:
		return answer, errNotFetched
	case answer.Absent:
		return answer, fmt.Errorf("%s: %w", p, fs.ErrNotExist)
	case answer.Unreadable != "":
		d.failure = finding.Errorf(source.RuleUnreadable, "%s%s", p.prefix(), answer.Unreadable).At(p.String(), 0).
			Fix("Commit it as a regular file in this repository.")
		return answer, d.failure
	}
	return answer, nil
}

func (d *virtualFS) read(p repoPath) ([]byte, error) {
	if text, ok := d.overrides[p]; ok {
		return text, nil
	}
	answer, err := d.stat(p)
	if err == nil && answer.IsDir {
		err = fmt.Errorf("'%s' is a folder", p)
	}
	return d.round.Files[answer.ID], err
}

func (d *virtualFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	p, err := d.parsePath(name)
	if err != nil {
		return "", "", err
	}
	answer, err := d.stat(p)
	if err != nil {
		return "", "", err
	}
	dir, file := d.mountedPath(repoPath{p.origin, answer.Path}), ""
	if !answer.IsDir {
		dir, file = path.Dir(dir), path.Base(dir)
	}
	return filesys.ConfirmedDir(filepath.FromSlash(dir)), file, nil
}

func (d *virtualFS) ReadFile(name string) ([]byte, error) {
	p, err := d.parsePath(name)
	if err != nil {
		return nil, err
	}
	text, err := d.read(p)
	if err == nil {
		if err = rejectPluginURLs(p, text); err != nil {
			d.failure = err
		}
	}
	return text, err
}
