package yamlfile

import (
	"reflect"
	"strconv"

	yamlv3 "go.yaml.in/yaml/v3"
)

// Repeat is a key that appears twice in one map. The later value wins.
type Repeat struct {
	// Path is the dotted path of the key, such as "metadata.labels.app".
	Path string
	Line int
	// Agree is true if both occurrences have the same value.
	Agree bool
}

// Repeats lists the duplicate keys at and below n.
func (n Node) Repeats() []Repeat {
	if n.value == nil {
		return nil
	}
	return appendDuplicates(nil, n.value, "")
}

func appendDuplicates(duplicates []Repeat, node *yamlv3.Node, path string) []Repeat {
	if node.Kind == yamlv3.SequenceNode {
		for i, item := range node.Content {
			duplicates = appendDuplicates(duplicates, item, path+"["+strconv.Itoa(i)+"]")
		}
		return duplicates
	}
	if path != "" {
		path += "."
	}
	seen := map[string]*yamlv3.Node{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if earlier, ok := seen[key.Value]; ok && key.Tag != "!!merge" {
			duplicates = append(duplicates, Repeat{Path: path + key.Value, Line: key.Line, Agree: sameValue(earlier, value)})
		}
		seen[key.Value] = value
		duplicates = appendDuplicates(duplicates, value, path+key.Value)
	}
	return duplicates
}

func sameValue(a, b *yamlv3.Node) bool {
	var first, second any
	return a.Decode(&first) == nil && b.Decode(&second) == nil && reflect.DeepEqual(first, second)
}
