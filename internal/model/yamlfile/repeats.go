package yamlfile

import (
	"reflect"
	"strconv"

	yamlv3 "go.yaml.in/yaml/v3"
)

// Repeat is a key that stands twice in one map. The later one wins.
type Repeat struct {
	// Path is the dotted path of the key, such as "metadata.labels.app".
	Path string
	Line int
	// Agree is whether both mentions have the same value.
	Agree bool
}

// Repeats lists the repeated keys at and below n.
func (n Node) Repeats() []Repeat {
	if n.value == nil {
		return nil
	}
	return appendRepeats(nil, n.value, "")
}

func appendRepeats(repeats []Repeat, node *yamlv3.Node, path string) []Repeat {
	if node.Kind == yamlv3.SequenceNode {
		for i, item := range node.Content {
			repeats = appendRepeats(repeats, item, path+"["+strconv.Itoa(i)+"]")
		}
		return repeats
	}
	if path != "" {
		path += "."
	}
	seen := map[string]*yamlv3.Node{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if earlier, ok := seen[key.Value]; ok && key.Tag != "!!merge" {
			repeats = append(repeats, Repeat{Path: path + key.Value, Line: key.Line, Agree: sameValue(earlier, value)})
		}
		seen[key.Value] = value
		repeats = appendRepeats(repeats, value, path+key.Value)
	}
	return repeats
}

func sameValue(a, b *yamlv3.Node) bool {
	var first, second any
	return a.Decode(&first) == nil && b.Decode(&second) == nil && reflect.DeepEqual(first, second)
}
