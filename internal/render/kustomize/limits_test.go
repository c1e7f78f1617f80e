package kustomize

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// aliasLevels returns a flow map in which each list has nine aliases of the one before.
func aliasLevels(levels int) string {
	text := "{l0: &l0 [x, x, x, x, x, x, x, x, x]"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf(", l%d: &l%d [%s x]", i, i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	return text + "}"
}

func TestUnboundedExpansionIsRefused(t *testing.T) {
	bomb, head := aliasLevels(9), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
	object := head + "data: " + bomb + "\n"
	merges := head + "m0: &m0 {a: [x, x]}\n"
	for i := 1; i < 40; i++ {
		merges += fmt.Sprintf("m%d: &m%d {a: {<<: *m%d}, b: {<<: [*m%d]}}\n", i, i, i-1, i-1)
	}
	plugin := func(fields string) string { return "{apiVersion: builtin, metadata: {name: p}, " + fields + "}" }
	const (
		root        = "kustomization.yaml"
		structured  = "\nreplacements: [{sourceValue: v, targets: [{select: {name: c}, fieldPaths: [data.k.l0.0]}]}]"
		copyInto    = "- {op: copy, from: /data, path: /data/-}\n"
		replaceInto = "- {source: {name: c, fieldPath: data.k}, targets: [{select: {name: c}, fieldPaths: [data.k], options: {delimiter: /, index: -1}}]}\n"
	)
	for name, test := range map[string]struct{ kustomization, file, want string }{
		"a resource":             {"resources: [f]", object, "f:4"},
		"on the --- line":        {"resources: [f]", "--- {kind: A, metadata: {name: a}, a: " + bomb + "}", "f:1"},
		"merge keys":             {"resources: [f]", merges, "f"},
		"a cycle of merge keys":  {"resources: [f]", head + "data: &a {<<: *a}", "f:4"},
		"many documents":         {"resources: [f]", strings.Repeat("---\n"+head+"data: "+aliasLevels(4)+"\n", 30), "f"},
		"many files":             {"resources: [" + strings.Repeat("f, ", 30) + "]", head + "data: " + aliasLevels(4), "f"},
		"a patch":                {"patches: [{path: f}]", object, "f:4"},
		"an inline patch":        {"patches: [{patch: " + strconv.Quote(object) + "}]", "", root + ":1"},
		"a bare inline patch":    {"patchesStrategicMerge: ['[&a [*a]]']", "", root + ":1"},
		"a kustomization":        {"helmCharts: [{valuesInline: " + bomb + "}]", "", root + ":1"},
		"a list of replacements": {"replacements: [{path: f}]", bomb, "f:1"},
		"configurations":         {"configurations: [f]", bomb, "f:1"},
		"crds":                   {"crds: [f]", "a: " + bomb, "f:1"},
		"openapi":                {"openapi: {path: f}", "a: " + bomb, "f:1"},
		"a generator":            {"generators: [f]", object, "f:4"},
		"a validator":            {"validators: [f]", object, "f:4"},
		"a plugin's file":        {"transformers: ['" + plugin("kind: PatchTransformer, path: f") + "']", object, "f:4"},
		"a plugin's string":      {"transformers: [f]", plugin("kind: PatchTransformer, patch: " + strings.ReplaceAll(strconv.Quote(object), "&", `\x26`)), "f:1"},
		"a structured string":    {"resources: [f]" + structured, head + "data: {k: '" + bomb + "'}", "f:4"},
		"a structured file":      {"configMapGenerator: [{name: c, files: [k=f]}]" + structured, bomb, "f:1"},
		"a structured variable":  {"configMapGenerator: [{name: c, envs: [f]}]" + structured, "a=b\nk=" + bomb, "f"},
		"a structured literal":   {"configMapGenerator: [{name: c, literals: ['k=" + bomb + "']}]" + structured, "", root},
		"JSON patch copies":      {"patches: [{path: f, target: {name: c}}]", strings.Repeat(copyInto, 40), "f"},
		"one copy in each":       {"patches:\n" + strings.Repeat("- {path: f, target: {name: c}}\n", 40), copyInto, "f"},
		"a plugin's copies":      {"transformers: ['" + plugin("kind: PatchTransformer, path: f, target: {name: c}") + "']", strings.Repeat(copyInto, 40), "f"},
		"replacements":           {"replacements: [{path: f}]", strings.Repeat(replaceInto, 40), "f"},
	} {
		findings := buildFolder(t, map[string]string{root: test.kustomization, "f": test.file}).Findings
		if len(findings) != 1 || !strings.HasPrefix(findings[0].Position(), "shop/"+test.want) ||
			!strings.Contains(findings[0].Message, "the limit of") && !strings.Contains(findings[0].Message, "an alias stands inside") {
			t.Errorf("%s: got %v, want one at %s", name, findings, test.want)
		}
	}
}

func TestBasesThatDoubleAreRefused(t *testing.T) {
	files := map[string]string{"kustomization.yaml": "resources: [./0]", "30/kustomization.yaml": "configMapGenerator: [{name: c}]"}
	for i := range 30 {
		files[fmt.Sprintf("%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../%d, ../%d]", i+1, i+1)
	}
	if findings := buildFolder(t, files).Findings; len(findings) != 1 || !strings.Contains(findings[0].Message, "the limit of 10000") {
		t.Errorf("got %v", findings)
	}
	// Nor may an error be handled once for each way that leads to it.
	files["30/kustomization.yaml"] = "resources: [absent]"
	if findings := buildFolder(t, files).Findings; len(findings) != 1 || findings[0].File != "shop/30/kustomization.yaml" {
		t.Errorf("got %v", findings)
	}
}

func TestWhatDoesNotGrowIsBuilt(t *testing.T) {
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {k: a/b}\nlist: [a]\n"
	for name, test := range map[string]struct{ kustomization, file string }{
		"aliases in a data file": {"configMapGenerator: [{name: d, files: [f]}]", aliasLevels(9)},
		"aliases in a string":    {"configMapGenerator: [{name: d, literals: ['k=" + aliasLevels(9) + "']}]", ""},
		"copies of an item":      {"patches: [{path: f, target: {name: c}}]", strings.Repeat("- {op: copy, from: /list/0, path: /list/-}\n", 40)},
		"parts of a string": {"replacements: [{path: f}]",
			strings.Repeat("- {source: {name: c, fieldPath: data.k, options: {delimiter: /}}, targets: [{select: {name: c}, fieldPaths: [data.k], options: {delimiter: /, index: 1}}]}\n", 40)},
	} {
		if result := buildFolder(t, map[string]string{"kustomization.yaml": "resources: [c]\n" + test.kustomization, "c": object, "f": test.file}); len(result.Objects) == 0 {
			t.Errorf("%s: got %v", name, result.Findings)
		}
	}
}
