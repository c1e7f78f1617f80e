package yamlfile

import (
	"bytes"
	"regexp"
	"slices"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/finding"
)

const (
	// A parsed document can need a hundred times more memory than its text.
	maxDocumentBytes = 16 << 20
	// Each level of nesting indents every line below it, so depth multiplies the size of the published file.
	maxDepth = 256
)

// CheckLimits fails if a document is too large, before or after its aliases are expanded. Call it before decoding. The error is a finding.
func CheckLimits(file string, text []byte) error {
	if err := CheckSize(file, text); err != nil {
		return err
	}
	return CheckAliases(file, text)
}

// CheckSize is the part of CheckLimits that JSON needs too.
func CheckSize(file string, text []byte) error {
	if len(text) > maxDocumentBytes {
		return finding.Errorf(RuleSyntax, "a YAML document is over the limit of %d MiB", maxDocumentBytes>>20).At(file, 0).Fix("Split it into smaller documents.")
	}
	return nil
}

// CheckDepth fails if a decoded value is nested too deeply. The error is a finding.
func CheckDepth(file string, value any) error {
	if withinDepth(value, maxDepth) {
		return nil
	}
	return finding.Errorf(RuleSyntax, "maps and lists nest deeper than the limit of %d levels", maxDepth).At(file, 0).Fix("Reduce the nesting.")
}

func withinDepth(value any, levels int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if levels == 0 || !withinDepth(item, levels-1) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if levels == 0 || !withinDepth(item, levels-1) {
				return false
			}
		}
	}
	return true
}

// MaxAliasBytes limits how much aliases may add to a document. The parsers' own limit counts nodes and not bytes, so it would allow a long
// string to be repeated until memory runs out.
const MaxAliasBytes = 16 << 20

// CheckAliases fails if the first document has a recursive alias, or aliases that expand past the limit. Call it before decoding. The
// error is a finding.
func CheckAliases(file string, text []byte) error {
	_, err := AliasBytes(file, text)
	return err
}

// AliasBytes is CheckAliases, and also returns how much the aliases add.
func AliasBytes(file string, text []byte) (int, error) {
	if !mayHaveAlias(text) {
		return 0, nil
	}
	// Syntax errors are left for the decoder to report.
	return aliasBytes(file, parse(text))
}

var (
	anchorName = regexp.MustCompile(`&[\w-]+`)
	aliasName  = regexp.MustCompile(`\*[\w-]+`)
)

// mayHaveAlias is a quick test that avoids a second parse for most files, including large CRDs that are full of && and *.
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
	_, err := aliasBytes(file, top)
	return err
}

func aliasBytes(file string, top *yamlv3.Node) (int, error) {
	if top == nil {
		return 0, nil
	}
	s := &aliasSizer{file: file, sizes: map[*yamlv3.Node]int{}}
	_, err := s.measure(top)
	return s.aliasBytes, err
}

type aliasSizer struct {
	file string
	// sizes holds the size of each anchored node that has been measured completely.
	sizes      map[*yamlv3.Node]int
	aliasBytes int
}

// measure estimates how much memory a node needs once its aliases are expanded.
func (s *aliasSizer) measure(node *yamlv3.Node) (int, error) {
	if node.Alias != nil {
		size, measured := s.sizes[node.Alias]
		if !measured {
			return 0, finding.Errorf(RuleSyntax, "an alias stands inside the value that it refers to").
				At(s.file, node.Line).Fix("Move the shared keys to an anchor of their own.")
		}
		if s.aliasBytes += size; s.aliasBytes > MaxAliasBytes {
			return 0, finding.Errorf(RuleSyntax, "aliases expand to more than the limit of %d MiB", MaxAliasBytes>>20).
				At(s.file, node.Line).Fix("Look for aliases of aliases: each level multiplies the size.")
		}
		return size, nil
	}
	const overhead = 16
	size := overhead + len(node.Value)
	for _, inner := range node.Content {
		more, err := s.measure(inner)
		if err != nil {
			return 0, err
		}
		size += more
	}
	if node.Anchor != "" {
		s.sizes[node] = size
	}
	return size, nil
}

// HasAnchor reports whether an anchor is defined at or below n.
func (n Node) HasAnchor() bool { return n.value != nil && hasAnchor(n.value) }

func hasAnchor(node *yamlv3.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}
