package sops

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// isOpaque is true if the file's keys are encrypted too, or Sluice doesn't read them.
func (f *File) isOpaque() bool { return f.format == formatBinary || f.format == formatINI }

// IsDecrypted is false while the Values have placeholders for their Text.
func (f *File) IsDecrypted() bool { return f.plain != nil }

// commentItem matches the form that SOPS gives to a comment in a list, and comment matches any other.
var (
	commentItem = regexp.MustCompile(`- ENC\[AES256_GCM,[^\]]*,type:comment\]`)
	comment     = regexp.MustCompile(`ENC\[AES256_GCM,[^\]]*,type:comment\]`)
)

// Text returns the decrypted file, with the Text of some values replaced. Before decryption, the others are placeholders.
func (f *File) Text(replacements Replacements) []byte {
	isReplaced := func(v *Value) bool { _, ok := replacements[v]; return ok }
	if f.IsDecrypted() && !slices.ContainsFunc(f.Values, isReplaced) {
		return f.plain
	}
	if f.isOpaque() {
		return []byte(replacements.text(f.Values[0]))
	}
	return f.fill(func(v *Value) string {
		if f.format == formatDotenv {
			return strings.ReplaceAll(replacements.text(v), "\n", `\n`)
		}
		return v.Literal(replacements)
	})
}

// fill returns the file without its metadata, and with each value written as literal says. Every key stays on its line.
func (f *File) fill(literal func(*Value) string) []byte {
	var edits []edit
	for _, v := range f.Values {
		edits = append(edits, edit{v.at, literal(v)})
	}
	for _, at := range f.metadata {
		if edits = append(edits, edit{span: at}); at.end < len(f.data) && f.format == formatYAML {
			edits[len(edits)-1].text = strings.Repeat("\n", bytes.Count(f.data[at.start:at.end], []byte("\n")))
		}
	}
	return comment.ReplaceAll(commentItem.ReplaceAll(apply(f.data, edits), nil), nil)
}

type edit struct {
	span
	text string
}

func apply(data []byte, edits []edit) (edited []byte) {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	done := 0
	for _, e := range edits {
		if e.start >= done {
			edited, done = append(append(edited, data[done:e.start]...), e.text...), e.end
		}
	}
	return append(edited, data[done:]...)
}

// Hidden is what Visible has in place of an encrypted value.
const Hidden = "<encrypted>"

// Visible returns what can be read of a values file without a key. It returns any file that is not encrypted as it is.
func Visible(name string, data []byte) []byte { return withValues(name, data, (*Value).visible) }

// Visible is like the function Visible. f must come from AsValues.
func (f *File) Visible() []byte { return f.fill((*Value).visible) }

func (v *Value) visible() string {
	if v.kind == kindBool {
		return v.Stamp()
	}
	return strconv.Quote(Hidden)
}

var quotedCiphertext = regexp.MustCompile(`"ENC\[AES256_GCM,[^\]]*\]"`)

// HideCiphertext makes JSON that has values from WithoutMetadata look as if they came from Visible.
func HideCiphertext(text []byte) []byte {
	return quotedCiphertext.ReplaceAllFunc(text, func(quoted []byte) []byte {
		if v := parseValue(string(quoted[1 : len(quoted)-1])); v != nil {
			return []byte(v.visible())
		}
		return quoted
	})
}

// WithoutMetadata is like Visible, but each encrypted value is its Ciphertext, to be replaced later.
func WithoutMetadata(name string, data []byte) []byte {
	return withValues(name, data, func(v *Value) string { return strconv.Quote(v.Ciphertext) })
}

func withValues(name string, data []byte, literal func(*Value) string) []byte {
	if f := Parse(name, data); f != nil && (f.format == formatYAML || f.format == formatJSON) {
		return f.fill(literal)
	}
	return data
}

// withPlain returns a copy of f whose Values have the Text that they have in plain.
func (f *File) withPlain(plain []byte) *File {
	opened := *f
	opened.plain, opened.Values = append([]byte{}, plain...), nil
	var tops []*yamlv3.Node
	if f.format == formatYAML || f.format == formatJSON {
		tops = documents(plain)
	}
	lines := strings.Split(string(plain), "\n")
	for _, encrypted := range f.Values {
		v := *encrypted
		var isFound bool
		switch {
		case f.format == formatDotenv:
			// A key may occur twice, and its values keep their order.
			if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, v.Key[0]+"=") }); i >= 0 {
				v.Text, lines, isFound = strings.ReplaceAll(lines[i][len(v.Key[0])+1:], `\n`, "\n"), lines[i+1:], true
			}
		case v.document < len(tops):
			node := tops[v.document]
			for _, step := range v.Key {
				node = child(node, step)
			}
			if isFound = node != nil; isFound {
				v.Text = node.Value
			}
		}
		if !isFound && !f.isOpaque() {
			// The values can't be told apart, so the whole file counts as one.
			opened.format, opened.Values = formatBinary, []*Value{{File: f.Name, Line: 1, Ciphertext: string(f.data), Text: string(plain), kind: kindString}}
			break
		}
		if f.isOpaque() {
			v.Text = string(plain)
		}
		opened.Values = append(opened.Values, &v)
	}
	return &opened
}

// AsValues returns f for use as a values file. If SOPS encrypted YAML as a binary file, as it does when it doesn't know the
// extension, the result has a Value for each key. Before decryption it has none.
func (f *File) AsValues() *File {
	if !f.isOpaque() {
		return f
	}
	values, err := yamlfile.Map(f.Name, f.plain)
	if err != nil {
		return f
	}
	tree := disguise(values, f.Values[0].Ciphertext).(map[string]any)
	tree["sops"] = map[string]string{"mac": yamlfile.SOPSValue}
	text, _ := json.Marshal(tree) // It was decoded from JSON.
	split := &File{Name: f.Name + ".json", data: text}
	if !split.parseTree() {
		return f
	}
	split.Name = f.Name
	for _, v := range split.Values {
		v.File = f.Name
	}
	if !f.IsDecrypted() {
		split.hasHiddenKeys = true
		return split
	}
	// This has no aliases, and its keys are as Helm reads them.
	asJSON, _ := json.Marshal(values)
	split = split.withPlain(asJSON)
	split.plain = f.plain
	return split
}

// HasHiddenKeys is true if Text lacks the keys of the real file.
func (f *File) HasHiddenKeys() bool { return f.hasHiddenKeys }

// disguise replaces each string and number by text in the form of an encrypted value, which depends only on seed and its key.
func disguise(value any, seed string) any {
	kind := kindString
	switch value := value.(type) {
	case map[string]any:
		entries := map[string]any{}
		for key, inner := range value {
			entries[key] = disguise(inner, seed+"."+key)
		}
		return entries
	case []any:
		items := []any{}
		for i, inner := range value {
			items = append(items, disguise(inner, seed+"."+strconv.Itoa(i)))
		}
		return items
	case float64:
		kind = kindFloat
	case bool, nil:
		return value
	}
	if value == "" {
		return value
	}
	return yamlfile.SOPSValue + "data:AAAA,iv:" + hexDigest(seed) + ",tag:AAAA,type:" + string(kind) + "]"
}
