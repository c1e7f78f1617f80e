package yamlfile

import (
	"bytes"
	"regexp"
	"slices"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// maxAliased bounds what aliases add to a document. The parsers' own guard counts
// nodes and not bytes, so it lets a long string be repeated until memory runs out.
const maxAliased = 16 << 20

// CheckAliases refuses a first document that holds itself, or that aliases
// swell past the limit. Call it before decoding. The error is a finding.
func CheckAliases(file string, text []byte) error {
	if !mayHaveAlias(text) {
		return nil
	}
	// A syntax error is for the decoder to report.
	return checkAliases(file, parse(text))
}

var (
	anchorName = regexp.MustCompile(`&[\w-]+`)
	aliasName  = regexp.MustCompile(`\*[\w-]+`)
)

// mayHaveAlias spares nearly every file a second parse, large CRDs full of && and * included.
func mayHaveAlias(text []byte) bool {
	if isUTF16 := bytes.IndexByte(text, 0) >= 0; isUTF16 {
		return true
	}
	anchors := map[string]bool{}
	for _, anchor := range anchorName.FindAll(text, -1) {
		anchors[string(anchor[1:])] = true
	}
	return len(anchors) > 0 && slices.ContainsFunc(aliasName.FindAll(text, -1), func(alias []byte) bool { return anchors[string(alias[1:])] })
}

func checkAliases(file string, top *yamlv3.Node) error {
	if top == nil {
		return nil
	}
	e := &expansion{file: file, sizes: map[*yamlv3.Node]int{}}
	_, err := e.measure(top)
	return err
}

type expansion struct {
	file string
	// sizes has each anchored node that has ended.
	sizes   map[*yamlv3.Node]int
	aliased int
}

// measure estimates the memory that a node takes once its aliases are written out.
func (e *expansion) measure(node *yamlv3.Node) (int, error) {
	if node.Alias != nil {
		size, ended := e.sizes[node.Alias]
		if !ended {
			return 0, finding.Errorf(RuleSyntax, "an alias stands inside the value that it refers to").
				At(e.file, node.Line).Fix("Move the shared keys to an anchor of their own.")
		}
		if e.aliased += size; e.aliased > maxAliased {
			return 0, finding.Errorf(RuleSyntax, "aliases expand to more than the limit of %d MiB", maxAliased>>20).
				At(e.file, node.Line).Fix("Look for aliases of aliases: each level multiplies the size.")
		}
		return size, nil
	}
	const overhead = 16
	size := overhead + len(node.Value)
	for _, inner := range node.Content {
		more, err := e.measure(inner)
		if err != nil {
			return 0, err
		}
		size += more
	}
	if node.Anchor != "" {
		e.sizes[node] = size
	}
	return size, nil
}
