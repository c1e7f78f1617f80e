//go:build servers && linux

package argocdtest

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"
)

// try runs a command and returns its stdout. An error includes all of its output.
func try(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return string(bytes.TrimSpace(stdout.Bytes())), nil
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := try(cmd)
	check(t, err)
	return out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
