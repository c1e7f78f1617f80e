package source

import (
	"crypto/sha256"
	"fmt"
)

// InMemory returns a Tree of files, which maps paths to contents.
func InMemory(files map[string][]byte) *Tree {
	var entries []Entry
	contents := memoryBlobs{}
	for name, content := range files {
		id := fmt.Sprintf("%x", sha256.Sum256(content))
		entries, contents[id] = append(entries, Entry{Path: name, ID: id}), content
	}
	return NewTree(entries, contents)
}

type memoryBlobs map[string][]byte

func (m memoryBlobs) Blob(id string) ([]byte, error) { return m[id], nil }
