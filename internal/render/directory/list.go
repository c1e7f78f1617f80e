// Package directory renders a folder of YAML, JSON and Jsonnet files, as Argo CD does for a directory source.
// List chooses the files in the main process, and a Renderer parses them in a worker.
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

// File is a path in the repository. ID is the key of its content in worker.Files.
type File struct{ Path, ID string }

// List returns the files in dir that may contain manifests, in directory-walk order. It doesn't read them.
func List(reader *source.Reader, dir string, options application.Directory) ([]File, error) {
	root, err := reader.Stat(dir)
	if err != nil {
		return nil, err
	}
	l := lister{reader: reader, root: root.Path, recurse: options.Recurse, anyExtension: options.DisableExtensionFilter}
	if l.include, err = compileGlob("include", options.Include); err != nil {
		return nil, err
	}
	if l.exclude, err = compileGlob("exclude", options.Exclude); err != nil {
		return nil, err
	}
	err = l.visit(root.Path)
	return l.files, err
}

type matcher func(string) bool

// compileGlob rejects a malformed pattern. Argo CD would match nothing with it, so a bad include would prune everything.
func compileGlob(field, pattern string) (matcher, error) {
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
	reader                *source.Reader
	root                  string
	recurse, anyExtension bool
	include, exclude      matcher
	files                 []File
}

func (l *lister) visit(dir string) error {
	names, err := l.reader.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		name = path.Join(dir, name)
		if !l.recurse && !l.matches(name) {
			continue
		}
		entry, err := l.reader.Stat(name)
		switch isFolder := entry.Kind == source.Dir && entry.Path == name || err != nil && l.reader.IsSubmodule(name); {
		case isFolder && l.recurse:
			err = l.visit(name)
		case entry.Kind == source.Dir || !l.matches(name):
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

func (l *lister) matches(name string) bool {
	relative := strings.TrimPrefix(name, l.root+"/")
	return (l.anyExtension || slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))) &&
		(l.exclude == nil || !l.exclude(relative)) && (l.include == nil || l.include(relative))
}
