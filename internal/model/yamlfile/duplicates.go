package yamlfile

import (
	"bytes"
	"reflect"
	"strconv"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// DuplicateKey is a key that appears twice in one map. The later value wins.
type DuplicateKey struct {
	// Path is the dotted path of the key, such as "metadata.labels.app".
	Path string
	Line int
	// SameValue is true if both occurrences have the same value.
	SameValue bool
}

// DuplicateKeys lists the duplicate keys at and below n.
func (n Node) DuplicateKeys() []DuplicateKey {
	if n.value == nil {
		return nil
	}
	return appendDuplicates(nil, n.value, "")
}

func appendDuplicates(duplicates []DuplicateKey, node *yamlv3.Node, path string) []DuplicateKey {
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
			duplicates = append(duplicates, DuplicateKey{Path: path + keyInMessage(path, key.Value), Line: key.Line, SameValue: sameValue(earlier, value)})
		}
		seen[key.Value] = value
		duplicates = appendDuplicates(duplicates, value, path+keyInMessage(path, key.Value))
	}
	return duplicates
}

func sameValue(a, b *yamlv3.Node) bool {
	var first, second any
	return a.Decode(&first) == nil && b.Decode(&second) == nil && reflect.DeepEqual(first, second)
}

// CheckDropped reports the content that Map silently drops: a key that is overridden by a duplicate, and any document after the first. Call it
// only for a file that Map accepts.
func CheckDropped(rule, file string, text []byte) (findings []finding.Finding) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	for isFirst := true; ; isFirst = false {
		var document yamlv3.Node
		if decoder.Decode(&document) != nil || len(document.Content) == 0 {
			return findings
		}
		top := document.Content[0]
		if !isFirst && top.Tag != "!!null" {
			return append(findings, finding.Errorf(rule, "only the file's first document is read").At(file, top.Line).Fix("Remove the --- line above this one."))
		}
		for _, duplicate := range (Node{top, top.Line}).DuplicateKeys() {
			if !duplicate.SameValue {
				findings = append(findings, finding.Errorf(rule, "%s is set twice, and all that the first says is lost", duplicate.Path).
					At(file, duplicate.Line).Fix("Merge the two entries into one. Otherwise the first value is ignored."))
			}
		}
	}
}
