// Package directory renders a folder of YAML, JSON and Jsonnet files as Argo CD does.
// List, on the host, chooses the files. A Renderer, in a worker, reads them.
package directory

import (
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// File is a path, and the id of its content among the worker's files.
type File struct{ Path, ID string }

// List returns the files in dir that may hold manifests, in the order of a walk. It reads none of them.
func List(reader *source.Reader, dir string, options application.Directory) ([]File, error) {
	top, err := reader.Stat(dir)
	if err != nil {
		return nil, err
	}
	l := lister{reader: reader, top: top.Path, recurse: options.Recurse, anyName: options.DisableExtensionFilter}
	if l.include, err = compile("include", options.Include); err != nil {
		return nil, err
	}
	if l.exclude, err = compile("exclude", options.Exclude); err != nil {
		return nil, err
	}
	err = l.visit(top.Path)
	return l.files, err
}

type matcher func(string) bool

// compile refuses a malformed pattern. In Argo CD that matches nothing, which for include prunes everything.
func compile(field, pattern string) (matcher, error) {
	if pattern == "" {
		return nil, nil
	}
	compiled, err := glob.Compile(pattern)
	if err != nil {
		return nil, finding.Errorf("directory-pattern", "directory.%s, %q, is not a valid glob: %v", field, pattern, err).Fix("Correct the pattern.")
	}
	return compiled.Match, nil
}

type lister struct {
	reader           *source.Reader
	top              string
	recurse, anyName bool
	include, exclude matcher
	files            []File
}

func (l *lister) visit(dir string) error {
	names, err := l.reader.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		name = path.Join(dir, name)
		if !l.recurse && !l.wants(name) {
			continue
		}
		entry, err := l.reader.Stat(name)
		switch isFolder := entry.Kind == source.Dir && entry.Path == name || err != nil && l.reader.IsSubmodule(name); {
		case isFolder && l.recurse:
			err = l.visit(name)
		case entry.Kind == source.Dir || !l.wants(name) || err != nil && l.reader.IsBrokenLink(name):
			continue
		case err == nil:
			l.files = append(l.files, File{name, entry.ID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) wants(name string) bool {
	relative := strings.TrimPrefix(name, l.top+"/")
	return (l.anyName || slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))) &&
		(l.exclude == nil || !l.exclude(relative)) && (l.include == nil || l.include(relative))
}
