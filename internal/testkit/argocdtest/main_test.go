//go:build servers && linux

package argocdtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// crdsVariable names the folder of Argo CD's CRDs.
const crdsVariable = "SLUICE_TEST_ARGOCD_CRDS"

// TestMain isolates the network, because the application controller listens on every address.
func TestMain(m *testing.M) {
	servertest.Main(m, 0, func() ([]string, error) {
		module, err := goCommand("list", "-C", "../../testtools/argocd", "-f", "{{.Module.Dir}}", "-find", "github.com/argoproj/argo-cd/v3/cmd")
		return []string{crdsVariable + "=" + filepath.Join(module, "manifests", "crds")}, err
	})
}

func goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}
