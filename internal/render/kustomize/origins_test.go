package kustomize

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestObjectsNameTheirFiles(t *testing.T) {
	account := func(name string) string {
		return "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: " + name + "}\n"
	}
	rename := func(from, to string) string {
		return "{target: {name: " + from + "}, patch: '- {op: replace, path: /metadata/name, value: " + to + "}'}"
	}
	const root = "kustomization.yaml"
	for name, test := range map[string]struct {
		files map[string]string
		// want has each object's name, File and ChangedBy, after the root kustomization.
		want string
	}{
		"names within names": {map[string]string{root: "namePrefix: p-\nresources: [a/f, b/f]", "b/f": account("web-admin")}, "p-web a/f; p-web-admin b/f"},
		"the same name":      {map[string]string{}, "a-web a/f a/" + root + "; b-web b/f b/" + root},
		"renamed":            {map[string]string{root: "resources: [a/f, b/f]\npatchesJson6902: [" + rename("web", "x") + ", " + rename("db", "z") + "]", "b/f": account("db")}, "x a/f; z b/f"},
		"a list":             {map[string]string{root: "resources: [a/f, b/f]", "b/f": "kind: List\nitems: [{apiVersion: v1, kind: Pod, metadata: {name: p}}]"}, "web a/f; p b/f"},
		"generators": {
			map[string]string{
				"a/" + root: "namePrefix: a-\nconfigMapGenerator: [{name: c}]", "b/" + root: "namePrefix: b-\nconfigMapGenerator: [{name: c}]",
				root: "resources: [b, a]\nconfigMapGenerator: [{name: a-c, behavior: merge, literals: [k=v]}]",
			},
			"a-c-bdg947hgcc a/" + root + " a/" + root + "; b-c-6ct58987ht b/" + root + " b/" + root,
		},
		"patches, last first": {
			map[string]string{root: "resources: [a]\npatches: [{path: one}, {path: other, target: {kind: Pod}}, {path: two}]", "one": account("web"), "two": account("a-web"), "other": account("web")},
			"a-web a/f two one a/" + root,
		},
		"a copy of the annotations": {
			map[string]string{root: "resources: [a, b]\npatches: [{target: {name: web}, patch: '- {op: copy, from: /metadata/annotations, path: /copy}'}]"},
			"a-web a/f a/" + root + "; b-web b/f b/" + root,
		},
	} {
		files := map[string]string{
			root: "resources: [b, a]", "a/" + root: "resources: [f]\nnamePrefix: a-", "b/" + root: "resources: [f]\nnamePrefix: b-", "a/f": account("web"), "b/f": account("web"),
		}
		maps.Copy(files, test.files)
		result := buildFolder(t, files)
		var got []string
		for _, object := range result.Objects {
			got = append(got, strings.Join(append([]string{object.Name, object.File}, object.ChangedBy.Paths()[1:]...), " "))
			if strings.Contains(string(object.YAML), "sluice") {
				t.Errorf("%s: a tag is left in %s", name, object.YAML)
			}
		}
		if got := strings.ReplaceAll(strings.Join(got, "; "), "shop/", ""); got != test.want {
			t.Errorf("%s: got %s, want %s", name, fmt.Sprint(got, result.Findings), test.want)
		}
	}
}
