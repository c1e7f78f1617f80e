package overlay

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// thing returns the YAML of an object of a made-up kind.
func thing(metadata, rest string) string {
	return "{apiVersion: example.com/v1, kind: Thing, metadata: {" + metadata + "}, " + rest + "}"
}

func rendered(t *testing.T, texts []string) (objects []manifest.Object) {
	documents, err := manifest.ParseStream([]byte("---\n" + strings.Join(texts, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range documents {
		objects = append(objects, manifest.Object{Document: document, File: "chart/templates/all.yaml"})
	}
	return objects
}

func overlaysOf(t *testing.T, texts []string) (overlays []application.Overlay) {
	for i, text := range texts {
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		overlays = append(overlays, application.Overlay{JSON: asJSON, DefaultNamespace: "home", File: "sluice.hcl", Line: i + 1})
	}
	return overlays
}

func stream(t *testing.T, objects []manifest.Object) string {
	var text strings.Builder
	if err := manifest.Write(&text, objects); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestApply(t *testing.T) {
	const a, aHome, aEast, aWest = "name: a", "name: a, namespace: home", "name: a, namespace: east", "name: a, namespace: west"
	for name, c := range map[string]struct{ objects, overlays, want []string }{
		"maps merge, and lists and scalars replace": {
			[]string{thing(a, "spec: {keep: 1, deep: {keep: 1, set: 1}, list: [{p: 1}, {q: 2}], was: {a: map}, now: text}")},
			[]string{thing(a, "spec: {deep: {set: 2}, list: [{r: 3}], was: text, now: {a: map}}")},
			[]string{thing(a, "spec: {keep: 1, deep: {keep: 1, set: 2}, list: [{r: 3}], was: text, now: {a: map}}")},
		},
		"null removes a key, but stays in a list and where it was rendered": {
			[]string{thing(a, "spec: {gone: {x: 1}, own: null}")},
			[]string{thing(a, "spec: {gone: null, never: null, new: {never: null}, list: [null]}"), thing("name: b", "spec: null")},
			[]string{thing(a, "spec: {own: null, new: {}, list: [null]}"), thing("name: b", "")},
		},
		"numbers keep their digits": {
			[]string{thing(a, "spec: {big: 9007199254740993, float: 1.0}")},
			[]string{thing(a, `spec: {list: [9007199254740995, 18446744073709551615, 1000000, 0.1, "1.10"]}`)},
			[]string{thing(a, `spec: {big: 9007199254740993, float: 1.0, list: [9007199254740995, 18446744073709551615, 1000000, 0.1, "1.10"]}`)},
		},
		"a later overlay merges over an earlier one": {
			nil, []string{thing(a, "p: 1, q: 1"), thing(a, "q: 2")}, []string{thing(a, "p: 1, q: 2")},
		},
		"a namespace chooses between objects of the same name": {
			[]string{thing(aEast, ""), thing(aWest, "")}, []string{thing(aWest, "p: 1")}, []string{thing(aEast, ""), thing(aWest, "p: 1")},
		},
		"another namespace makes another object": {
			[]string{thing(a, ""), thing(aEast, "")}, []string{thing(aWest, "p: 1")}, []string{thing(a, ""), thing(aEast, ""), thing(aWest, "p: 1")},
		},
		"a rendered object without a namespace is in the Application's": {
			[]string{thing(a, "p: 1")}, []string{thing(aHome, "q: 1")}, []string{thing(aHome, "p: 1, q: 1")},
		},
		"an overlay without a namespace prefers the Application's": {
			[]string{thing(aEast, ""), thing(aHome, "")}, []string{thing(a, "p: 1")}, []string{thing(aEast, ""), thing(aHome, "p: 1")},
		},
		"an overlay without a namespace matches the only object of that name": {
			[]string{thing(aEast, "")}, []string{thing(a, "p: 1")}, []string{thing(aEast, "p: 1")},
		},
		"an object that was rendered twice is changed twice": {
			[]string{thing(a, "p: 1"), thing(a, "p: 2")}, []string{thing(a, "q: 1")}, []string{thing(a, "p: 1, q: 1"), thing(a, "p: 2, q: 1")},
		},
		"another group makes another object": {
			[]string{"{apiVersion: v1, kind: Thing, metadata: {name: a}}"}, []string{thing(a, "")},
			[]string{"{apiVersion: v1, kind: Thing, metadata: {name: a}}", thing(a, "")},
		},
		"objects without names are never merged": {
			[]string{thing("generateName: a-", "p: 1")}, []string{thing("generateName: a-", "p: 2")},
			[]string{thing("generateName: a-", "p: 1"), thing("generateName: a-", "p: 2")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			objects := rendered(t, c.objects)
			before := slices.Clone(objects)
			got, err := Apply(objects, overlaysOf(t, c.overlays))
			if err != nil {
				t.Fatal(err)
			}
			if got, want := stream(t, got), stream(t, rendered(t, c.want)); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			if !slices.Equal(objects, before) {
				t.Error("the rendered objects, which are shared, were changed")
			}
		})
	}
}

func TestInvalidOverlays(t *testing.T) {
	objects := rendered(t, []string{thing("name: a, namespace: east", ""), thing("name: a, namespace: west", ""), thing("name: b", "")})
	for text, want := range map[string]string{
		`{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}}`: "Thing/a is in several namespaces: east, west",
		`{"apiVersion": "example.com/v2", "kind": "Thing", "metadata": {"name": "b"}}`: "Thing/b is written as example.com/v2, but was rendered as example.com/v1",
		`{"apiVersion": "v1", "kind": "Thing", "size": 1e999}`:                         "a number is too large",
		`{"metadata": {"name": "b"}}`:                                                  "an object lacks apiVersion or kind",
		`[]`:                                                                           "an object is required",
	} {
		_, err := Apply(objects, []application.Overlay{{JSON: json.RawMessage(text), File: "sluice.hcl", Line: 7}})
		if f, _ := errors.AsType[finding.Finding](err); f.Message != want || f.Position() != "sluice.hcl:7" {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestSameNameTwiceInOneList(t *testing.T) {
	east, bare := thing("name: a, namespace: east", "p: 1"), thing("name: a", "q: 1")
	for _, c := range []struct {
		overlays []string
		lists    [2]int
		want     []string
	}{
		{[]string{east, bare}, [2]int{1, 1}, []string{east, bare}},
		{[]string{bare, east}, [2]int{1, 1}, []string{bare, east}},
		{[]string{east, east}, [2]int{1, 1}, []string{east}},
		{[]string{east, bare}, [2]int{1, 2}, []string{thing("name: a, namespace: east", "p: 1, q: 1")}},
	} {
		overlays := overlaysOf(t, c.overlays)
		overlays[0].List, overlays[1].List = c.lists[0], c.lists[1]
		got, err := Apply(nil, overlays)
		if got, want := stream(t, got), stream(t, rendered(t, c.want)); err != nil || got != want {
			t.Errorf("%v in lists %v: got %v\n%s\nwant\n%s", c.overlays, c.lists, err, got, want)
		}
	}
}

func TestLocateFinding(t *testing.T) {
	overlays := overlaysOf(t, []string{
		thing("name: a", "spec: {first: 1, both: 1, twice: 1}"), thing("name: a", "spec: {both: 2}"),
		thing("name: b", "spec: {first: 1}"), thing("name: b", "spec: {second: 1}"),
	})
	objects, err := Apply(rendered(t, []string{thing("name: a", "twice: 1, spec: {own: 1}"), thing("name: c", "first: 1")}), overlays)
	if err != nil {
		t.Fatal(err)
	}
	const template = "chart/templates/all.yaml"
	for _, c := range []struct{ name, key, position, remedy string }{
		{"a", "first", "sluice.hcl:1", ""},
		{"a", "both", "sluice.hcl:2", ""},
		{"a", "own", template, ""},
		{"a", "twice", template, "The object is patched at sluice.hcl:1."},
		{"a", "", template, "The object is patched at sluice.hcl:2."},
		{"b", "second", "sluice.hcl:4", ""},
		{"b", "", "sluice.hcl:3", "The object is patched at sluice.hcl:4."},
		{"c", "first", template, ""},
	} {
		object := objects[slices.IndexFunc(objects, func(o manifest.Object) bool { return o.Name == c.name })]
		f, moved := LocateFinding(finding.Finding{File: object.File}, overlays, object, c.key)
		if f.Position() != c.position || f.Remedy != c.remedy || moved != (c.position != template) {
			t.Errorf("%v: got %s, %q, %v", c, f.Position(), f.Remedy, moved)
		}
	}
}
