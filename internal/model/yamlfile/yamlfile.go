// Package yamlfile decodes YAML the way Helm and Argo CD do, limits its size, and finds the line number of any key.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleSyntax is the rule for a file that is not YAML, or not a map.
const RuleSyntax = "yaml-syntax"

// Map decodes a file that holds one map, under YAML 1.1 and with every number
// a float64. An empty file is an empty map. The error is a finding.
func Map(file string, text []byte) (map[string]any, error) {
	if err := cmp.Or(CheckReadable(file, text), CheckLimits(file, text)); err != nil {
		return nil, err
	}
	var decoded any
	if err := yaml.Unmarshal(text, &decoded); err != nil {
		f := SyntaxError(file, err)
		f.Line = cmp.Or(f.Line, LineOfValue(text, err))
		if before, _, found := bytes.Cut(text, []byte("\u00a0")); found {
			f = f.Fix("Line %d has a no-break space, which YAML doesn't treat as a space. Replace it with a normal space.", 1+bytes.Count(before, []byte("\n")))
		}
		return nil, cmp.Or(CheckConflicts(file, text), error(f))
	}
	switch decoded := decoded.(type) {
	case nil:
		return map[string]any{}, nil
	case map[string]any:
		if err := CheckDepth(file, decoded); err != nil {
			return nil, err
		}
		return decoded, nil
	}
	return nil, finding.Errorf(RuleSyntax, "the file holds %s, not a map of keys", Describe(decoded)).
		At(file, RootNode(text).Line()).
		Fix(`Write it as "key: value" lines, with a space after each colon.`)
}

// MapAt returns the nested map at a path of keys, or nil if there is none.
func MapAt(object map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		object, _ = object[key].(map[string]any)
	}
	return object
}

// Decode reads a file into a struct, by its JSON tags. The error is a finding.
func Decode(file string, text []byte, into any) error {
	if err := cmp.Or(CheckReadable(file, text), CheckLimits(file, text)); err != nil {
		return err
	}
	if err := yaml.Unmarshal(text, into); err != nil {
		f := SyntaxError(file, err)
		return f.At(file, cmp.Or(f.Line, LineOfValue(text, err)))
	}
	return nil
}

var parserMessage = regexp.MustCompile(`(?s)yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)$`)

// SyntaxError turns an error from a YAML parser into a finding with its line.
func SyntaxError(file string, err error) finding.Finding {
	line, cause := SplitError(err)
	remedy := "Correct the YAML at or just above this line."
	if strings.Contains(cause, "cannot start any token") || strings.Contains(cause, "tab character") {
		remedy = "Indent with spaces, not tabs, and quote a value that starts with @, ` or %."
	}
	if strings.Contains(cause, "UTF-8") || strings.Contains(cause, "control characters") {
		remedy = "Save the file as UTF-8."
	}
	return finding.Errorf(RuleSyntax, "not valid YAML: %s", cause).At(file, line).Fix("%s", remedy)
}

// SplitError splits a YAML parser's error into a line number, which is 0 if unknown, and a reason.
func SplitError(err error) (line int, cause string) {
	cause = err.Error()
	if match := parserMessage.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		// For these two errors, which come from wrong indentation, the parsers count lines from 0.
		if cause = match[2]; strings.HasPrefix(cause, "did not find expected key") || strings.HasPrefix(cause, "did not find expected '-'") {
			line++
		}
	}
	// These causes come wrapped in the words of several layers, which add nothing.
	return line, WithoutValues(cmp.Or(quotesRest.FindString(cause), cause))
}

// Describe names the type of a decoded value without showing the value.
func Describe(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a number"
}

// Node is a value in a file's first document, with its line number. The zero Node means that the value doesn't exist.
type Node struct {
	value *yamlv3.Node
	line  int
}

// RootNode returns the root Node of a file, for looking up line numbers. It returns the zero Node if the file has a syntax error or invalid
// aliases.
func RootNode(text []byte) Node {
	top := parse(text)
	if top == nil || checkAliases("", top) != nil {
		return Node{}
	}
	return Node{top, top.Line}
}

