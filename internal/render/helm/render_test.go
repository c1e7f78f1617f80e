package helm

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// requestFor packs a chart and returns a Request with each of layers as a values file.
func requestFor(t *testing.T, e Engine, chartFiles map[string]string, layers ...string) (Request, worker.Files) {
	t.Helper()
	chart := pack(t, e, chartFiles)
	request, files := Request{Chart: chart.ID, ReleaseName: "a", KubeVersion: "1.34.0"}, worker.Files{chart.ID: chart.Data}
	for i, text := range layers {
		name := fmt.Sprintf("layer%d.yaml", i)
		request.Layers, files[name] = append(request.Layers, Layer{Path: name, ID: name}), []byte(text)
	}
	return request, files
}

func render(t *testing.T, request Request, files worker.Files) Result {
	t.Helper()
	result, err := NewRenderer().Render(t.Context(), request, files)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPackageIDDependsOnTheEngine(t *testing.T) {
	if pack(t, Helm3, nil).ID == pack(t, Helm4, nil).ID {
		t.Error("one engine's result would be reused for the other")
	}
}

func TestErrorsAreTheSameWithEitherEngine(t *testing.T) {
	for template, want := range map[string]string{
		"\n{{ .Values.a.b.c }}":            "chart/templates/a.yaml:2 at <.Values.a.b.c>: nil pointer evaluating interface {}.b",
		`{{ include "inner" . }}`:          "chart/templates/_h.tpl:2 at <.Values.x.y>: nil pointer evaluating interface {}.y",
		`{{ required "give x" .Values.x}}`: "chart/templates/a.yaml:1 give x",
		`{{ tpl .Values.password . }}`:     "chart/templates/a.yaml:1 at <tpl .Values.password .>: error calling tpl: template: gotpl:1:",
		`{{ include "loop" . }}`:           "chart/templates/_h.tpl:3 a template includes itself in an endless loop",
		`{{ range .Values.word }}{{end}}`:  "chart/templates/a.yaml:1 at <.Values.word>: range can't iterate over a value that is not a list or map",
		`{{ nothing }}`:                    `chart/templates/a.yaml:1 function "nothing" not defined`,
		`{{ template "absent" }}`:          `chart/templates/a.yaml:1 at <{{template "absent"}}>: template "absent" not defined`,
	} {
		for _, e := range []Engine{Helm3, Helm4} {
			request, files := requestFor(t, e, map[string]string{
				"templates/a.yaml": template,
				"templates/_h.tpl": "{{ define \"inner\" }}\n{{ .Values.x.y }}{{ end }}\n{{ define \"loop\" }}{{ include \"loop\" . }}{{ end }}",
			}, `{password: "hunter2 {{ .Values.x.y }}", word: hunter2}`)
			f := render(t, request, files).Findings[0]
			if got := fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Message); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
				t.Errorf("Helm %d, %s:\n got %s\nwant %s", e, template, got, want)
			}
		}
	}
}

func TestHelm4ReadsEveryDocumentOfAValuesFile(t *testing.T) {
	schema := map[string]string{"values.schema.json": `{"properties": {"size": {"type": "integer"}}}`}
	for layer, want := range map[string]string{
		"size: 1\r\n--- # more\r\n\r\nsize: large": "values-schema layer0.yaml:4",
		"size: 1\n---\na: b\n c: d":                "yaml-syntax layer0.yaml:4",
		"size: 1\n--- {size: 2}":                   "yaml-syntax layer0.yaml:2",
	} {
		request, files := requestFor(t, Helm4, schema, layer)
		if f := render(t, request, files).Findings[0]; fmt.Sprintf("%s %s:%d", f.Rule, f.File, f.Line) != want {
			t.Errorf("%q: got %+v, want %s", layer, f, want)
		}
	}
}

