package provenance

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// positionInRoot finds the line of the configuration that wrote an offset of a root's manifest, which is indented JSON.
func positionInRoot(tree *source.Tree, manifest *file, offset int) (name string, line int) {
	before := manifest.Text[:offset]
	path, root := pathAtLine(yamlfile.RootNode(manifest.Text), 1+bytes.Count(before, []byte("\n"))), manifest.root
	if root.InSources == nil || len(path) < 2 || path[1] != "sources" {
		return root.File, root.Line
	}
	name, line = root.InSources(path[2:]...)
	// A heredoc's text starts on the next line. A file named with -f may not be in the tree.
	config, _ := tree.Reader().ReadFile(name)
	if lines := strings.Split(string(config.Data), "\n"); 0 < line && line < len(lines) && strings.Contains(lines[line-1], "<<") {
		line += 1 + bytes.Count(before[bytes.LastIndexByte(before, '\n')+1:], []byte(`\n`))
	}
	return name, line
}

// pathAtLine returns the keys of the last node that starts at or before line.
func pathAtLine(node yamlfile.Node, line int) []string {
	keys := node.Keys()
	for i := 0; node.IsList() && node.At(strconv.Itoa(i)).Exists(); i++ {
		keys = append(keys, strconv.Itoa(i))
	}
	for _, key := range slices.Backward(keys) {
		if child := node.At(key); child.Line() <= line {
			return append([]string{key}, pathAtLine(child, line)...)
		}
	}
	return nil
}
