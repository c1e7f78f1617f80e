package kube_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
)

func rulesOf(t *testing.T, minor int, object string, source kube.Source) (rules, text string) {
	t.Helper()
	result := must(kube.NewValidator(must(catalog.Builtin(minor)), minor).Check(t.Context(), must(yaml.YAMLToJSON([]byte(object))), source))
	var found []string
	for _, f := range result.Findings {
		found = append(found, string(f.Severity)+" "+f.Rule)
		text += f.Message + " " + f.Remedy + "\n"
	}
	return strings.Join(found, ", "), text
}

func TestResultDependsOnKubernetesVersion(t *testing.T) {
	const (
		flowSchema = "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: a}}"
		service    = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}], trafficDistribution: PreferClose}}"
		binding    = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: a}, spec: {policyName: a, validationActions: [Deny]}}"
		budget     = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}"
		tolerant   = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], tolerations: [{key: a, operator: Gt, value: '1'}]}}"
		policy     = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy, metadata: {name: a}}"
		set        = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}},
                       template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a}]}}}}`
	)
	for _, test := range []struct {
		object string
		minor  int
		want   string
	}{
		{flowSchema, 31, "warning api-deprecated"},
		{flowSchema, 32, "error api-removed"},
		{service, 29, "error schema-unknown-field"},
		{service, 30, ""},
		{service, 99, ""},
		{binding, 29, "error api-unknown"},
		{binding, 30, ""},
		{budget, 24, "warning api-deprecated"},
		{budget, 25, "error api-removed"},
		{tolerant, 34, "error schema-invalid-value"},
		{tolerant, 35, ""},
		{policy, 35, "error api-unknown"},
		{policy, 36, ""},
		{"{apiVersion: networking.k8s.io/v1beta1, kind: ServiceCIDR, metadata: {name: a}}", 37, "error api-removed"},
		{set, 33, "warning schema-fails-later"},
		{set, 34, "error schema-required"},
		{"{apiVersion: app/v1, kind: Deployment, metadata: {name: a}}", 34, "error api-unknown"},
	} {
		if got, text := rulesOf(t, test.minor, test.object, kube.Source{}); got != test.want {
			t.Errorf("1.%d, %s: got %q, want %q\n%s", test.minor, test.object, got, test.want, text)
		}
	}
}

func TestFindingsNeverQuoteValues(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, "
	sealed := must(custom.CompileJSONSchema([]byte(`{"properties": {"a": {"pattern": "^x"}, "b": {"enum": ["x"]}, "c": {"type": "integer"}, "d": {"maxLength": 1}}}`)))
	for object, source := range map[string]kube.Source{
		secret + "data: {a: hunter2}}":          {},
		secret + "stringData: {a:hunter2}}":     {},
		secret + "stringData: {a: b,hunter2!}}": {},
		secret + "a:hunter2: b}":                {},
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{env: [{name: TOKEN, value:hunter2}]}]}}": {},
		secret + "data: hunter2}":              {},
		secret + "stringData: {a: [hunter2]}}": {},
		secret + "strngData: {a: hunter2}}":    {},
		secret + "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}}":                   {},
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 3, since: hunter2}}":           {Definition: must(custom.ParseDefinition(widgetCRD()))},
		"{apiVersion: example.com/v1, kind: S, metadata: {name: a}, a: hunter2, b: hunter2, c: hunter2, d: hunter2}": {JSONSchema: sealed},
	} {
		if rules, text := rulesOf(t, 34, object, source); rules == "" || strings.Contains(text, "hunter2") {
			t.Errorf("%s: got %q", object, text)
		}
	}
}

func TestPossiblyOutdatedSchemaOnlyWarns(t *testing.T) {
	source := kube.Source{Definition: must(custom.ParseDefinition(widgetCRD())), MayBeOutdated: true}
	got, text := rulesOf(t, 34, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: One}, spec: {size: 3, shape: round}}", source)
	if want := "warning schema-unknown-field, error schema-invalid-value"; got != want {
		t.Errorf("got %q, want %q\n%s", got, want, text)
	}
}
