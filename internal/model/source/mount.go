package source

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// Submodules lists them in order. The ID of each is its commit, and is empty for a nested repository that git doesn't track.
func (t *Tree) Submodules() []Entry {
	submodules := slices.DeleteFunc(t.Files(), func(e Entry) bool { return e.Kind != Submodule })
	slices.SortFunc(submodules, func(a, b Entry) int { return cmp.Compare(a.Path, b.Path) })
	return submodules
}

// Mount returns t with the files of other trees in place of the submodules at those paths.
func (t *Tree) Mount(submodules map[string]*Tree) *Tree {
	blobs, entries := owners{}, []Entry{}
	add := func(top string, tree *Tree) {
		for _, entry := range tree.Files() {
			if entry.Path = path.Join(top, entry.Path); submodules[entry.Path] == nil {
				entries, blobs[entry.ID] = append(entries, entry), tree
			}
		}
	}
	// Which tree gives a content that several have must not vary, or a vendored copy could lack it.
	for _, top := range slices.Sorted(maps.Keys(submodules)) {
		add(top, submodules[top])
	}
	add(".", t)
	whole := NewTree(entries, blobs)
	whole.Commit, whole.Dirty, whole.Pin, whole.Ref, whole.URL = t.Commit, t.Dirty, t.Pin, t.Ref, t.URL
	return whole
}

type owners map[string]*Tree

func (o owners) Blob(id string) ([]byte, error) { return o[id].Blob(id) }
