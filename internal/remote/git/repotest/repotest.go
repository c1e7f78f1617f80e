// Package repotest creates real git repositories for tests.
package repotest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Dir is a repository's folder.
type Dir struct {
	t    *testing.T
	Path string
}

// New creates an empty repository on the branch main, and hides the user's git settings from the test.
func New(t *testing.T) Dir {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GIT_") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name) // Setenv has shown that the name is valid, and will restore it.
		}
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_TERMINAL_PROMPT", "0")
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+role+"_NAME", "Test")
		t.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
	}
	d := Dir{t, t.TempDir()}
	d.Sh("git init -q -b main")
	return d
}

// Clone clones d by a URL, so that flags such as --depth apply.
func (d Dir) Clone(flags string) Dir {
	clone := Dir{d.t, d.t.TempDir()}
	clone.Sh("git clone -q " + flags + " 'file://" + d.Path + "' .")
	return clone
}

// Sh runs a script in the repository and returns its output. The script must succeed.
func (d Dir) Sh(script string) string {
	d.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = d.Path, &stderr
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Snapshot returns the content of every file in the repository, including those in .git.
func (d Dir) Snapshot() map[string]string {
	d.t.Helper()
	files, root := map[string]string{}, os.DirFS(d.Path)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(d.Path, name))
		files[name] = string(content)
		return err
	})
	if err != nil {
		d.t.Fatal(err)
	}
	return files
}
