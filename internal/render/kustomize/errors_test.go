package kustomize

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// buildFolder builds the folder "shop". The paths of texts are relative to it.
func buildFolder(t *testing.T, texts map[string]string) Result {
	t.Helper()
	request, files := Request{Dir: "shop", Responses: filerequest.Responses{}}, worker.Files{}
	for {
		result, err := NewBuilder(helm.NewRenderer()).Build(t.Context(), request, files)
		if err != nil {
			t.Fatal(err)
		}
		if len(result.FileRequests) == 0 {
			return result
		}
		for _, wanted := range result.FileRequests {
			_, isBase := texts[strings.TrimPrefix(wanted.Path+"/kustomization.yaml", "shop/")]
			response := filerequest.Response{Path: wanted.Path, IsDir: isBase}
			if text, exists := texts[strings.TrimPrefix(wanted.Path, "shop/")]; exists {
				response.ID = files.Add([]byte(text))
			}
			response.Absent = response.ID == "" && !response.IsDir
			request.Responses[wanted] = response
		}
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	const head = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	const replace = "resources: [f]\nreplacements: [{targets: [{select: {kind: Secret}, fieldPaths: [type]}], source: {kind: Secret, fieldPath: "
	for _, test := range []struct{ kustomization, file, want string }{
		{"secretGenerator: [{name: a, envs: [f]}]", "A=1\nB=\xe9plum\n", "shop/f:2: the env file is not UTF-8"},
		{"secretGenerator: [{name: a, envs: [f]}]", "plum\nplum\n", "repeats the key `***`"},
		{"secretGenerator: [{name: a, literals: [plum]}]", "", "not KEY=VALUE"},
		{"secretGenerator: [{name: a, literals: [A=plum], B=plum}]", "", `unknown field "B=***"`},
		{"secretGenerator: [{name: a, literals: [DB=shop], envs: [PASSWORD=plum]}]", "", "PASSWORD=*** under envs"},
		{"secretGenerator:\n- name: a\n  files:\n  - a=f\n  - DSN=plum", "a", "kustomization.yaml:5: a secretGenerator has DSN=*** under files"},
		{"secretGenerator: [{name: a, files: [DSN=/plum]}]", "", "DSN=*** under files"},
		{"secretGenerator: [{name: a, files: [DSN=plum==]}]", "", "DSN=*** under files"},
		{"secretGenerator: [{name: a, files: [tls.key=certs/web.pem]}]", "", "shop/certs/web.pem: file does not exist"},
		{"secretGenerator: [{name: a, DSN=plum}]", "", `unknown field "DSN=***"`},
		{"resources: [f]", head + "---\n" + head + "stringData: &plum {a: *plum}", "shop/f:8: an alias stands inside"},
		{"namePrefix: a\npatches: [{patch: 'a: &plum {b: *plum}'}]", "", "kustomization.yaml:2: an alias stands inside"},
		{"resources: [f]", head + "stringData: {a: *plum}", "shop/f:4: accumulating resources from 'f': MalformedYAMLError: yaml: an alias has no anchor"},
		{"resources: [f]", head + "stringData: {a: !!int plum}", "shop/f:4: yaml: cannot decode"},
		{"resources: [f]", head + "stringData:\n  a: {{ plum }}", "shop/f:5: yaml: invalid map key"},
		{"secretGenerator: [{name: a, behavior: merge, literals: [A=plum]}]", "", "Secret/a does not exist; cannot merge or replace"},
		{"resources: [f]", head + "--- a: plum\n", "only a comment may follow"},
		{replace + "stringData.a.b}}]", head + "stringData: {a: plum}", "expected MappingNode but got ScalarNode"},
		{replace + "stringData.a, options: {delimiter: x, index: 3}}}]", head + "stringData: {a: plum}", "index 3 is out of bounds"},
	} {
		findings := buildFolder(t, map[string]string{"kustomization.yaml": test.kustomization, "f": test.file}).Findings
		if len(findings) != 1 || !strings.Contains(findings[0].Error(), test.want) || strings.Contains(findings[0].Error(), "plum") {
			t.Errorf("%s with %q: got %v, want %s", test.kustomization, test.file, findings, test.want)
		}
	}
}

func TestErrorsNameTheFileAtFault(t *testing.T) {
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: b}\n"
	for _, test := range []struct{ kustomization, file, want string }{
		{"resources: [f]", "# First.\n---\n" + account + "secrets: a: b\n", "shop/b/f:6"},
		{"resources: [f]", "kind: ServiceAccount", "shop/b/f"},
		{"resources: [f]", account + "---\n" + account, "shop/b/f"},
		{"resources: [f]", account + "kind: ServiceAccount\n", "shop/b/f:4"},
		{"patches: [{path: f}]", "a: b\nc: d: e", "shop/b/f:2"},
		{"patches: [{path: f}]", account, "shop/b/f"},
		{"patches: [{path: absent}]", "", "shop/b/kustomization.yaml"},
		{"resources: [f]\npatches:\n- {target: {name: b}, patch: '[]'}\n- {target: {name: b}, patch: '- {op: remove, path: /a}'}", account, "shop/b/kustomization.yaml:4"},
		{"replicas: [{name: absent, count: 1}]", "", "shop/b/kustomization.yaml"},
		{"replacements: [{path: f}]", "a: b\nc: d: e", "shop/b/f:2"},
		{"generators: [f]", "{apiVersion: builtin, kind: ConfigMapGenerator}", "shop/b/f"},
		{"components: [../a]", "", "shop/b/kustomization.yaml"},
	} {
		findings := buildFolder(t, map[string]string{
			"kustomization.yaml": "resources: [a, b]", "a/kustomization.yaml": "resources: [f]", "a/f": strings.Replace(account, "name: b", "name: a", 1),
			"b/kustomization.yaml": test.kustomization, "b/f": test.file,
		}).Findings
		if len(findings) != 1 || findings[0].Position() != test.want || strings.Contains(findings[0].Message, addedPrefix) {
			t.Errorf("%s with %q: got %v, want %s", test.kustomization, test.file, findings, test.want)
		}
	}
}
