package source

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// derive returns a Tree of the same revision as t, with other files.
func (t *Tree) derive(entries []Entry, blobs Blobs) *Tree {
	derived := NewTree(entries, blobs)
	derived.Commit, derived.Dirty, derived.Pin, derived.Ref, derived.URL = t.Commit, t.Dirty, t.Pin, t.Ref, t.URL
	derived.LFS = t.LFS
	return derived
}

// WithFiles returns a copy of t in which everything at or below the paths in replaced is removed, and files are added.
func (t *Tree) WithFiles(replaced []string, files map[string][]byte) (*Tree, error) {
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
				return nil, fmt.Errorf("%s is inside %s, which is not a folder", root, parent)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		id := fmt.Sprintf("%x", sha256.Sum256(files[name]))
		blobs.files[id], entries = files[name], append(entries, Entry{Path: name, ID: id})
	}
	return t.derive(entries, blobs), nil
}

// Edited returns a copy of t in which some files have other content. Unlike WithFiles, it takes no longer for many files than for one.
func (t *Tree) Edited(files map[string][]byte) *Tree {
	blobs := layeredBlobs{t, map[string][]byte{}}
	edited := t.derive(nil, blobs)
	edited.entries, edited.children, edited.IsEdited = maps.Clone(t.entries), t.children, true
	for name, content := range files {
		if entry, exists := t.entries[name]; exists && entry.Kind == File {
			entry.ID = fmt.Sprintf("%x", sha256.Sum256(content))
			blobs.files[entry.ID], edited.entries[name] = content, entry
		}
	}
	return edited
}

// InMemory returns a Tree of files, which maps paths to contents.
func InMemory(files map[string][]byte) *Tree {
	tree, _ := NewTree(nil, nil).WithFiles(nil, files) // Only a replaced path can cause an error.
	return tree
}

type layeredBlobs struct {
	Blobs
	files map[string][]byte
}

func (b layeredBlobs) Blob(id string) ([]byte, error) {
	if content, ok := b.files[id]; ok {
		return content, nil
	}
	return b.Blobs.Blob(id)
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
	mounted := t.derive(entries, blobs)
	mounted.LFS = func(p Pointer) ([]byte, error) { return cmp.Or(blobs[p.Blob], t).LFSObject(p) }
	return mounted
}

type treeByBlob map[string]*Tree

func (trees treeByBlob) Blob(id string) ([]byte, error) { return trees[id].Blob(id) }

// Sub returns a Tree whose root is the folder dir of t.
func (t *Tree) Sub(dir string) *Tree {
	if dir == "." {
		return t
	}
	var entries []Entry
	for _, entry := range t.Files() {
		if rest, isInside := strings.CutPrefix(entry.Path, dir+"/"); isInside {
			entry.Path = rest
			entries = append(entries, entry)
		}
	}
	return t.derive(entries, t.blobs)
}
