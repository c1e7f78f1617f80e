package source

import (
	"errors"
	"io/fs"
	"path"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob lists the paths that match a pattern, with the same library and in the same order as Argo CD. ** matches any depth.
func (r *Reader) Glob(pattern string) ([]string, error) {
	view := &globFS{reader: r, pathsLeft: len(r.tree.entries) + maxRevisits}
	matches, err := doublestar.Glob(view, pattern)
	if view.failure != nil {
		return nil, view.failure
	}
	return matches, err
}

// globFS implements the parts of fs.FS that the glob library uses.
type globFS struct {
	fs.FS
	reader    *Reader
	pathsLeft int
	// failure records an error, because the library ignores errors.
	failure error
}

func (v *globFS) Stat(name string) (fs.FileInfo, error) {
	entry, err := v.reader.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// An unreadable path still matches, and fails later when it is read. A submodule counts as a folder, since it may contain matches.
	return fileInfo{name: path.Base(name), isDir: entry.Kind == Dir || v.reader.IsSubmodule(name)}, nil
}

func (v *globFS) ReadDir(name string) (entries []fs.DirEntry, err error) {
	if info, err := v.Stat(name); err != nil || !info.IsDir() {
		return nil, fs.ErrNotExist
	}
	names, err := v.reader.ReadDir(name)
	if v.pathsLeft -= len(names); v.pathsLeft < 0 {
		err = v.reader.unreadable(name, errors.New("has symbolic links that repeat too many paths"))
	}
	if err != nil {
		v.failure = err
		return nil, err
	}
	for _, child := range names {
		if info, err := v.Stat(path.Join(name, child)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries, nil
}

type fileInfo struct {
	fs.FileInfo
	name  string
	isDir bool
}

func (f fileInfo) Name() string { return f.name }
func (f fileInfo) IsDir() bool  { return f.isDir }

func (f fileInfo) Mode() fs.FileMode {
	if f.isDir {
		return fs.ModeDir
	}
	return 0
}
