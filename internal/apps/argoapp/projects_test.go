package argoapp

import (
	"testing"

	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func TestKustomizedProjects(t *testing.T) {
	const (
		project = "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: team}\nspec: {sourceRepos: []}\n"
		overlay = "prod/kustomization.yaml"
	)
	for fields, want := range map[string][2]string{
		"":                                    {},
		"commonLabels: {a: b}":                {},
		"namespace: gitops":                   {"", "gitops"},
		"components: [../c]":                  {overlay},
		"patches: [{path: patch.yaml}]":       {overlay},
		"patchesStrategicMerge: [patch.yaml]": {overlay},
		"patches: [{patch: '{kind: AppProject, metadata: {name: team}}'}]":  {overlay},
		"patches: [{patch: '{kind: AppProject, metadata: {name: other}}'}]": {},
		"patches: [{patch: x, target: {kind: AppProject}}]":                 {overlay},
		"patches: [{patch: x, target: {name: te.*}}]":                       {overlay},
		"patches: [{patch: x, target: {kind: AppProject, name: other}}]":    {},
		"patches: [{patch: x, target: {kind: Application}}]":                {},
	} {
		tree := sourcetest.Tree(map[string]string{
			"base/p.yaml": project, "base/kustomization.yaml": "resources: [p.yaml]", "prod/patch.yaml": project, overlay: "resources: [../base]\n" + fields,
		})
		files, err := Search(tree, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		p := NewSchemas(files, pulled.In(tree), argoversion.Version{}).ProjectFiles()
		if alteredBy, namespace := p.Kustomized(p.Projects()[0]); [2]string{alteredBy, namespace} != want {
			t.Errorf("%s: got %q and %q, want %q", fields, alteredBy, namespace, want)
		}
	}
}
