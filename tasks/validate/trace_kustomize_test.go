package validate

import (
	"cmp"
	"testing"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

func TestFindingsNameWhatKustomizeSetTheValueFrom(t *testing.T) {
	const (
		overlay   = "k/kustomization.yaml"
		base      = "kind: Service\nmetadata: {name: min}\nspec:\n  ports:\n  - {name: a, port: 90}\n  - {name: b, port: 80}"
		operation = "{op: replace, path: /spec/ports/1/port, value: 80800}"
	)
	configMap := func(metadata string) string { return "{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}}" }
	for name, test := range map[string]struct{ object, kustomization, patch, want string }{
		"nothing sets it": {want: "base.yaml:6"},
		"a merge patch":   {patch: "kind: Service\nmetadata: {name: min}\nspec:\n  ports:\n  - {name: b, port: 80800}", want: "k/patch.yaml:5"},
		"another value":   {patch: "kind: Service\nmetadata: {name: min}\nspec:\n  ports:\n  - {name: b, port: 81}", want: "base.yaml:6"},
		"a JSON patch":    {patch: "- {op: remove, path: /a}\n- " + operation, want: "k/patch.yaml:2"},
		"an inline patch": {kustomization: "patches:\n- target: {name: mi.}\n  patch: |-\n    - " + operation, want: overlay + ":4"},
		"a quoted patch":  {kustomization: "patches:\n- target: {kind: Service}\n  patch: '[" + operation + "]'", want: overlay + ":3"},
		"another's patch": {kustomization: "patches:\n- target: {name: web}\n  patch: '[" + operation + "]'", want: "base.yaml:6"},
		"a transformer":   {patch: "apiVersion: builtin\nkind: PatchTransformer\npatch: |\n  - " + operation, want: "k/patch.yaml:4"},
		"a label":         {object: configMap("name: c, labels: {a: x y}"), kustomization: "labels:\n- pairs: {b: x y}\n- pairs: {a: x y}", want: overlay + ":3"},
		"a namespace":     {object: configMap("name: c, namespace: A"), kustomization: "namePrefix: a\nnamespace: A", want: overlay + ":2"},
		"a prefix":        {object: configMap("name: P_c"), kustomization: "namePrefix: P_", want: overlay + ":1"},
		"a prefix, sound": {object: configMap("name: p-C"), kustomization: "namePrefix: p-", want: "base.yaml"},
	} {
		result := newResult(t, "a", "x", cmp.Or(test.object, badService))
		result.Tree = repository{"base.yaml": base, overlay: test.kustomization, "k/patch.yaml": test.patch}.tree()
		result.Objects[0].File, result.Objects[0].ChangedBy = "base.yaml", manifest.NewFileList([]string{overlay, "k/patch.yaml"})
		found := (&fakeRun{results: []task.Result{result}}).run(t, newTask()).findings
		if len(found) == 0 || found[0].Position() != test.want || found[0].Kustomization != overlay {
			t.Errorf("%s: got %v, want one at %s", name, found, test.want)
		}
	}
}
