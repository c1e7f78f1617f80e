package source

import (
	"errors"
	"io/fs"
	"path"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob lists the paths that match a pattern, in the order of the library that Argo CD uses. ** crosses folders.
func (r *Reader) Glob(pattern string) ([]string, error) {
	view := &globView{reader: r, budget: len(r.tree.entries) + maxRevisits}
	matches, err := doublestar.Glob(view, pattern)
	if view.failure != nil {
		return nil, view.failure
	}
	return matches, err
}

// globView is as much of a file system as globbing needs.
type globView struct {
	fs.FS
	reader *Reader
	budget int
	// failure is kept here, because the library passes over errors.
	failure error
}

func (v *globView) Stat(name string) (fs.FileInfo, error) {
	entry, err := v.reader.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// What can't be read is a match like any other, and fails when it is read. A submodule may hide matches.
	return fileInfo{name: path.Base(name), isDir: entry.Kind == Dir || v.reader.IsSubmodule(name)}, nil
}

func (v *globView) ReadDir(name string) (entries []fs.DirEntry, err error) {
	if info, err := v.Stat(name); err != nil || !info.IsDir() {
		return nil, fs.ErrNotExist
	}
	names, err := v.reader.ReadDir(name)
	if v.budget -= len(names); v.budget < 0 {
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
