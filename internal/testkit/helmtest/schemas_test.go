package helmtest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// TestFetchSchemas always names its own catalog or a chart, so that the public catalog is never asked.
func TestFetchSchemas(t *testing.T) {
	t.Parallel()
	s, served := newScratch(t), newScratch(t)
	server := httptest.NewServer(http.FileServer(http.Dir(served.Dir)))
	defer server.Close()
	fetch := []string{"schemas", "fetch", "--catalog", server.URL}
	const widget = `{"type": "object", "properties": {"size": {"type": "integer", "maximum": 5}}}`
	served.Write("example.com/widget_v1.json", widget)
	served.Write("gadgets/Chart.yaml", "{apiVersion: v2, name: gadgets, version: 1.2.0}")
	served.Write("gadgets/templates/crd.yaml", `{{ if .Values.crds }}
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: `+widget+` } }] } }
{{ end }}`)
	served.Exec(realHelm(t), "package", "gadgets")
	served.Exec(realHelm(t), "repo", "index", ".")

	objects := func(size string, kinds ...string) {
		var text string
		for _, kind := range kinds {
			text += "---\napiVersion: example.com/v1\nkind: " + kind + "\nmetadata: {name: a}\nsize: " + size + "\n"
		}
		s.Write("app/objects.yaml", text)
	}
	s.Write("sluice.hcl", `variable "repo_url" { default = "https://git.example.invalid/own.git" }`)
	s.Write("apps.yaml", applicationWith("app", "repoURL: 'https://git.example.invalid/own.git', path: app"))
	objects("7", "Widget", "Gadget")
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	s.expectSays("Run `sluice schemas fetch`", true, "check")

	s.expectSays("missing  example.com/v1/Gadget", true, fetch...)
	s.expectSays("Widget size", false, "check", "--offline")
	fromChart := []string{"schemas", "fetch", "--chart", "gadgets", "--repo", server.URL}
	s.expectSays("renders no CustomResourceDefinition", false, fromChart...)
	s.expectSays("add      schema of example.com/v1/Gadget from chart gadgets 1.2.0", true, append(fromChart, "--set", "crds=true")...)
	s.expectSays("Gadget size", false, "check", "--offline")
	objects("3", "Widget", "Gadget")
	s.expectSays("2 objects checked", true, "check", "--offline")
	s.expectSays("up to date, with 2 items", true, "vendor", "--update")

	// A damaged copy is never used, even after a check has passed. Only the content that the lock has restores it.
	s.Check(os.WriteFile(s.only(".sluice-vendor/*widget*"), []byte("{}"), 0o644))
	s.expectSays("vendor-digest", false, "check")
	s.expectSays("vendor-digest", false, "vendor", "--check")
	served.Write("example.com/widget_v1.json", strings.Replace(widget, "5", "9", 1))
	s.expectSays("has been replaced at its source", false, fetch...)
	s.expectSays("update   schema of example.com/v1/Widget", true, append(fetch, "--update")...)

	served.Write("example.com/thing_v1.json", `{"message": "Not Found"}`)
	objects("3", "Thing", "Gadget")
	s.expectSays("is not the JSON schema of an object", false, fetch...)
	if lock := s.Read("sluice.lock"); strings.Contains(lock, "Widget") || strings.Contains(lock, "Thing") || !strings.Contains(lock, "Gadget") {
		t.Errorf("want only the Gadget's schema, got:\n%s", lock)
	}
}
