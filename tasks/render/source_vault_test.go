package render

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

func vaultFiles() files {
	return files{
		"chart/Chart.yaml":  "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/a.yaml":      "{a: a, b: a}",
		"chart/b.yaml":      "{b: b}",
		"chart/crds/a.yaml": configMap("crd"),
		"chart/templates/map.yaml": configMap("map") + "values: {{ toJson .Values }}\n" +
			`where: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.APIVersions.Has "cluster.example/v1" }}`,
		"plain/deep/map.yaml":        "# +argocd:skip-file-rendering\n" + configMap("deep") + "data: {a: '<path:kv/a#b>'}",
		"plain/map.jsonnet":          "error 'never read'",
		"overlay/kustomization.yaml": "{resources: [../base], namePrefix: my-}",
		"base/kustomization.yaml":    "resources: [map.yaml]",
		"base/map.yaml":              configMap("base") + "data: {a: '<path:kv/a#b>'}",
		"other/map.yaml":             configMap("other"),
	}
}

func helmForm(name, value string) string {
	return "path: chart, plugin: {name: argocd-vault-plugin-helm, env: [{name: " + name + ", value: '" + value + "'}]}"
}

func TestVaultPluginForms(t *testing.T) {
	const plain, unsupported = "path: plain, plugin: {name: argocd-vault-plugin", "vault-plugin "
	args := func(arguments string) string { return helmForm("HELM_ARGS", arguments) }
	expect(t, vaultFiles(), []testCase{
		{name: "plain", sources: plain + "}", names: "deep"},
		{name: "kustomize", sources: "path: overlay, plugin: {name: argocd-vault-plugin-kustomize}", names: "my-base"},
		{name: "helm", sources: args(""), names: "crd map", has: `"where":"app there false"`},
		{name: "values", sources: helmForm("HELM_VALUES", "{a: $ARGOCD_APP_NAME, b: $$b}"), names: "map", has: `{"a":"app","b":"$b"}`},
		{name: "lower case", sources: helmForm("helm_args", "-f b.yaml"), has: `{"b":"b"}`},
		{name: "files", sources: args("--values=b.yaml,a.yaml -fb.yaml"), has: `{"a":"a","b":"b"}`},
		{name: "sets", sources: args(`--set a={1,2},b=x\,y,c=$$c --set-string d=1 --set-file e=b.yaml --set f="q"`), has: `{"a":[1,2],"b":"x,y","c":"$c","d":"1","e":"{b: b}","f":"\"q\""}`},
		{name: "literal and JSON", sources: args(`--set-literal a={x,\y} --set-json b={"c":[1]}`), has: `{"a":"{x,\\y}","b":{"c":[1]}}`},
		{name: "flags", sources: args("-n here -a cluster.example/v1 --include-crds=false"), names: "map", has: "app here true"},
		{name: "unknown flag", sources: args("--post-renderer=x"), fails: unsupported + "HELM_ARGS has --post-renderer,"},
		{name: "quoted space", sources: args(`--set a="b c"`), fails: unsupported + "HELM_ARGS has a word"},
		{name: "glob", sources: args("-f *.yaml"), fails: unsupported + "HELM_ARGS names a file"},
		{name: "order of sets", sources: args("--set a.b=1 --set a=null"), fails: unsupported + "HELM_ARGS sets a after"},
		{name: "JSON over a file", sources: args(`-f a.yaml --set-json a={}`), fails: unsupported + "HELM_ARGS has a --set-json"},
		{name: "a site's own variable", sources: helmForm("RELEASE_NAME", "a"), fails: unsupported + "the plugin has the variable RELEASE_NAME"},
		{name: "parameters", sources: plain + ", parameters: [{name: a}]}", fails: unsupported + "the plugin has parameters"},
		{name: "plain on a chart", sources: "path: chart, plugin: {name: argocd-vault-plugin}", fails: unsupported + "the plugin argocd-vault-plugin has the plain form"},
		{name: "sops", sources: helmForm("AVP_TYPE", "sops"), fails: unsupported + "the plugin's sops backend"},
		{name: "credential", sources: helmForm("VAULT_TOKEN", "a"), fails: "vault-plugin-credential "},
		{name: "password in a URL", sources: helmForm("VAULT_ADDR", "https://a:b@vault.example.invalid"), fails: "vault-plugin-credential "},
		{name: "placeholder in a setting", sources: helmForm("VAULT_TOKEN", "<path:a#b>"), fails: "vault-placeholder "},

		{name: "unnamed plain", sources: "path: plain, plugin: {}", names: "deep"},
		{name: "unnamed kustomize", sources: "path: overlay, plugin: {}", names: "my-base"},
		{name: "unnamed with a setting", sources: "path: chart, plugin: {env: [{name: AVP_TYPE, value: vault}]}", names: "crd map"},
		{name: "unnamed chart without placeholders", sources: "path: chart, plugin: {}", fails: "plugin-missing "},
		{name: "unnamed folder without placeholders", sources: "path: other, plugin: {}", fails: "plugin-missing "},

		{name: "beside another source", sources: "[{" + plain + "}}, {path: other}]", names: "deep other"},
		{name: "another source's placeholder", sources: "[{" + plain + "}}, {path: base}]", fails: "vault-placeholder base"},
		{name: "another source's route", sources: "[{" + plain + "}}, {path: other}]", fails: "vault-placeholder other/map.yaml",
			extraFiles: files{"other/map.yaml": configMap("other") + `data: {a: "/<path:file>\n# a -> b"}`}},
		{name: "two backends", sources: "[{" + plain + "}}, {" + helmForm("AVP_TYPE", "vault") + "}]", fails: unsupported + "the sources use"},
	})
}

