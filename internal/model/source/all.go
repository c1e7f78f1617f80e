package source

import (
	"iter"
	"path"
)

// All yields every entry but the root, each folder before what is in it. It follows no link, and records nothing.
func (t *Tree) All() iter.Seq[Entry] { return t.AllIn(".") }

// AllIn is All for what is below one folder. It yields nothing if that is not a folder.
func (t *Tree) AllIn(dir string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) { t.below(dir, yield) }
}

func (t *Tree) below(dir string, yield func(Entry) bool) bool {
	for _, name := range t.children[dir] {
		if entry := t.entries[path.Join(dir, name)]; !yield(entry) || !t.below(entry.Path, yield) {
			return false
		}
	}
	return true
}
