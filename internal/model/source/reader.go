package source

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleUnreadable is the rule for a path that exists but can't be read.
const RuleUnreadable = "source-unreadable"

// Reads records the result of each lookup that a Reader made, by path. A folder's listing is stored under its path plus a slash. If two
// Reads are equal, the work had the same input files, so its cached result is still valid.
type Reads map[string]string

// Absent is the value in Reads for a path that was looked up and not found.
const Absent = "absent"

// Digest returns a hash of all the paths and their results.
func (r Reads) Digest() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintf(hash, "%s\x00%s\x00", name, r[name])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Reader reads a Tree for one unit of work, such as one render, and records every lookup in Reads. It follows symbolic links within the
// Tree. It is not safe for concurrent use.
//
// Its methods return fs.ErrNotExist for a missing path, and a finding for any other error.
type Reader struct {
	tree  *Tree
	Reads Reads
}

// Reader returns a Reader of t that has recorded nothing yet.
func (t *Tree) Reader() *Reader { return &Reader{t, Reads{}} }

// NewReader returns a new Reader of the same Tree, with its own empty Reads.
func (r *Reader) NewReader() *Reader { return r.tree.Reader() }

// Stat looks up a file or folder. The returned Path has all symbolic links resolved.
func (r *Reader) Stat(name string) (Entry, error) {
	entry, err := r.tree.resolve(name)
	key := name
	if strings.HasSuffix(name, "/") {
		// Keys that end in a slash are reserved for folder listings.
		key += "."
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.Reads[key] = Absent
		return entry, &fs.PathError{Op: "read", Path: name, Err: err}
	case err != nil:
		r.Reads[key] = err.Error()
		return entry, r.unreadable(name, err)
	case entry.Kind == Dir:
		r.Reads[key] = "folder"
	default:
		r.Reads[key] = entry.ID
	}
	return entry, nil
}

// IsDir reports whether name is a folder that can be read.
func (r *Reader) IsDir(name string) bool {
	entry, err := r.Stat(name)
	return err == nil && entry.Kind == Dir
}

// Content is a file that was read. Data is shared, and must not be changed.
type Content struct {
	Path, ID string
	Data     []byte
}

// ReadFile reads a file as a checkout would have it. It fetches the content of a Git LFS pointer, and fails if a git filter has encrypted
// the file. The ID stays that of the pointer, which identifies the content just as well.
func (r *Reader) ReadFile(name string) (Content, error) {
	file, err := r.ReadStored(name)
	if err != nil {
		return Content{}, err
	}
	if IsPointer(file.Data) {
		file.Data, err = r.tree.followPointer(file)
	}
	if err == nil {
		err = r.checkFilter(file)
	}
	if err != nil {
		return Content{}, r.unreadable(name, err)
	}
	return file, nil
}

// ReadStored reads a file as git stores it, which may be a Git LFS pointer or ciphertext. It is for deciding whether the file is needed.
func (r *Reader) ReadStored(name string) (Content, error) {
	entry, err := r.Stat(name)
	if err != nil {
		return Content{}, err
	}
	if entry.Kind == Dir {
		return Content{}, r.unreadable(name, errors.New("is a folder, not a file"))
	}
	data, err := r.tree.Blob(entry.ID)
	if err != nil {
		return Content{}, r.unreadable(name, err)
	}
	return Content{name, entry.ID, data}, nil
}

// ReadDir lists the names in a folder, sorted.
func (r *Reader) ReadDir(name string) ([]string, error) {
	entry, err := r.Stat(name)
	if err != nil {
		return nil, err
	}
	if entry.Kind != Dir {
		return nil, r.unreadable(name, errors.New("is a file, not a folder"))
	}
	names := r.tree.children[entry.Path]
	r.Reads[name+"/"] = strings.Join(names, "/")
	return slices.Clone(names), nil
}

// maxRevisits limits how many extra paths a walk may visit through symbolic links to folders.
const maxRevisits = 100_000

// Walk lists the files at or below root, sorted by name. It leaves out each file or folder for which skip returns true, even an unreadable
// one. skip may be nil.
func (r *Reader) Walk(root string, skip func(name string, isDir bool) bool) ([]string, error) {
	var files []string
	pathsLeft := len(r.tree.entries) + maxRevisits
	var visit func(name string, ancestors []string) error
	visit = func(name string, ancestors []string) error {
		if pathsLeft--; pathsLeft < 0 {
			return r.unreadable(root, fmt.Errorf("has symbolic links that repeat more than %d paths", maxRevisits))
		}
		entry, err := r.Stat(name)
		if name != root && skip != nil && skip(name, entry.Kind == Dir || r.tree.entries[name].Kind == Submodule) {
			return nil
		}
		switch {
		case err != nil:
			return err
		case entry.Kind != Dir:
			files = append(files, name)
			return nil
		case slices.Contains(ancestors, entry.Path):
			return r.unreadable(name, errors.New("is a symbolic link to a folder that contains it"))
		}
		names, err := r.ReadDir(name)
		for i := 0; err == nil && i < len(names); i++ {
			err = visit(path.Join(name, names[i]), append(ancestors, entry.Path))
		}
		return err
	}
	err := visit(root, nil)
	return files, err
}

func (r *Reader) unreadable(name string, cause error) error {
	f := finding.Errorf(RuleUnreadable, "%s %v", name, cause).At(name, 0).
		Fix("Commit the content itself, inside this repository.")
	if known, ok := errors.AsType[finding.Finding](cause); ok {
		f.Rule, f.Remedy = known.Rule, known.Remedy
	}
	f.Revision = r.tree.Pin
	return f
}

// IsSubmodule reports whether name is a git submodule, or is inside one.
func (r *Reader) IsSubmodule(name string) bool {
	_, _ = r.Stat(name)
	return r.Reads[name] == errSubmodule.Error()
}

// ChangedPaths repeats recorded reads on t, and returns the paths whose results differ. It compares IDs and reads no file content.
func (t *Tree) ChangedPaths(reads Reads) (paths []string) {
	reader := t.Reader()
	for name, recorded := range reads {
		if dir, isListing := strings.CutSuffix(name, "/"); isListing {
			_, _ = reader.ReadDir(dir)
		} else {
			_, _ = reader.Stat(name)
		}
		if reader.Reads[name] != recorded {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}
