package clitest

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"testing"
)

// root is the top of the repository, as seen from a package in internal/testkit.
const root = "../../.."

// Build compiles Sluice to the path program.
func Build(program string) error {
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, root+"/cmd/sluice").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// DependOnSource is for a test of what Build made. go test reuses a result until something that the test itself has read changes.
func DependOnSource(t *testing.T) {
	t.Helper()
	for _, folder := range []string{"cmd", "hcl", "internal", "pipelines", "policies", "tasks"} {
		if err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
}
