package source

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// Submodules lists the submodules, sorted by path. Each ID is a commit, or empty for a nested repository that git doesn't track.
func (t *Tree) Submodules() []Entry {
	submodules := slices.DeleteFunc(t.Files(), func(e Entry) bool { return e.Kind != Submodule })
	slices.SortFunc(submodules, func(a, b Entry) int { return cmp.Compare(a.Path, b.Path) })
	return submodules
}

// Mount returns a copy of t in which each submodule at one of the given paths is replaced by the files of its tree.
func (t *Tree) Mount(submodules map[string]*Tree) *Tree {
	blobs, entries := treeByBlob{}, []Entry{}
	add := func(root string, tree *Tree) {
		for _, entry := range tree.Files() {
			if entry.Path = path.Join(root, entry.Path); submodules[entry.Path] == nil {
				entries, blobs[entry.ID] = append(entries, entry), tree
			}
		}
	}
	// If several trees have the same blob, it must always be read from the same one. Otherwise a vendored copy could lack it.
	for _, root := range slices.Sorted(maps.Keys(submodules)) {
		add(root, submodules[root])
	}
	add(".", t)
	whole := NewTree(entries, blobs)
	whole.Commit, whole.Dirty, whole.Pin, whole.Ref, whole.URL = t.Commit, t.Dirty, t.Pin, t.Ref, t.URL
	return whole
}

type treeByBlob map[string]*Tree

func (o treeByBlob) Blob(id string) ([]byte, error) { return o[id].Blob(id) }
