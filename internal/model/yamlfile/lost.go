package yamlfile

import (
	"bytes"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Lost reports the content that Map silently drops: a key that is overridden by a duplicate, and any document after the first. Call it
// only for a file that Map accepts.
func Lost(rule, file string, text []byte) (findings []finding.Finding) {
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
		for _, repeat := range (Node{top, top.Line}).Repeats() {
			if !repeat.Agree {
				findings = append(findings, finding.Errorf(rule, "%s is set twice, and all that the first says is lost", repeat.Path).
					At(file, repeat.Line).Fix("Merge the two."))
			}
		}
	}
}
