package validate

import (
	"cmp"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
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

func TestFindingsNameTheApplicationsKustomizeSettings(t *testing.T) {
	const (
		labelled   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {a: x y}}}"
		controller = "{apiVersion: v1, kind: ReplicationController, metadata: {name: c}, spec: {replicas: -3, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}"
		pod        = "{apiVersion: v1, kind: Pod, metadata: {name: c}, spec: {containers: [{name: c, image: 'new:1 '}]}}"
		head       = "kind: Application\nmetadata: {name: x}\nspec:\n  source:\n    kustomize:\n      version: v5\n      "
	)
	for name, test := range map[string]struct{ object, applied, written, override, want string }{
		"a label":       {object: labelled, applied: "commonLabels: {a: x y}", want: "app.yaml:7"},
		"a variable":    {object: labelled, applied: "commonLabels: {a: x $ARGOCD_APP_NAME}", want: "app.yaml:7"},
		"replicas":      {object: controller, applied: "replicas: [{name: c, count: -3}]", want: "app.yaml:7"},
		"an image":      {object: pod, applied: "images: ['old=new:1 ']", want: "app.yaml:7"},
		"a patch":       {object: badService, applied: "patches:\n      - target: {kind: Service}\n        patch: |\n          - {op: replace, path: /spec/ports/1/port, value: 80800}", want: "app.yaml:10"},
		"computed":      {object: labelled, applied: "commonLabels: {a: x y}", written: "commonLabels: {a: '{{ .a }}'}", want: "app.yaml:1"},
		"overridden":    {object: labelled, applied: "commonLabels: {a: b}", override: "kustomize:\n  commonLabels: {a: x y}", want: "k/.argocd-source.yaml:2"},
		"another label": {object: labelled, applied: "commonLabels: {b: c}", want: "base.yaml:1"},
	} {
		result, settings := newResult(t, "a", "x", test.object), &application.Kustomize{}
		if err := yaml.Unmarshal([]byte("      "+test.applied), settings); err != nil {
			t.Fatal(err)
		}
		result.App.File, result.App.Line, result.App.Sources = "app.yaml", 1, []application.Source{{Path: "k", Kustomize: settings}}
		result.Tree = repository{"base.yaml": labelled, "app.yaml": head + cmp.Or(test.written, test.applied) + "\n", "k/.argocd-source.yaml": test.override}.tree()
		result.Objects[0].File, result.Objects[0].ChangedBy = "base.yaml", manifest.NewFileList([]string{"k/kustomization.yaml"})
		if found := (&fakeRun{results: []task.Result{result}}).run(t, newTask()).findings; len(found) == 0 || found[0].Position() != test.want {
			t.Errorf("%s: got %v, want one at %s", name, found, test.want)
		}
	}
}
