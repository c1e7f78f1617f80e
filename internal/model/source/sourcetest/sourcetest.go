// Package sourcetest builds in-memory source trees for tests.
package sourcetest

import (
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
)

// Submodule is the file content that makes Tree create a git submodule.
const Submodule = "<submodule>"

// Tree builds a tree from a map of paths to contents. Content of the form "-> target" creates a symbolic link.
func Tree(files map[string]string) *source.Tree {
	var entries []source.Entry
	for name, content := range files {
		entry := source.Entry{Path: name, ID: idPrefix + content}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			entry.Kind, entry.ID = source.Symlink, idPrefix+target
		} else if content == Submodule {
			entry.Kind = source.Submodule
		}
		entries = append(entries, entry)
	}
	return source.NewTree(entries, contentInID{})
}

const idPrefix = "content:"

type contentInID struct{}

func (contentInID) Blob(id string) ([]byte, error) { return []byte(id[len(idPrefix):]), nil }