func TestPublishedVaultPlugin(t *testing.T) {
	j := fixture{files: vaultFiles(), sources: `path: chart, plugin: {name: argocd-vault-plugin-helm, env: [{name: HELM_VALUES, value: "a: b"},
  {name: AVP_SECRET, value: $ARGOCD_APP_NAME}, {name: AVP_K8S_TOKEN_PATH, value: /a}, {name: VAULT_NAMESPACE, value: $ARGOCD_APP_SOURCE_PATH}, {name: OWNER, value: a}]}`}.job(t)
	listed := j.request.App
	if err := j.prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	const want = `{"name":"argocd-vault-plugin","env":[{"name":"AVP_SECRET","value":"$ARGOCD_APP_NAME"},{"name":"AVP_K8S_TOKEN_PATH","value":"/a"},{"name":"VAULT_NAMESPACE","value":"chart"}]}`
	if got := string(asJSON(j.emptyResult().App.ArgoCD.Plugin)); got != want || listed.ArgoCD.Plugin != nil {
		t.Errorf("got %s, and %v in the Application that other tasks share", got, listed.ArgoCD.Plugin)
	}
	with, without := fixture{files: vaultFiles(), sources: "path: base, plugin: {name: argocd-vault-plugin-kustomize}"}.render(t), fixture{files: vaultFiles(), sources: "path: base"}.render(t)
	if with.digestAfter == without.digestAfter {
		t.Error("dropping the plugin would be a cache hit")
	}
}

func TestChildInheritsVaultPlugin(t *testing.T) {
	for template, want := range map[string]string{
		"{{ .Values.a | quote }}":           "",
		"{{ .Values.a | sha256sum }}":       "no object has it unchanged",
		"'{{ .Values.a }} <path:kv/a#own>'": "would fill data.a",
	} {
		j := fixture{
			files:   with(vaultFiles(), files{"chart/templates/map.yaml": configMap("map") + "data:\n  a: " + template}),
			sources: "path: chart, helm: {values: 'a: <path:kv/a#b>'}",
		}.job(t)
		parent := &application.Plugin{Name: "parent"}
		j.request.App.ParentPlugin = parent
		if err := j.prepare(t.Context()); err != nil || j.request.App.ArgoCD.Plugin != parent {
			t.Fatalf("got %v and the plugin %v", err, j.request.App.ArgoCD.Plugin)
		}
		result, _ := j.renderAll(t.Context())
		if finding.HasError(result.Findings) != (want != "") || want != "" && !strings.Contains(result.Findings[0].Message, want) {
			t.Errorf("%s: got %v, want %q", template, result.Findings, want)
		}
	}
}
