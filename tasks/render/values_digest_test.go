package render

import (
	"strings"
	"testing"
)

func TestValuesDigest(t *testing.T) {
	const listed = "path: web, helm: {valueFiles: [a.yaml]}"
	helm := func(settings string) string { return "path: web, helm: {valueFiles: [a.yaml], " + settings + "}" }
	jsonnet := func(value string) string {
		return "path: code, directory: {jsonnet: {extVars: [{name: a, value: " + value + "}]}}"
	}
	base := with(valuesChart(), files{"code/a.jsonnet": "[]", "plain/a.yaml": configMap("plain")})
	for name, test := range map[string]struct {
		before, after string
		edits         files
		want          string
	}{
		"a template":              {listed, listed, files{"web/templates/v.yaml": "{{/* */}}"}, "same"},
		"the chart's version":     {listed, listed, files{"web/Chart.yaml": "{apiVersion: v2, name: web, version: 2.0.0}"}, "same"},
		"a new subchart":          {listed, listed, files{"web/charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "web/charts/db/values.yaml": "a: b"}, "same"},
		"comments and layout":     {listed, listed, files{"web/values.yaml": "# Why.\r\n{k: default}", "web/a.yaml": "k: 'a' # Why."}, "same"},
		"a renamed file":          {listed, "path: web, helm: {valueFiles: [b.yaml]}", files{"web/b.yaml": "k: a"}, "same"},
		"a file of comments":      {listed, "path: web, helm: {valueFiles: [a.yaml, b.yaml]}", files{"web/b.yaml": "# None."}, "same"},
		"an inline comment":       {helm("values: 'a: b'"), helm("values: 'a: b # Why.'"), nil, "same"},
		"a sensitive value":       {helm("values: 'a: first-secret'"), helm("values: 'a: second-secret'"), nil, "same"},
		"a sensitive parameter":   {helm("parameters: [{name: a, value: first-secret}]"), helm("parameters: [{name: a, value: second-secret}]"), nil, "same"},
		"the chart's values":      {listed, listed, files{"web/values.yaml": "k: other"}, "different"},
		"a values file":           {listed, listed, files{"web/a.yaml": "k: other"}, "different"},
		"inline values":           {listed, helm("values: 'a: b'"), nil, "different"},
		"beside a secret":         {helm("values: '{a: first-secret, b: 1}'"), helm("values: '{a: first-secret, b: 2}'"), nil, "different"},
		"a parameter":             {listed, helm("parameters: [{name: a, value: b}]"), nil, "different"},
		"a file parameter":        {listed, helm("fileParameters: [{name: a, path: b.yaml}]"), nil, "different"},
		"a Jsonnet variable":      {jsonnet("a"), jsonnet("b"), nil, "different"},
		"only helpers are left":   {listed, listed, files{"web/templates/v.yaml": "\n", "web/templates/_a.tpl": "a", "web/templates/NOTES.txt": "a"}, "empty"},
		"a directory":             {listed, "path: plain", nil, "empty"},
		"a chart and a directory": {listed, "[{path: web}, {path: plain}]", nil, "empty"},
	} {
		sensitive := map[string]string{"a": "first-secret", "b": "second-secret"}
		before := fixture{files: base, sources: test.before, sensitive: sensitive}.render(t)
		after := fixture{files: with(base, test.edits), sources: test.after, sensitive: sensitive}.render(t)
		got := "different"
		switch after.valuesDigest {
		case "":
			got = "empty"
		case before.valuesDigest:
			got = "same"
		}
		if got != test.want || len(before.valuesDigest) != 12 || len(after.findings) > 0 {
			t.Errorf("%s: got %q and then %q, want %s. Findings: %v", name, before.valuesDigest, after.valuesDigest, test.want, after.findings)
		}
	}
}

func TestASensitiveSettingLeavesNothingToTestAGuessWith(t *testing.T) {
	base := with(valuesChart(), files{"code/a.jsonnet": "[]"})
	for sources, hasDigest := range map[string]bool{
		"path: web, helm: {values: 'unused: public'}":                             true,
		"path: web, helm: {values: 'unused: pin-73'}":                             false,
		"path: web, helm: {parameters: [{name: unused, value: PIN-73}]}":          false,
		"path: code, directory: {jsonnet: {extVars: [{name: a, value: pin-73}]}}": false,
	} {
		pushed := recordFiles{}
		o := fixture{files: base, sources: sources, sensitive: map[string]string{"pin": "pin-73"}, cache: pushed}.render(t)
		if len(o.findings) > 0 || (o.digestBefore+o.digestAfter != "") != hasDigest {
			t.Errorf("%s: got the digests %q and %q, and the findings %v", sources, o.digestBefore, o.digestAfter, o.findings)
		}
		if strings.Contains(sources, "jsonnet") && len(pushed) > 0 {
			t.Errorf("%s: the cache has %s", sources, pushed)
		}
	}
}
