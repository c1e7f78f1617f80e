package yamlfile

import (
	"slices"

	yamlv3 "go.yaml.in/yaml/v3"
)

// HasAnchor reports whether an anchor is defined at or below n.
func (n Node) HasAnchor() bool { return n.value != nil && hasAnchor(n.value) }

func hasAnchor(node *yamlv3.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}
