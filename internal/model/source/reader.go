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

// RuleUnreadable is the rule for a path that is there but can't be read.
const RuleUnreadable = "source-unreadable"

// Reads is what a Reader saw, by path. A folder's listing is under its path
// with a final slash. Equal Reads mean that the same questions got the same answers.
type Reads map[string]string

// Absent is what Reads holds for a path that was looked for and not found.
const Absent = "absent"

// Digest identifies the reads.
func (r Reads) Digest() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintf(hash, "%s\x00%s\x00", name, r[name])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Reader reads a Tree for one piece of work, following links within it, and
// records each answer. It is not for concurrent use.
//
// An error is fs.ErrNotExist for an absent path, and otherwise a finding.
type Reader struct {
	tree  *Tree
	Reads Reads
}

// Reader starts a new record.
func (t *Tree) Reader() *Reader { return &Reader{t, Reads{}} }

// Another starts a new record of the same Tree.
func (r *Reader) Another() *Reader { return r.tree.Reader() }

// Stat finds a file or folder. The Entry's Path is where links led.
func (r *Reader) Stat(name string) (Entry, error) {
	entry, err := r.tree.resolve(name)
	key := name
	if strings.HasSuffix(name, "/") {
		// That spelling is the listing's.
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

// ReadFile reads a file.
func (r *Reader) ReadFile(name string) (Content, error) {
	entry, err := r.Stat(name)
	if err != nil {
		return Content{}, err
	}
	if entry.Kind == Dir {
		return Content{}, r.unreadable(name, errors.New("is a folder, not a file"))
	}
	data, err := r.tree.content(entry.ID)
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

// maxRevisits bounds how far links to folders may multiply a walk.
const maxRevisits = 100_000

// Walk lists the files at or below root, in order of name. Where skip, if
// given, returns true, the file or folder is passed over even if it can't be read.
func (r *Reader) Walk(root string, skip func(name string, isDir bool) bool) ([]string, error) {
	var files []string
	budget := len(r.tree.entries) + maxRevisits
	var visit func(name string, ancestors []string) error
	visit = func(name string, ancestors []string) error {
		if budget--; budget < 0 {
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

// IsSubmodule reports whether name is a git submodule, or lies in one.
func (r *Reader) IsSubmodule(name string) bool { return r.failsWith(name, errSubmodule) }

// IsBrokenLink reports whether name is a symbolic link to nothing.
func (r *Reader) IsBrokenLink(name string) bool { return r.failsWith(name, errBrokenLink) }

func (r *Reader) failsWith(name string, cause error) bool {
	_, _ = r.Stat(name)
	return r.Reads[name] == cause.Error()
}
