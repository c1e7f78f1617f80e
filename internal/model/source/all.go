package source

import (
	"iter"
	"path"
)

// All yields every entry except the root, each folder before its contents. It doesn't follow links or record reads.
func (t *Tree) All() iter.Seq[Entry] { return t.AllIn(".") }

// AllIn is like All, but yields only the entries below dir. It yields nothing if dir is not a folder.
func (t *Tree) AllIn(dir string) iter.Seq[Entry] {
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
