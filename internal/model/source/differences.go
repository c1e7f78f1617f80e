package source

import (
	"slices"
	"strings"
)

// Differences asks the questions of a record again, and returns the paths whose answers differ. It reads no file.
func (t *Tree) Differences(reads Reads) (paths []string) {
	now := t.Reader()
	for name, answer := range reads {
		if dir, isListing := strings.CutSuffix(name, "/"); isListing {
			_, _ = now.ReadDir(dir)
		} else {
			_, _ = now.Stat(name)
		}
		if now.Reads[name] != answer {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}
