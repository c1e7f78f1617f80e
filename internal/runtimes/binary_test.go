package runtimes

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestBuildsOfEqualSizeHaveDifferentIDs(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles programs")
	}
	dir := t.TempDir()
	build := func(operator string) string {
		t.Helper()
		program := "package main\n\nimport \"os\"\n\nfunc main() { println(len(os.Args) " + operator + " 2) }\n"
		if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600); err != nil {
			t.Fatal(err)
		}
		command := exec.CommandContext(t.Context(), "go", "build", "-o", "program", "main.go")
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		id, err := BuildID(filepath.Join(dir, "program"))
		if err != nil {
			t.Fatal(err)
		}
		return string(id)
	}
	if first, edited, again := build("<"), build(">"), build("<"); first == edited || first != again {
		t.Errorf("got the ids %.100q, %.100q after an edit, and %.100q after undoing it", first, edited, again)
	}
}
