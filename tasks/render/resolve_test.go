package render

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func TestChooseSourceType(t *testing.T) {
	all := files{
		"x/Chart.yaml": chartYAML, "x/templates/t.yaml": configMap("helm"),
		"x/kustomization.yaml": "resources: [k/k.yaml]", "x/k/k.yaml": configMap("kustomize"),
		"x/plain.yaml": configMap("directory"),
	}
	expect(t, all, []testCase{
		{name: "Kustomize beats a chart", sources: "path: x", names: "kustomize"},
		{name: "settings decide", sources: "path: x, helm: {releaseName: r}", names: "helm"},
		{name: "include decides", sources: "path: x, directory: {include: plain.yaml}", names: "directory"},
		{name: "empty settings don't decide", sources: "path: x, helm: {}, directory: {recurse: false}", names: "kustomize"},
		{name: "only the folder's own files count", sources: "path: x/k", names: "kustomize"},
		{name: "two types", sources: "path: x, helm: {releaseName: r}, directory: {recurse: true}", fails: "source-invalid app.yaml: a source can be of only one type"},
		{name: "no folder", sources: "path: gone", fails: "path-missing"},
		{name: "a file", sources: "path: x/plain.yaml", fails: "path-missing"},
		{name: "no chart", sources: "path: x/k, helm: {releaseName: r}", fails: "chart-invalid"},
		{name: "no kustomization", sources: "path: x/k, kustomize: {namePrefix: p}", fails: "kustomize-error"},
	})
}

func TestOverrideFiles(t *testing.T) {
	const shared, own = "web/.argocd-source.yaml", "web/.argocd-source-app.yaml"
	const source = "path: web, helm: {valueFiles: [a.yaml], parameters: [{name: p, value: x}]}"
	expect(t, valuesChart(), []testCase{
		{name: "lists are replaced", sources: source, extraFiles: files{shared: "helm: {parameters: [{name: q, value: z}]}"}, has: `{"k":"a","q":"z"}`},
		{name: "the Application's own file is applied last", sources: source, extraFiles: files{shared: "helm: {valueFiles: [b.yaml]}", own: "helm: {valueFiles: [/shared/c.yaml]}"}, has: `{"k":"c","p":"x"}`},
		{name: "another Application's file is ignored", sources: source, extraFiles: files{"web/.argocd-source-other.yaml": "helm: {valueFiles: [b.yaml]}"}, has: `{"k":"a","p":"x"}`},
		{name: "the path can't be overridden", sources: source, extraFiles: files{shared: "path: shared\nrepoURL: elsewhere"}, names: "web"},
		{name: "the type changes", sources: "path: web", extraFiles: files{shared: "directory: {include: d.yaml}", "web/d.yaml": configMap("d")}, names: "d"},
		{name: "only comments", sources: source, extraFiles: files{shared: "# nothing\n"}, fails: "source-invalid " + shared},
		{name: "an empty map", sources: source, extraFiles: files{shared: "{}"}, has: `{"k":"a","p":"x"}`},
		{name: "from Windows", sources: source, extraFiles: files{shared: "\ufeffhelm:\r\n  valueFiles:\r\n  - b.yaml\r\n"}, has: `{"k":"b","p":"x"}`},
		{name: "mistyped", sources: source, extraFiles: files{shared: "helm: {valueFiles: b.yaml}"}, fails: "source-invalid " + shared},
		{name: "malformed", sources: source, extraFiles: files{shared: "helm: [\n"}, fails: "yaml-syntax " + shared},
	})
}

func TestNoSourceLeavesItsRepository(t *testing.T) {
	const out, unreadable = "-> ../../outside", "source-unreadable"
	kustomize := func(text string) files { return files{"k/kustomization.yaml": text, "k/link": out} }
	jsonnet := func(text string) files { return files{"j/main.jsonnet": text, "j/link": out} }
	const anywhere = "--load-restrictor LoadRestrictionsNone --enable-helm"
	expect(t, valuesChart(), []testCase{
		{name: "path", sources: "path: ../x", fails: "source-invalid"},
		{name: "absolute path", sources: "path: /web", fails: "source-invalid"},
		{name: "linked path", sources: "path: d/link", extraFiles: files{"d/link": out}, fails: unreadable},
		{name: "values", sources: "path: web, helm: {valueFiles: [../../v.yaml], ignoreMissingValueFiles: true}", fails: "source-invalid"},
		{name: "linked values", sources: "path: web, helm: {valueFiles: [/d/link], ignoreMissingValueFiles: true}", extraFiles: files{"d/link": out}, fails: unreadable},
		{name: "globbed link", sources: "path: web, helm: {valueFiles: ['/d/*']}", extraFiles: files{"d/link": out}, fails: unreadable},
		{name: "values by scheme", sources: "path: web, helm: {valueFiles: ['file:///v.yaml']}", fails: "source-invalid"},
		{name: "values of a ref", sources: "[{path: web, helm: {valueFiles: [$v/../v.yaml]}}, {ref: v}]", fails: "source-invalid"},
		{name: "file parameter", sources: "path: web, helm: {fileParameters: [{name: k, path: ../../x}]}", fails: "source-invalid"},
		{name: "chart file", sources: "path: web", extraFiles: files{"web/link": "-> /outside"}, fails: unreadable},
		{name: "manifest", sources: "path: d", extraFiles: files{"d/link.yaml": out}, fails: unreadable},
		{name: "submodule", sources: "path: d, directory: {recurse: true}", extraFiles: files{"d/sub": sourcetest.Submodule}, fails: unreadable},
		{name: "resource", options: anywhere, sources: "path: k", extraFiles: kustomize("resources: [../../x]"), fails: "kustomize-error k/kustomization.yaml:1: ../../x leads outside"},
		{name: "linked resource", options: anywhere, sources: "path: k", extraFiles: kustomize("resources: [link]"), fails: unreadable},
		{name: "generator's file", options: anywhere, sources: "path: k", extraFiles: kustomize("configMapGenerator: [{name: c, files: [/outside]}]"), fails: "kustomize-error"},
		{name: "plugin's file", options: anywhere, sources: "path: k", extraFiles: kustomize("generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: c}, files: [/outside]}']"), fails: "kustomize-error"},
		{name: "chartHome", options: anywhere, sources: "path: k", extraFiles: kustomize("helmGlobals: {chartHome: ../..}\nhelmCharts: [{name: x}]"), fails: "kustomize-error"},
		{name: "component", sources: "path: k, kustomize: {components: [../../x]}", extraFiles: kustomize("resources: []"), fails: "kustomize-error"},
		{name: "import", sources: "path: j", extraFiles: jsonnet("importstr '../../x'"), fails: `jsonnet-error j/main.jsonnet:1: the import "../../x" leads outside`},
		{name: "absolute import", sources: "path: j", extraFiles: jsonnet("importstr '/outside'"), fails: `jsonnet-error j/main.jsonnet:1: the import "/outside" leads outside`},
		{name: "linked import", sources: "path: j", extraFiles: jsonnet("importstr 'link'"), fails: "jsonnet-error j/main.jsonnet:1: j/link leads outside"},
		{name: "library", sources: "path: j, directory: {jsonnet: {libs: [..]}}", extraFiles: jsonnet("[]"), fails: "source-invalid"},
	})
}
