package policies

import (
	"testing"

	"github.com/sluice-run/sluice/internal/check/opa"
)

func TestRego(t *testing.T) {
	results, err := opa.Test(t.Context(), opa.Source{Packs: filesWithTests("", Names())}, opa.Options{}, "")
	if err != nil {
		t.Fatal(err)
	}
	if len(results) < len(Names()) {
		t.Fatalf("only %d Rego tests ran", len(results))
	}
	for _, result := range results {
		if result.Outcome != opa.Passed {
			t.Errorf("%s:%d: %s: %s %s", result.File, result.Line, result.Name, result.Outcome, result.Detail)
		}
	}
}

func TestEachPackCompilesAloneAndReadsOnlyTheVersion(t *testing.T) {
	for _, name := range Names() {
		policy, err := opa.Compile(opa.Source{Packs: Files("", []string{name})}, opa.Options{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if warnings := policy.Warnings(); len(warnings) > 0 {
			t.Errorf("%s: %v", name, warnings)
		}
		view := func(name string) string {
			return policy.View(opa.ObjectScope, opa.Context{Cluster: opa.Cluster{Name: name}, Application: opa.Application{Name: name}})
		}
		if view("a") != view("b") {
			t.Errorf("%s would run once for each cluster or Application", name)
		}
	}
}

func BenchmarkAllPacks(b *testing.B) {
	policy, err := opa.Compile(opa.Source{Packs: Files("", Names())}, opa.Options{AllowedRegistries: []string{"example.com"}})
	if err != nil {
		b.Fatal(err)
	}
	for name, object := range map[string]string{
		"ConfigMap":  `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"a":"b"}}`,
		"Deployment": `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"a"},"spec":{"template":{"spec":{"containers":[{"name":"a","image":"nginx"}]}}}}`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := policy.CheckObject(b.Context(), opa.Context{Cluster: opa.Cluster{KubeVersion: "1.34.0"}}, []byte(object)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
