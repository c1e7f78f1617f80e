package marker

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// trace looks for keys of a template's output, and allows a number of renders. It returns a line for each key, and the renders used.
func trace(t *testing.T, values, text string, limit int, keys ...string) (lines []string, renders int) {
	files := []*File{{Text: []byte(values)}, {Text: []byte(text)}}
	render := func(m *Marking) Values {
		texts := [][]byte{files[0].Text, files[1].Text}
		for i, file := range files {
			if m != nil && m.Texts[file] != nil {
				texts[i] = m.Texts[file]
			}
		}
		var in, out map[string]any
		var printed strings.Builder
		parsed, err := template.New("").Funcs(sprig.TxtFuncMap()).Parse(string(texts[1]))
		if err == nil && yaml.Unmarshal(texts[0], &in) == nil && parsed.Execute(&printed, in) == nil {
			_ = yaml.Unmarshal([]byte(printed.String()), &out)
		}
		read := NewValues(m)
		read.Add(nil, out)
		return read
	}
	search := Search{Files: files, Render: func(m *Marking) func(int) Reading {
		if renders == limit {
			return nil
		}
		renders++
		read := render(m)
		return func(i int) Reading { return read.Read([]string{keys[i]}) }
	}}
	baseline := render(nil)
	for _, key := range keys {
		if search.Targets = append(search.Targets, baseline.Target([]string{key})); !baseline.Read([]string{key}).Exists {
			t.Fatalf("the template doesn't set %s", key)
		}
	}
	name := func(p Place) string { return fmt.Sprintf("%c%d", "vt"[slices.Index(files, p.File)], p.Line) }
	for _, result := range search.Run() {
		var words []string
		for _, place := range result.Places {
			words = append(words, name(place))
		}
		if result.ComputedAt != nil {
			words = append(words, "computed", name(*result.ComputedAt))
		}
		for _, place := range result.Unconfirmed {
			words = append(words, "perhaps", name(place))
		}
		if result.GaveUp {
			words = append(words, "gave up")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines, renders
}

func TestSearchFindsTheLinesThatReachTheValue(t *testing.T) {
	for name, c := range map[string]struct{ values, template, want string }{
		"the second of two equal values":  {"a: 1\nb: 1", "x: {{ .b }}", "v2"},
		"a switch with the same value":    {"on_: true\nb: true", "{{ if .on_ }}x: {{ .b }}{{ end }}", "v2"},
		"a literal behind a switch":       {"a: true", "{{ if .a }}\nx: true\n{{ end }}", "t2"},
		"another branch with equal text":  {"a: false", "{{ if .a }}\nx: false\n{{ else }}\nx: false\n{{ end }}", "t4"},
		"a default that is used":          {"a: 0\nb: 3", "x: {{ .a | default 3 }}", "t1"},
		"a default that is not used":      {"a: 3", "x: {{ .a | default 3 }}", "v1"},
		"the name of a function":          {"a: default", `x: {{ default "b" .a }}`, "v1"},
		"printf":                          {"a: web", `x: {{ printf "%s-svc:%d" .a 80 }}`, "v1 t1"},
		"another script":                  {"a: größe\nb: 東京", `x: {{ .b }}/{{ .a }}`, "v2 v1"},
		"punctuation alone":               {"a: '*'\nb: '*'", `x: {{ quote .b }}`, "v2"},
		"an empty string":                 {"a: ''\nb: \"\"", `x: {{ quote .a }}`, "v1"},
		"an empty list":                   {"a: []\nb: []", `x: {{ toJson .b }}`, "v2"},
		"a tilde":                         {"a: ~\nb: ~", `x: {{ toJson .b }}`, "v2"},
		"a fraction":                      {"a: 0.5\nb: 0.5", `x: {{ .b }}`, "v2"},
		"a number that is like a marker":  {"a: 3001\nb: 3001", `x: {{ .b }}`, "v2"},
		"a renamed list":                  {"a:\n- one\n- two\nb:\n- one\n- two", `x: {{ toJson .b }}`, "v5"},
		"a list level with its key":       {"y: 1\nx:\n- a: one\n  b: two\n- a: one", `x: {{ toJson .x }}`, "v2"},
		"a comment with a quote":          {"a: b", "{{/* it\"s }} */}}\nx: b", "t2"},
		"arithmetic that leaves it equal": {"a: 2\nb: 4", `x: {{ mul .a 2 }}`, "computed t1"},
		"a negation":                      {"a: false\nb: true", `x: {{ not .a }}`, "computed t1"},
		"a boolean that must stay one":    {"a: true\nb: true", "y: {{ ternary 1 2 .a }}{{ ternary 1 2 .b }}\nx: {{ .b }}", "v2"},
		"a number at its limit":           {"a: 3\nb: 3", `{{ if gt .b 3.0 }}{{ fail "" }}{{ end }}x: {{ .b }}`, "v2"},
		"a part is encoded":               {"a: web\nb: c", `x: {{ .a }}-{{ b64enc .b }}`, "v1 computed t1"},
		"a value that is also tested":     {"a: prod", `{{ if eq .a "prod" }}x: {{ .a }}{{ end }}`, "computed t1 perhaps v1"},
	} {
		if got, _ := trace(t, c.values, c.template, 200, "x"); got[0] != c.want {
			t.Errorf("%s: got %q, want %q", name, got[0], c.want)
		}
	}
}

func TestTheMarkerOfOneValueDoesNotMisleadAboutAnother(t *testing.T) {
	const text = "env: {{ .env }}\ntag: {{ if eq .env \"prod\" }}{{ .special }}{{ else }}{{ .usual }}{{ end }}"
	if got, _ := trace(t, "env: prod\nusual: v1\nspecial: v1", text, 200, "env", "tag"); !slices.Equal(got, []string{"v1", "v3"}) {
		t.Errorf("got %q", got)
	}
}

func TestRendersAreSharedAndLimited(t *testing.T) {
	var values strings.Builder
	var keys []string
	for i := range maxMarks + 500 {
		keys = append(keys, fmt.Sprint("k", i))
		fmt.Fprintf(&values, "k%d: true\n", i)
	}
	const copyAll = "{{ range $key, $value := . }}{{ $key }}: {{ $value }}\n{{ end }}"
	lines, renders := trace(t, values.String(), copyAll, 200, keys...)
	for i, line := range lines {
		if line != fmt.Sprint("v", i+1) {
			t.Fatalf("%s is put down to %q", keys[i], line)
		}
	}
	if renders > 60 {
		t.Errorf("it took %d renders", renders)
	}
	if lines, _ = trace(t, "a: true\nb: true", `x: {{ ternary .b 0 .a }}`, 1, "x"); lines[0] != "gave up" {
		t.Errorf("with one render, got %q", lines[0])
	}
}
