package source

import (
	"slices"
	"strings"
)

// Differences repeats recorded reads on t, and returns the paths whose results differ. It compares IDs and reads no file content.
func (t *Tree) Differences(reads Reads) (paths []string) {
	reader := t.Reader()
	for name, recorded := range reads {
		if dir, isListing := strings.CutSuffix(name, "/"); isListing {
			_, _ = reader.ReadDir(dir)
		} else {
			_, _ = reader.Stat(name)
		}
		if reader.Reads[name] != recorded {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}
