package appset

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func renderText(t *testing.T, goTemplate bool, text string, options ...string) (string, error) {
	t.Helper()
	e, err := newEngine(t.Context(), goTemplate, options, version(t, "3.6"))
	if err != nil {
		return "", err
	}
	return e.text("field", text, parameters{"id": "a", "count": 2.0, "tag": "{{id}}", "loop": "{{tpl .loop .}}", "map": object{"b": 2, "a": 1, "c": 3}})
}

func TestPlainReplacement(t *testing.T) {
	for text, want := range map[string]string{
		"{{id}}-{{ id }}":         "a-a",
		"{{ other }} {{count}}":   "{{ other }} {{count}}",
		"{{tag}}":                 "{{id}}",
		"{{.id | upper}} {{}} {{": "",
	} {
		got, err := renderText(t, false, text)
		if expect(t, got, want); want == "" {
			expectFinding(t, err, ruleTemplate, "field: a {{ has no }}")
		}
	}
}

func TestGoTemplates(t *testing.T) {
	for text, want := range map[string]string{
		`{{.id | upper}} {{.absent}}`:                                "A <no value>",
		`{{normalize "-Ünï_Code.x."}}`:                               "n--code.x",
		`{{slugify 10 "Feature/very_long name"}}`:                    "feature",
		`{{slugify 10 false "Feature/very_long name"}}`:              "feature-ve",
		`[{{toYaml (fromYaml "a: on")}}] {{fromYamlArray "[1]"}}`:    "[a: true] [1]",
		`{{keys .map}} {{values .map}}`:                              "[a b c] [1 2 3]",
		`{{toDate "2006-01-02" "2020-02-28" | date "Jan 2 15 MST"}}`: "Feb 28 00 UTC",
	} {
		got, err := renderText(t, true, text)
		if expect(t, got, want); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestGoTemplatesThatFail(t *testing.T) {
	for _, c := range []struct{ text, rule, message string }{
		{"{{id}}", ruleTemplate, `function "id" not defined`},
		{"\n{{.absent}}", ruleTemplate, `field, line 2: at <.absent>: map has no entry`},
		{`{{env "HOME"}}`, ruleTemplate, "not defined"},
		{`{{getHostByName "localhost"}}`, ruleTemplate, "not defined"},
		{`{{slugify "a" "b"}}`, ruleTemplate, "argument 1"},
		{`{{tpl .loop .}}`, ruleTemplate, "more than 3 deep"},
		{`{{randAlpha 3}}`, ruleUnstable, "randAlpha"},
		{`{{now}}`, ruleUnstable, "now"},
		{`{{date "2006" .id}}`, ruleUnstable, "no date"},
		{`{{repeat 5000000 "a"}}`, ruleLimit, "4 MiB"},
		{`{{until 5000000}}`, ruleLimit, "4 MiB"},
		{`{{indent 5000000 "a"}}`, ruleLimit, "4 MiB"},
		{`{{range 5}}{{repeat 1000000 "a"}}{{end}}`, ruleLimit, "4 MiB"},
	} {
		_, err := renderText(t, true, c.text, "missingkey=error")
		expectFinding(t, err, c.rule, c.message)
	}
	_, err := renderText(t, true, "", "missingkey=eror")
	expectFinding(t, err, ruleInvalid, "missingkey=eror")
}

func TestCancellationIsNotAFinding(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Generate(ctx, setJSON(t, "generators: [{list: {elements: [{id: a}]}}]"), testOptions(nil))
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "Correct") {
		t.Errorf("got %v", err)
	}
}
