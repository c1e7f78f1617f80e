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

// origin is a repository at a revision. The zero origin is the source's own.
type origin struct{ url, revision string }

// prefix stands before its paths in messages.
func (o origin) prefix() string {
	if o.url == "" {
		return ""
	}
	return redact.URLs(o.url) + "//"
}

// place is a path in a repository.
type place struct {
	origin
	path string
}

func (p place) join(name string) place { return place{p.origin, path.Join(p.path, name)} }
func (p place) parent() place          { return p.join("..") }
func (p place) String() string         { return p.prefix() + p.path }

func (p place) question(about filerequest.Subject) filerequest.Question {
	return filerequest.Question{About: about, URL: p.url, Revision: p.revision, Path: p.path}
}

// disk is the file system that the library sees: a folder at its root for each repository.
// It has only the methods that a build calls.
type disk struct {
	filesys.FileSystem
	round  *filerequest.Round
	mounts map[string]origin
	// written are files that stand over the repositories' own.
	written map[place][]byte
	failure error
}

var errUnknown = errors.New("not known yet")

// name returns the path by which the library knows a place.
func (d *disk) name(p place) string {
	root := reuse.Digest(p.url, p.revision)[:16]
	d.mounts[root] = p.origin
	return path.Join("/", root, p.path)
}

func (d *disk) place(name string) (place, error) {
	root, rest, _ := strings.Cut(strings.TrimPrefix(path.Clean(filepath.ToSlash(name)), "/"), "/")
	o, ok := d.mounts[root]
	if !ok {
		return place{}, errors.New("a path leads outside the repository")
	}
	return place{o, path.Clean(rest)}, nil
}

// stat finds a place. Its error is errUnknown, fs.ErrNotExist or a finding.
func (d *disk) stat(p place) (filerequest.Answer, error) {
	if _, ok := d.written[p]; ok {
		return filerequest.Answer{Path: p.path}, nil
	}
	answer, known := d.round.Ask(p.question(filerequest.Path))
	switch {
	case !known:
		return answer, errUnknown
	case answer.Absent:
		return answer, fmt.Errorf("%s: %w", p, fs.ErrNotExist)
	case answer.Unreadable != "":
		d.failure = finding.Errorf(source.RuleUnreadable, "%s%s", p.prefix(), answer.Unreadable).At(p.String(), 0).
			Fix("Commit the content itself, inside this repository.")
		return answer, d.failure
	}
	return answer, nil
}

func (d *disk) read(p place) ([]byte, error) {
	if text, ok := d.written[p]; ok {
		return text, nil
	}
	answer, err := d.stat(p)
	if err == nil && answer.IsDir {
		err = fmt.Errorf("'%s' is a folder", p)
	}
	return d.round.Files[answer.ID], err
}

func (d *disk) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	p, err := d.place(name)
	if err != nil {
		return "", "", err
	}
	answer, err := d.stat(p)
	if err != nil {
		return "", "", err
	}
	dir, file := d.name(place{p.origin, answer.Path}), ""
	if !answer.IsDir {
		dir, file = path.Dir(dir), path.Base(dir)
	}
	return filesys.ConfirmedDir(filepath.FromSlash(dir)), file, nil
}

func (d *disk) ReadFile(name string) ([]byte, error) {
	p, err := d.place(name)
	if err != nil {
		return nil, err
	}
	text, err := d.read(p)
	if err == nil {
		if err = refuseDownloads(p, text); err != nil {
			d.failure = err
		}
	}
	return text, err
}
