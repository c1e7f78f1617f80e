package source

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// With returns t less all that is at or below the paths in replaced, and with files added.
func (t *Tree) With(replaced []string, files map[string][]byte) (*Tree, error) {
	blobs := added{t.blobs, map[string][]byte{}}
	var entries []Entry
	for name, entry := range t.entries {
		isReplaced := slices.ContainsFunc(replaced, func(top string) bool { return top == "." || strings.HasPrefix(name+"/", top+"/") })
		if entry.Kind != Dir && !isReplaced {
			entries = append(entries, entry)
		}
	}
	for _, top := range replaced {
		for above := path.Dir(top); above != "."; above = path.Dir(above) {
			if entry, exists := t.entries[above]; exists && entry.Kind != Dir {
				return nil, fmt.Errorf("%s lies below %s, which is not a folder", top, above)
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

type added struct {
	Blobs
	files map[string][]byte
}

func (a added) Blob(id string) ([]byte, error) {
	if content, ok := a.files[id]; ok {
		return content, nil
	}
	return a.Blobs.Blob(id)
}
