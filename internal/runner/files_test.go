package runner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-run/sluice/internal/remote/git"
)

func TestFromRoot(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Mkdir(filepath.Join(root, "values"), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	l := location{workDir: filepath.Join(root, "values"), checkout: &git.Repo{Root: root}}
	// An empty result stands for an error.
	for name, want := range map[string]string{
		"prod.yaml": "values/prod.yaml", ".": "values", "..": ".", "../stack/": "stack", filepath.Join(root, "fleet"): "fleet",
		"": "", "../..": "", filepath.Dir(root): "",
	} {
		if got, err := l.fromRoot(name); got != want || (err != nil) != (want == "") {
			t.Errorf("fromRoot(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}
