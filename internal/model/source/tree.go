// Package source reads a repository at one revision, and records what was read.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
)

// Source is what a fetch task gives.
type Source struct {
	// Tree is the revision that the run is about.
	Tree *Tree
	// URL is where it was fetched from, credentials included. It is empty for the checkout.
	URL string
	// Branch is the source branch: a pin on it means Tree.
	Branch string
	// Pins resolves the revisions that clusters are pinned to, all in one call.
	// It takes a --jobs slot, so never call it inside Run.Do.
	Pins func(ctx context.Context, revisions []string) map[string]Pin

	mu     sync.Mutex
	pinned []string
}

// NotePinned records revisions that clusters are pinned to, whether or not this run selects those.
func (s *Source) NotePinned(revisions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned = append(s.pinned, revisions...)
}

// Pinned returns what NotePinned has recorded so far.
func (s *Source) Pinned() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pinned)
}

// Pin is a revision that was resolved, or the reason why not.
type Pin struct {
	Tree *Tree
	Err  error
}

// Kind says what an Entry is.
type Kind int

// The kinds of Entry.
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
	// Executable is the mode that git records for a file.
	Executable bool
}

// Blobs gives the content behind an Entry's ID.
type Blobs interface {
	Blob(id string) ([]byte, error)
}

// Tree is the files of one revision. It is read through a Reader.
type Tree struct {
	// Commit is the commit that it came from, or is based on if Dirty.
	Commit string
	// Dirty is whether it is a working tree with changes.
	Dirty bool
	// Pin is the revision as a fleet file names it, and is empty for the run's own tree.
	Pin string
	// Ref is the branch or tag that Pin named, in full, or empty for a commit.
	Ref string
	// URL is empty for a revision of the run's own repository. It has no credentials.
	URL string

	entries  map[string]Entry
	children map[string][]string
	blobs    Blobs
	contents memo.Map[string, []byte]
}

// NewTree indexes files, links and submodules. Folders are implied.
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

// Of returns t as a revision of another repository than the run's own. Its Pin names both.
func (t *Tree) Of(url, revision string) *Tree {
	other := &Tree{Commit: t.Commit, Dirty: t.Dirty, Pin: url + "@" + revision, URL: url, entries: t.entries, children: t.children, blobs: t.blobs}
	other.contents.Budget = t.contents.Budget
	return other
}

// Describe says which revision it is. The Tree may be nil.
func (t *Tree) Describe() string {
	switch {
	case t == nil || t.Commit == "":
		return "the working tree"
	case t.Dirty:
		return fmt.Sprintf("the working tree, on commit %.7s", t.Commit)
	}
	return fmt.Sprintf("commit %.7s", t.Commit)
}

func (t *Tree) content(id string) ([]byte, error) {
	return t.contents.Get(id, func() ([]byte, error) { return t.blobs.Blob(id) })
}

// Argo CD follows as many.
const maxLinks = 10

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
	at, steps, links := t.entries["."], strings.Split(name, "/"), 0
	// own counts the steps of name itself that are left. Any before them are a link's.
	own := len(steps)
	for len(steps) > 0 {
		inLink := len(steps) > own
		own = min(own, len(steps)-1)
		step := steps[0]
		steps = steps[1:]
		if step == ".." && at.Path == "." {
			return Entry{}, errOutside
		}
		next, ok := t.entries[path.Join(at.Path, step)]
		switch {
		case (!ok || at.Kind != Dir) && inLink:
			return Entry{}, errBrokenLink
		case !ok || at.Kind != Dir:
			return Entry{}, fs.ErrNotExist
		case next.Kind == Submodule:
			return Entry{}, errSubmodule
		case next.Kind == Symlink:
			target, err := t.content(next.ID)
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
			at = next
		}
	}
	return at, nil
}
