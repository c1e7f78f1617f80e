//go:build servers

package catalog

import (
	"testing"

	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
)

// To add or refresh a minor version, put its kube-apiserver on PATH and run this test with -update.
func TestBuiltinMatchesServer(t *testing.T) {
	server := kubetest.Start(t, "--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true")
	captured, unavailable, err := Capture(t.Context(), server.Config)
	if err != nil || len(unavailable) > 0 {
		t.Fatalf("Capture: unavailable %v, error %v", unavailable, err)
	}
	expectBuiltin(t, captured)
}
