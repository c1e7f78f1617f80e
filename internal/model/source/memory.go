package source

import (
	"crypto/sha256"
	"fmt"
)

// InMemory returns a Tree of the files given, by path.
func InMemory(files map[string][]byte) *Tree {
	var entries []Entry
	contents := held{}
	for name, content := range files {
		id := fmt.Sprintf("%x", sha256.Sum256(content))
		entries, contents[id] = append(entries, Entry{Path: name, ID: id}), content
	}
	return NewTree(entries, contents)
}

type held map[string][]byte

func (h held) Blob(id string) ([]byte, error) { return h[id], nil }