func TestMergedValuesAreWhatTemplatesSee(t *testing.T) {
	withEachEngine(t, func(t *testing.T, e Engine) {
		request, files := requestFor(t, e, map[string]string{
			"requirements.yaml":        "dependencies: [{name: child, alias: sub, version: 1.0.0}, {name: child, alias: unused, version: 1.0.0, condition: unused.enabled}]",
			"values.yaml":              "nul: null\nsub: {r: {cpu: null}}\nunused: {enabled: false}\nglobal: {g: 1}",
			"templates/a.yaml":         "{apiVersion: v1, kind: Dump, values: {{ toJson .Values }} }",
			"charts/child/Chart.yaml":  "{apiVersion: v2, name: child, version: 1.0.0}",
			"charts/child/values.yaml": "r: {cpu: 1, mem: 2, disk: 3}",
		}, "sub: {r: {mem: null}}")
		request.Parameters = []Parameter{{Name: "sub.r.gpu", Value: "4"}}
		merged, err := NewRenderer().MergedValues(request, files)
		if err != nil {
			t.Fatal(err)
		}
		var seen struct{ Values any }
		if err := json.Unmarshal(render(t, request, files).Objects[0].JSON, &seen); err != nil {
			t.Fatal(err)
		}
		if got, want := asJSON(t, merged.Values), asJSON(t, seen.Values); got != want {
			t.Errorf("got %s, and the template sees %s", got, want)
		}
		got := fmt.Sprint(asJSON(t, merged.Layers[0].Values), asJSON(t, merged.Parameters.Values))
		for _, d := range merged.Defaults {
			got += fmt.Sprint(" ", d.Key, d.Path)
		}
		if want := `{"sub":{"r":{"mem":null}}}{"sub":{"r":{"gpu":4}}} [sub]chart/charts/child/values.yaml []chart/values.yaml`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestParametersFollowArgoCD(t *testing.T) {
	request, files := requestFor(t, Helm3, nil, "list: [{a: 1}, {a: 2}]\ninline: file")
	request.Values, files["id"] = []byte(`{"inline": "inline", "set": "inline"}`), []byte("a,b\n")
	request.FileParameters = []FileParameter{{Name: "file", Path: "a,b.txt", ID: "id"}}
	request.Parameters = []Parameter{
		{"file", "string", true}, {"forced", "1", true}, {"forced", "2", false}, {"set", "first", false}, {"set", "1000000", false},
		{"commas", `a,b\,c`, false}, {"braces", "{x,y}", false}, {"list[1].a", "null", false}, {`dotted\.key`, "true", false},
	}
	r := NewRenderer()
	j, _ := r.prepare(request, files)
	values, err := j.userValues()
	const want = `{"braces":["x","y"],"commas":"a,b,c","dotted.key":true,"file":"a,b\n","forced":"1","inline":"inline","list":[{"a":1},{"a":null}],"set":1000000}`
	if got := asJSON(t, values); err != nil || got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	if shared := asJSON(t, j.layers[0].values); shared != `{"inline":"file","list":[{"a":1},{"a":2}]}` {
		t.Errorf("a layer that other Applications share became %s", shared)
	}

	request.Parameters = []Parameter{{Name: "list.a", Value: "hunter2"}}
	if f := render(t, request, files).Findings[0]; f.Rule != "helm-parameter" || !strings.Contains(f.Message, `"list.a"`) || strings.Contains(f.Message, "hunter2") {
		t.Errorf("got %+v", f)
	}
}

func TestATestIsKeptIfArgoCDAppliesIt(t *testing.T) {
	for annotations, objects := range map[string]int{
		`helm.sh/hook: test`:                                                 0,
		`helm.sh/hook: "Test-Success, pre-rollback"`:                         0,
		`helm.sh/hook: "test,Post-Install"`:                                  0,
		`helm.sh/hook: "test, post-install"`:                                 1,
		`helm.sh/hook: test, argocd.argoproj.io/hook: PostSync`:              1,
		`helm.sh/hook: test, argocd.argoproj.io/hook: "Skip,SyncFail"`:       1,
		`helm.sh/hook: test, argocd.argoproj.io/hook: PostDelete`:            1,
		`helm.sh/hook: test, argocd.argoproj.io/hook: postsync`:              0,
		`helm.sh/hook: "test,pre-upgrade", argocd.argoproj.io/hook: Unknown`: 1,
		`helm.sh/hook: "test,pre-upgrade", argocd.argoproj.io/hook: Skip`:    0,
		`helm.sh/hook: "test,pre-delete", argocd.argoproj.io/hook: Skip`:     1,
	} {
		request, files := requestFor(t, Helm3, map[string]string{"templates/a.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {" + annotations + "}}}"})
		skipping := render(t, request, files)
		request.WantsTests = true
		if got := render(t, request, files); len(got.Objects) != objects || len(got.Findings)+len(skipping.Objects) > 0 {
			t.Errorf("%s: got %+v, and with skipTests %+v", annotations, got, skipping)
		}
	}
}

func TestANullThatOverridesNoDefaultStays(t *testing.T) {
	request, files := requestFor(t, Helm3, map[string]string{
		"values.yaml":      "nested: {kept: 1, removed: 2}",
		"templates/a.yaml": "{apiVersion: v1, kind: A, values: {{ toJson .Values.nested }} }",
	})
	request.Values = []byte("nested: {removed: null, added: null}")
	if got := render(t, request, files); len(got.Objects) != 1 || !strings.Contains(string(got.Objects[0].JSON), `{"added":null,"kept":1}`) {
		t.Errorf("got %+v", got)
	}
}

// Helm prints a List before a Thing, so Argo CD keeps the Thing that stands alone.
func TestADuplicateInAListIsOrderedAsHelmPrintsIt(t *testing.T) {
	request, files := requestFor(t, Helm3, map[string]string{"templates/a.yaml": "{apiVersion: v1, kind: Thing, metadata: {name: a}, from: alone}\n---\n" +
		"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Thing, metadata: {name: a}, from: list}]}"})
	if got := render(t, request, files); len(got.Objects) != 2 || !strings.Contains(string(got.Objects[1].JSON), "alone") {
		t.Errorf("got %+v", got)
	}
}
