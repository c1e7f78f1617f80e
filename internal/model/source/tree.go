package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/memo"
)

// Kind is the type of an Entry.
type Kind int

// These are the kinds of Entry.
const (
	File Kind = iota
	Dir
	Symlink
	Submodule
)

// Entry is one path of a Tree. ID identifies the content of a file or link.
type Entry struct {
	Path string
	Kind Kind
	ID   string
	// Executable is true if git records the file as executable.
	Executable bool
}

// Blobs returns the content for an Entry's ID.
type Blobs interface {
	Blob(id string) ([]byte, error)
}

// Tree holds the files of one revision. Read it through a Reader, so that the reads are recorded.
type Tree struct {
	// Commit is the commit that the files came from. If Dirty is true, it is the commit that the changes are based on.
	Commit string
	// Dirty is true for a working tree with uncommitted changes.
	Dirty bool
	// Pin is the revision as written in a fleet file. It is empty for the revision that the run was started on.
	Pin string
	// Ref is the full name of the branch or tag that Pin refers to. It is empty if Pin is a commit.
	Ref string
	// URL is the repository's address without credentials. It is empty for the repository that the run was started on.
	URL string
	// LFS has the content of the files that Git LFS tracks. If it is nil, reading such a file is an error.
	LFS LFS
	// IsEdited is true for the result of Edited. Nothing that is made from it belongs in a cache.
	IsEdited bool

	entries  map[string]Entry
	children map[string][]string
	blobs    Blobs
	contents memo.Map[string, []byte]
}

// NewTree returns a Tree of the given files, links and submodules. It adds their parent folders.
func NewTree(entries []Entry, blobs Blobs) *Tree {
	t := &Tree{
		entries:  map[string]Entry{".": {Path: ".", Kind: Dir}},
		children: map[string][]string{},
		blobs:    blobs,
	}
	t.contents.Budget = 4096
	for _, entry := range entries {
		for {
			if _, known := t.entries[entry.Path]; known {
				break
			}
			t.entries[entry.Path] = entry
			parent := path.Dir(entry.Path)
			t.children[parent] = append(t.children[parent], path.Base(entry.Path))
			entry = Entry{Path: parent, Kind: Dir}
		}
	}
	for _, names := range t.children {
		slices.Sort(names)
	}
	return t
}

// InRepository returns t labelled as a revision of another repository. The result's Pin is "url@revision".
func (t *Tree) InRepository(url, revision string) *Tree {
	other := &Tree{Commit: t.Commit, Dirty: t.Dirty, Pin: url + "@" + revision, URL: url, LFS: t.LFS, entries: t.entries, children: t.children, blobs: t.blobs}
	other.contents.Budget = t.contents.Budget
	return other
}

// Describe names the revision for use in messages. t may be nil.
func (t *Tree) Describe() string {
	switch {
	case t == nil || t.Commit == "":
		return "the working tree"
	case t.Dirty:
		return fmt.Sprintf("the working tree, on commit %.7s", t.Commit)
	}
	return fmt.Sprintf("commit %.7s", t.Commit)
}

// maxLinks is the number of symbolic links that Argo CD follows in one path.
const maxLinks = 10

// The text of these errors is recorded in Reads, so changing it changes stored digests.
var (
	errOutside    = errors.New("leads outside the repository")
	errBrokenLink = errors.New("is, or lies beyond, a symbolic link to nothing")
	errLinkLoop   = fmt.Errorf("leads through more than %d symbolic links", maxLinks)
	errSubmodule  = errors.New("is in a git submodule that can't be read")
)

// resolve follows name through symbolic links, to a file or folder.
func (t *Tree) resolve(name string) (Entry, error) {
	if path.IsAbs(name) {
		return Entry{}, errOutside
	}
	current, steps, links := t.entries["."], strings.Split(name, "/"), 0
	// ownSteps counts the remaining steps that come from name itself. Any steps before them come from a link's target.
	ownSteps := len(steps)
	for len(steps) > 0 {
		inLink := len(steps) > ownSteps
		ownSteps = min(ownSteps, len(steps)-1)
		step := steps[0]
		steps = steps[1:]
		if step == ".." && current.Path == "." {
			return Entry{}, errOutside
		}
		next, ok := t.entries[path.Join(current.Path, step)]
		switch {
		case (!ok || current.Kind != Dir) && inLink:
			return Entry{}, errBrokenLink
		case !ok || current.Kind != Dir:
			return Entry{}, fs.ErrNotExist
		case next.Kind == Submodule:
			return Entry{}, errSubmodule
		case next.Kind == Symlink:
			target, err := t.Blob(next.ID)
			if err != nil {
				return Entry{}, err
			}
			if path.IsAbs(string(target)) {
				return Entry{}, errOutside
			}
			if links++; links > maxLinks {
				return Entry{}, errLinkLoop
			}
			steps = append(strings.Split(string(target), "/"), steps...)
		default:
			current = next
		}
	}
	return current, nil
}

// Files lists the files, links and submodules, in no particular order.
func (t *Tree) Files() (files []Entry) {
	for _, entry := range t.entries {
		if entry.Kind != Dir {
			files = append(files, entry)
		}
	}
	return files
}

// Blob returns the content for an Entry's ID, as git stores it. It doesn't record the read.
func (t *Tree) Blob(id string) ([]byte, error) {
	return t.contents.Get(id, func() ([]byte, error) { return t.blobs.Blob(id) })
}

// All yields every entry below dir, each folder before its contents. It doesn't follow links or record reads.
func (t *Tree) All(dir string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) { t.yieldBelow(dir, yield) }
}

func (t *Tree) yieldBelow(dir string, yield func(Entry) bool) bool {
	for _, name := range t.children[dir] {
		if entry := t.entries[path.Join(dir, name)]; !yield(entry) || !t.yieldBelow(entry.Path, yield) {
			return false
		}
	}
	return true
}

// Submodules lists the submodules, sorted by path. Each ID is a commit, or empty for a nested repository that git doesn't track.
func (t *Tree) Submodules() []Entry {
	submodules := slices.DeleteFunc(t.Files(), func(e Entry) bool { return e.Kind != Submodule })
	slices.SortFunc(submodules, func(a, b Entry) int { return cmp.Compare(a.Path, b.Path) })
	return submodules
}
