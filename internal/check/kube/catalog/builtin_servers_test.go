//go:build servers

package catalog

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
)

var update = flag.Bool("update", false, "write the built-in catalog for the kube-apiserver on PATH")

// To add or refresh a minor version, put its kube-apiserver on PATH and run this test with -update.
func TestBuiltinMatchesServer(t *testing.T) {
	server := kubetest.Start(t, "--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true")
	captured, unavailable, err := Capture(t.Context(), server.Config)
	if err != nil || len(unavailable) > 0 {
		t.Fatalf("Capture: unavailable %v, error %v", unavailable, err)
	}
	got, err := captured.Encode()
	if err != nil {
		t.Fatal(err)
	}
	path := builtinPath(captured.Minor())
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// The first two lines hold the version, and any patch release will do.
	if diff := cmp.Diff(strings.Split(string(want), "\n")[2:], strings.Split(string(got), "\n")[2:]); diff != "" {
		t.Errorf("%s differs from what %s serves (-built in +served):\n%s", path, captured.Version(), diff)
	}
}
