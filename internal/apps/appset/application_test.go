package appset

import (
	"encoding/json"
	"testing"

	"sigs.k8s.io/yaml"
)

func expectApplication(t *testing.T, spec, want string) {
	t.Helper()
	result := mustGenerate(t, "generators: [{list: {elements: [{id: a, prune: 'true'}]}}]\n"+spec, testOptions(nil))
	var got, wanted object
	if err := yaml.Unmarshal([]byte("apiVersion: argoproj.io/v1alpha1\nkind: Application\n"+want), &wanted); err != nil {
		t.Fatal(err)
	}
	if len(result.Applications) != 1 || json.Unmarshal(result.Applications[0].JSON, &got) != nil {
		t.Fatalf("got %+v", result)
	}
	expect(t, got, wanted)
}

func TestTemplate(t *testing.T) {
	expectApplication(t, `
template:
  metadata: {name: "{{id}}", namespace: other, labels: {"key-{{id}}": "{{prune}}"}}
  spec: {source: {helm: {valuesObject: {text: "{{prune}}", number: 1, gone: null}}}}
`, `
metadata: {name: a, namespace: argocd, labels: {key-a: "true"}, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec: {project: default, destination: {name: dev}, source: {helm: {valuesObject: {text: "true", number: 1}}}}
`)
}

func TestTemplatePatch(t *testing.T) {
	expectApplication(t, `
syncPolicy: {preserveResourcesOnDeletion: true}
template:
  metadata: {labels: {kept: a, dropped: b}}
  spec: {source: {helm: {releaseName: kept, valueFiles: [a, b]}}}
templatePatch: |
  metadata: {labels: {dropped: null}}
  spec: {project: other, syncPolicy: {automated: {prune: {{prune}} }}, source: {helm: {valueFiles: [c]}}}
`, `
metadata: {name: app, namespace: argocd, labels: {kept: a}}
spec: {project: default, destination: {name: dev}, syncPolicy: {automated: {prune: true}}, source: {helm: {releaseName: kept, valueFiles: [c]}}}
`)
}

func TestFaultyTemplates(t *testing.T) {
	for _, c := range []struct{ spec, rule, message string }{
		{`template: {spec: {syncPolicy: {automated: {prune: "{{id}}"}}}}`, ruleInvalid, "is a string, but must be a boolean"},
		{`templatePatch: "spec: [a"`, ruleTemplate, "spec.templatePatch doesn't render to a YAML or JSON map"},
		{`templatePatch: "metadata: {labels: {a: 1}}"`, ruleInvalid, "is a number, but must be a string"},
	} {
		_, err := Generate(t.Context(), setJSON(t, "generators: [{list: {elements: [{id: a}]}}]\n"+c.spec), testOptions(nil))
		expectFinding(t, err, c.rule, c.message)
	}
}

func TestInvalidApplicationsAreListedSeparately(t *testing.T) {
	for name, c := range map[string]struct {
		element, cause string
		partial        bool
	}{
		"duplicate names":     {element: "{id: bad, project: team, to: dev}, {id: bad, project: team, to: dev}", cause: "several Applications of one name"},
		"unknown project":     {element: "{id: bad, project: other, to: dev}", cause: `no project "other"`},
		"unknown destination": {element: "{id: bad, project: team, to: prod-east}", cause: "not in the inventory"},
		"refused name":        {element: "{id: Bad, project: team, to: dev}", cause: "refuses the generated name", partial: true},
	} {
		t.Run(name, func(t *testing.T) {
			options := testOptions(nil)
			options.Projects = []string{"team"}
			result := mustGenerate(t, `
generators: [{list: {elements: [`+c.element+`, {id: good, project: default, to: Prod_East}]}}]
template: {metadata: {name: "{{id}}"}, spec: {project: "{{project}}", destination: {name: "{{to}}"}}}`, options)
			expect(t, names(result.Applications), []string{"good"})
			if expect(t, result.BlocksRemovals, c.partial); len(result.Invalid) != 1 {
				t.Fatalf("got %+v", result.Invalid)
			}
			expectFinding(t, result.Invalid[0].Cause, ruleApplication, c.cause)
		})
	}
}

func TestTheFirstDuplicateNameWinsBeforeArgoCD32(t *testing.T) {
	options := testOptions(nil)
	options.Version = version(t, "3.1")
	result := mustGenerate(t, "generators: [{list: {elements: [{id: a}, {id: b}]}}]", options)
	expect(t, names(result.Applications), []string{"app"})
	expect(t, len(result.Warnings), 1)
}

func TestPoliciesThatNeverDelete(t *testing.T) {
	for policy, want := range map[string]bool{"create-only": true, "create-update": true, "create-delete": false, "sync": false} {
		expect(t, mustGenerate(t, "{generators: [], syncPolicy: {applicationsSync: "+policy+"}}", testOptions(nil)).NeverDeletes, want)
	}
}
