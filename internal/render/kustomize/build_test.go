package kustomize

import (
	"os"
	"strings"
	"testing"
)

// Even a patch release of the library changes output, and an upgrade of Helm or Kubernetes can raise it unnoticed.
func TestLibraryIsThatOfTheRelease(t *testing.T) {
	library := map[string]string{"v5.8.1": "v0.21.1"}[Version]
	goMod, err := os.ReadFile("../../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	for _, module := range []string{"sigs.k8s.io/kustomize/api", "sigs.k8s.io/kustomize/kyaml"} {
		if !strings.Contains(string(goMod), "\t"+module+" "+library+"\n") {
			t.Errorf("go.mod must require %s %s, which Kustomize %s is built with. Hold back whatever needs a later one: `go install` refuses a module that has replace or exclude.",
				module, library, Version)
		}
	}
}
