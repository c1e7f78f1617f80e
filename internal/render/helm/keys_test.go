package helm

import (
	"slices"
	"strings"
	"testing"
)

// leafPaths lists the key paths of a KeyNode's leaves, and marks with ! each value whose keys are all read.
func leafPaths(s *KeyNode, at string) (lines []string) {
	for key, child := range s.Keys {
		lines = append(lines, leafPaths(child, at+"."+key)...)
	}
	if s.Others != nil {
		lines = append(lines, leafPaths(s.Others, at+".*")...)
	}
	if s.AllKeysRead {
		lines = append(lines, at+"!")
	} else if lines == nil {
		lines = []string{at}
	}
	slices.Sort(lines)
	return lines
}

func TestKeysComeFromTemplatesDefaultsAndSchemas(t *testing.T) {
	const template = "templates/a.yaml"
	for _, c := range []struct{ file, text, want string }{
		{template, `{{ .Values.a.b }}{{ $.Values.c }}{{ .context.Values.d }}{{ (.Values.e).f }}`, ".a.b .c .d .e.f"},
		{template, `{{ $g := .Values.global | default dict }}{{ if $g.a }}{{ with $g.b }}{{ .c }}{{ end }}{{ end }}`, ".global.a .global.b.c"},
		{template, `{{ index .Values "a" "b" }}{{ dig "c" "d" "none" .Values.AsMap }}{{ hasKey .Values "e" }}{{ pick .Values "f" }}`, ".a.b .c.d .e .f"},
		{template, `{{ $e := index .Values.stack .Chart.Name }}{{ $e.enabled }}`, ".stack.*.enabled"},
		{template, `{{ range $k, $v := .Values.a }}{{ $v.b }}{{ .c }}{{ end }}`, ".a! .a.*.b .a.*.c"},
		{template, `{{ toYaml .Values.a }}{{ .Values.b | toJson | sha256sum }}`, ".a! .b"},
		{"files/run.txt", `{{ .Values.a }}`, ".a"},
		{"values.yaml", "a: {b: '{{ .Values.c }}'}\nlist: [{d: 1}]", ".a.b .c .list.*.d"},
		{"values.schema.json", `{"$defs": {"x": {"properties": {"b": {"$ref": "#/$defs/x"}}}}, "allOf": [{"properties": {"a": {"$ref": "#/$defs/x"}}}]}`, ".a.b"},
	} {
		keys, err := ReadKeys(pack(t, Helm3, map[string]string{c.file: c.text}))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(leafPaths(keys.Root, ""), " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestKeysOfSubcharts(t *testing.T) {
	keys, err := ReadKeys(pack(t, Helm3, map[string]string{
		"charts/db/Chart.yaml":        "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/templates/a.yaml":  "{{ .Values.size }}{{ .Values.global.site }}",
		"charts/lib/Chart.yaml":       "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
		"charts/lib/templates/_a.tpl": `{{ define "a" }}{{ .Values.owner }}{{ end }}`,
	}))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(leafPaths(keys.Root, ""), " "), ".db.global.site .db.size .global.site .lib.global.site .owner"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
