package source

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// With returns a copy of t in which everything at or below the paths in replaced is removed, and files are added.
func (t *Tree) With(replaced []string, files map[string][]byte) (*Tree, error) {
	blobs := layeredBlobs{t.blobs, map[string][]byte{}}
	var entries []Entry
	for name, entry := range t.entries {
		isReplaced := slices.ContainsFunc(replaced, func(root string) bool { return root == "." || strings.HasPrefix(name+"/", root+"/") })
		if entry.Kind != Dir && !isReplaced {
			entries = append(entries, entry)
		}
	}
	for _, root := range replaced {
		for parent := path.Dir(root); parent != "."; parent = path.Dir(parent) {
			if entry, exists := t.entries[parent]; exists && entry.Kind != Dir {
				return nil, fmt.Errorf("%s lies below %s, which is not a folder", root, parent)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		id := fmt.Sprintf("%x", sha256.Sum256(files[name]))
		blobs.files[id], entries = files[name], append(entries, Entry{Path: name, ID: id})
	}
	derived := NewTree(entries, blobs)
	derived.Commit, derived.Dirty, derived.Pin, derived.Ref, derived.URL = t.Commit, t.Dirty, t.Pin, t.Ref, t.URL
	return derived, nil
}

type layeredBlobs struct {
	Blobs
	files map[string][]byte
}

func (a layeredBlobs) Blob(id string) ([]byte, error) {
	if content, ok := a.files[id]; ok {
		return content, nil
	}
	return a.Blobs.Blob(id)
}