func parse(text []byte) *yamlv3.Node {
	var document yamlv3.Node
	if len(text) > maxDocumentBytes || yamlv3.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// Line returns the line of the node's key or list item, or 0 if the node doesn't exist.
func (n Node) Line() int { return n.line }

// Exists reports whether the file contains this node.
func (n Node) Exists() bool { return n.value != nil }

// Text returns a scalar as it was written, before type conversion: "1.10" and not 1.1.
func (n Node) Text() string {
	if n.value == nil {
		return ""
	}
	return resolveAlias(n.value).Value
}

// IsList reports whether the node is a list.
func (n Node) IsList() bool {
	return n.value != nil && resolveAlias(n.value).Kind == yamlv3.SequenceNode
}

// IsEmpty reports whether the node is null or a list of nothing.
func (n Node) IsEmpty() bool {
	return n.value != nil && (n.value.Tag == "!!null" || n.IsList() && len(resolveAlias(n.value).Content) == 0)
}

// Keys returns the keys of a map as they are written, or nil for any other node.
func (n Node) Keys() (keys []string) {
	if n.value == nil || n.value.Kind != yamlv3.MappingNode {
		return nil
	}
	for i := 0; i < len(n.value.Content); i += 2 {
		keys = append(keys, n.value.Content[i].Value)
	}
	return keys
}

// Entries yields the keys of a map as they are written, with their values. It starts with the last, which wins if a key is repeated.
func (n Node) Entries() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for i, key := range slices.Backward(n.Keys()) {
			if !yield(key, Node{n.value.Content[2*i+1], n.value.Content[2*i].Line}) {
				return
			}
		}
	}
}

// At returns the node at a path of map keys and list indexes. It follows aliases and merge keys.
func (n Node) At(path ...string) Node {
	for _, step := range path {
		if n.value == nil {
			break
		}
		n = child(resolveAlias(n.value), step)
	}
	return n
}

func child(parent *yamlv3.Node, step string) Node {
	if parent.Kind == yamlv3.SequenceNode {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent.Content) {
			return Node{parent.Content[i], parent.Content[i].Line}
		}
		return Node{}
	}
	// Search backwards, because the last occurrence of a key wins.
	for i := len(parent.Content) - 2; i >= 0; i -= 2 {
		key, value := parent.Content[i], parent.Content[i+1]
		if key.Tag != "!!merge" {
			if key.Value == step {
				return Node{value, key.Line}
			}
			continue
		}
		merged := []*yamlv3.Node{value}
		if value.Kind == yamlv3.SequenceNode {
			merged = value.Content
		}
		for _, source := range merged {
			if found := child(resolveAlias(source), step); found.Exists() {
				return found
			}
		}
	}
	return Node{}
}

func resolveAlias(node *yamlv3.Node) *yamlv3.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// HasLineStarting reports whether a line of text starts with one of the prefixes. It is many times faster than a regular expression.
func HasLineStarting(text []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return bytes.HasPrefix(text, []byte(prefix)) || bytes.Contains(text, []byte("\n"+prefix))
	})
}

// Part is one document of a YAML file. LinesBefore is the number of lines that precede it.
type Part struct {
	Text        []byte
	LinesBefore int
}

var separator = regexp.MustCompile(`(?m)^---.*`)

// Parts splits a file at its --- lines. Like kubectl and Helm 4, it allows only a comment after the dashes.
func Parts(file string, text []byte) (parts []Part, err error) {
	start, before := 0, 0
	for _, at := range separator.FindAllIndex(text, -1) {
		parts = append(parts, Part{text[start:at[0]], before})
		before, start = before+bytes.Count(text[start:at[0]], []byte("\n")), at[1]
		if rest := bytes.TrimSpace(text[at[0]+len("---") : at[1]]); len(rest) > 0 && rest[0] != '#' {
			return nil, finding.Errorf(RuleSyntax, "only a comment may follow ---").At(file, before+1).Fix("Move the rest to the next line.")
		}
	}
	return append(parts, Part{text[start:], before}), nil
}

// Map decodes the part like the function Map, but an error's line number counts from the start of the whole file.
func (p Part) Map(file string) (map[string]any, error) {
	values, err := Map(file, p.Text)
	if f, ok := errors.AsType[finding.Finding](err); ok && f.Line > 0 {
		return nil, f.At(file, f.Line+p.LinesBefore)
	}
	return values, err
}
