package validate

import (
	"cmp"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/task"
)

const badService = `{apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {ports: [{name: a, port: 90}, {name: b, port: 80800}]}}`

const services = `apiVersion: v1
kind: Service
metadata: {name: web}
spec: {ports: [{name: b, port: 80800}]}
--- # The second.
apiVersion: v1
kind: Service
metadata: {name: admin}
spec:
  ports:
    - name: a
      port: 90
    - name: b
      port: 80800
`

const serviceTemplate = `{{- if .Values.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  ports:
    - name: a
      port: 90
    - name: b
      port: {{ .Values.admin.listen }}
{{- end }}
`

func TestFindingsHaveValueAndPosition(t *testing.T) {
	const template = "chart/templates/s.yaml"
	valueFiles := &application.Helm{ValueFiles: []string{"../a.yaml", "$values/b.yaml"}}
	configMap := func(labels string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {" + labels + "}}}"
	}
	for name, test := range map[string]struct {
		// The object is in x.yaml, or in the template if helm is set.
		object string
		files  repository
		helm   *application.Helm
		edit   func(*task.Result)
		want   string
	}{
		"second document": {files: repository{"x.yaml": services}, want: "x.yaml:14 80800"},
		"BOM and CRLF":    {files: repository{"x.yaml": "\ufeff" + strings.ReplaceAll(services, "\n", "\r\n")}, want: "x.yaml:14 80800"},
		"JSON List": {files: repository{"x.yaml": "{\"kind\": \"List\", \"items\": [\n\t{\"kind\": \"Service\", \"metadata\": {\"name\": \"admin\"},\n" +
			"\t\"spec\": {\"ports\": [{\"port\": 90},\n\t{\"port\": 80800}]}}]}"}, want: "x.yaml:4 80800"},
		"anchor":             {files: repository{"x.yaml": "x: &b\n  port: 0x13BA0\nkind: Service\nmetadata: {name: admin}\nspec: {ports: [{name: a}, {<<: *b, name: b}]}"}, want: "x.yaml:2 80800"},
		"moved and renamed":  {files: repository{"x.yaml": "kind: Service\nmetadata: {name: adm}\nspec:\n  ports:\n  - name: b\n    port: 80800\n  - {name: a, port: 80800}"}, want: "x.yaml:6 80800"},
		"no such file":       {want: "x.yaml 80800"},
		"missing field":      {object: "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {}}", files: repository{"x.yaml": "kind: Service\nmetadata: {name: s}\nspec: {}"}, want: "x.yaml:3 "},
		"key with dots":      {object: configMap("a.b/c: x y"), files: repository{"x.yaml": "kind: ConfigMap\nmetadata:\n  name: c\n  labels:\n    a.b/c: x y"}, want: `x.yaml:5 "x y"`},
		"secret key":         {object: configMap("password: x y"), want: "x.yaml "},
		"token":              {object: configMap("a: x ghp_" + "u8Kq2ZrT5mWv9XcB1nLd7HsY4gJp0FaE6oRi"), want: "x.yaml "},
		"Secret":             {object: "{apiVersion: v1, kind: Secret, metadata: {name: s}, immutable: hunter2}", want: "x.yaml "},
		"maybe decrypted":    {edit: func(r *task.Result) { r.Decryption = &task.Decryption{} }, want: "x.yaml "},
		"maybe looked up":    {edit: func(r *task.Result) { r.InputDigest = "" }, want: "x.yaml "},
		"committed in clear": {files: repository{"x.yaml": services}, edit: func(r *task.Result) { r.InputDigest = "" }, want: "x.yaml:14 80800"},
		"literal in a template": {helm: valueFiles, files: repository{template: strings.Replace(serviceTemplate, "{{ .Values.admin.listen }}", "80800", 1), "a.yaml": "port: 80800"},
			want: template + ":11 80800"},
		"chart's default": {helm: valueFiles, files: repository{template: serviceTemplate, "chart/values.yaml": "other: {listen: 80800}\nadmin:\n  listen: 80800"},
			want: "chart/values.yaml:3 80800"},
		"last values file": {helm: valueFiles, files: repository{template: serviceTemplate, "a.yaml": "admin: {listen: 80800}", "b.yaml": "admin:\n  listen: 80800"},
			want: "b.yaml:2 80800"},
		"replaced by a parameter": {helm: &application.Helm{Parameters: []application.HelmParameter{{Name: "admin.listen", Value: "80800"}}},
			files: repository{template: serviceTemplate, "chart/values.yaml": "admin: {listen: 80800}"}, want: template + ":11 80800"},
		"inline values": {helm: &application.Helm{Values: "admin:\n  listen: 80800"}, files: repository{template: serviceTemplate,
			"app.yaml": "kind: Application\nmetadata: {name: x}\nspec:\n  source:\n    helm:\n      values: |\n        admin:\n          listen: 80800"}, want: "app.yaml:8 80800"},
		"packaged template":  {helm: valueFiles, files: repository{"a.yaml": "ports:\n- port: 90\n- port: 80800"}, want: "a.yaml:3 80800"},
		"two values may fit": {helm: valueFiles, files: repository{"a.yaml": "a: {port: 80800}\nb: {port: 80800}"}, want: template + " 80800"},
		"secret in values":   {helm: valueFiles, files: repository{template: serviceTemplate, "a.yaml": "password: 80800"}, want: "a.yaml:1 "},
		"under another name": {helm: valueFiles, files: repository{"a.yaml": "web:\n  exposed: 80800"}, want: "a.yaml:2 80800"},
	} {
		result := newResult(t, "a", "x", cmp.Or(test.object, badService))
		result.Tree, result.InputDigest, result.App.File = test.files.tree(), "digest", "app.yaml"
		if test.helm != nil {
			result.App.Sources, result.Objects[0].File = []application.Source{{Path: "chart", Helm: test.helm}}, template
		}
		if test.edit != nil {
			test.edit(&result)
		}
		found := (&fakeRun{results: []task.Result{result}}).run(t, newTask()).findings
		if len(found) == 0 {
			t.Fatalf("%s: no finding", name)
		}
		f := found[0]
		if got := f.Position() + " " + f.Value; got != test.want || cmp.Or(f.RenderedBy, f.File) != result.Objects[0].File {
			t.Errorf("%s: got %q, rendered by %q, want %q", name, got, f.RenderedBy, test.want)
		}
	}
}

