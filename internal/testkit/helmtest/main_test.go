package helmtest

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		return
	}
	if err := runWithSluice(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runWithSluice runs the tests with a build of this source on PATH.
func runWithSluice(m *testing.M) error {
	bin, err := os.MkdirTemp("", "helmtest")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(bin) }()
	if err := clitest.Build(filepath.Join(bin, "sluice")); err != nil {
		return err
	}
	if err := os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	m.Run()
	return nil
}

type scratch struct{ clitest.Scratch }

func newScratch(t *testing.T) *scratch {
	clitest.DependOnSource(t)
	return &scratch{clitest.New(t)}
}

// goCommand runs in the test-tools module, with the user's own caches.
func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = filepath.Join("..", "..", "testtools"), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func realHelm(t *testing.T) string { return goCommand(t, "tool", "-n", "helm") }

func templateArgs(release, chart, namespace string, layers ...string) []string {
	args := []string{"template", release, chart, "--namespace", namespace, "--include-crds", "--skip-tests", "--kube-version", "1.34.0"}
	for _, layer := range layers {
		args = append(args, "--values", layer)
	}
	return args
}