func TestTheFirstPatchWithTheValueSetsAField(t *testing.T) {
	result := newResult(t, "a", "x", badService)
	result.Tree = repository{
		"base.yaml":          services,
		"other.yaml":         "kind: Service\nmetadata: {name: admin}\nspec: {ports: [{name: b, port: 81}, {name: c, port: 80800}]}",
		"merge.yaml":         "kind: Service\nmetadata: {name: any}\nspec:\n  ports:\n  - port: 80800",
		"json.yaml":          "- {op: remove, path: /status}\n- op: add\n  path: /spec/ports/-\n  value:\n    port: 80800",
		"kustomization.yaml": "patches:\n- path: other.yaml\n- patch: |\n    - op: replace\n      path: /spec/ports/1/port\n      value: 80800",
	}.tree()
	field, tracer := decodeObject(result.Objects[0]).field("spec.ports[1].port"), fieldTracer{result: result}
	for patch, want := range map[string]origin{
		"other.yaml": {"base.yaml", 14, true}, "merge.yaml": {"merge.yaml", 5, true}, "json.yaml": {"json.yaml", 5, true}, "kustomization.yaml": {"kustomization.yaml", 6, true},
	} {
		if got := tracer.inManifests(field, []string{patch, "base.yaml"}); got != want {
			t.Errorf("%s: got %v, want %v", patch, got, want)
		}
	}
}
