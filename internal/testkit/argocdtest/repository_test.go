//go:build servers && linux

package argocdtest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/scaffold/demo"
	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// repository is a clone of the example fleet, whose origin is a bare repository behind git daemon.
type repository struct{ dir, url string }

func startRepository(t *testing.T) *repository {
	t.Helper()
	served := t.TempDir()
	run(t, exec.Command("git", "init", "--bare", "--initial-branch=main", filepath.Join(served, "fleet.git")))
	address := servertest.Listen(t, func(port string) {
		servertest.Serve(t, nil, "git", "daemon", "--listen=127.0.0.1", "--port="+port, "--base-path="+served,
			"--export-all", "--enable=receive-pack", "--max-connections=0")
	})
	r := &repository{dir: t.TempDir(), url: "git://" + address + "/fleet.git"}
	check(t, demo.Make(t.Context(), r.dir))
	r.git(t, "remote", "add", "origin", r.url)
	r.git(t, "push", "--tags", "origin", "main")
	return r
}

func (r *repository) git(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, exec.Command("git", append([]string{"-C", r.dir}, args...)...))
}

func (r *repository) tip(t *testing.T, branch string) string {
	t.Helper()
	commit, _, _ := strings.Cut(r.git(t, "ls-remote", "--exit-code", "origin", "refs/heads/"+branch), "\t")
	return commit
}

// published reads a file from the remote's branch.
func (r *repository) published(t *testing.T, name string) string {
	t.Helper()
	return r.git(t, "show", r.tip(t, "rendered")+":"+name)
}

func (r *repository) write(t *testing.T, name, content string) {
	t.Helper()
	name = filepath.Join(r.dir, name)
	check(t, os.MkdirAll(filepath.Dir(name), 0o755))
	check(t, os.WriteFile(name, []byte(content), 0o644))
}

func (r *repository) replace(t *testing.T, name, from, to string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	check(t, err)
	if !strings.Contains(string(content), from) {
		t.Fatalf("%s doesn't contain %q", name, from)
	}
	r.write(t, name, strings.Replace(string(content), from, to, 1))
}

// replaceAll replaces the working tree with the files of a folder, in which REPO_URL stands for origin.
func (r *repository) replaceAll(t *testing.T, folder string) {
	t.Helper()
	r.git(t, "rm", "-r", ".")
	files := os.DirFS(folder)
	check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		r.write(t, name, strings.ReplaceAll(string(content), "REPO_URL", r.url))
		return err
	}))
}

func (r *repository) push(t *testing.T) {
	t.Helper()
	r.git(t, "add", "--all")
	r.git(t, "commit", "--allow-empty", "--message", t.Name())
	r.git(t, "push", "origin", "main")
}

func (r *repository) hydrate(flags ...string) *exec.Cmd {
	return exec.Command("sluice", append([]string{"-C", r.dir, "run", "--push"}, flags...)...)
}

// publish pushes the working tree, and does what CI would then do.
func (r *repository) publish(t *testing.T, flags ...string) {
	t.Helper()
	r.push(t)
	run(t, r.hydrate(flags...))
}

// publishHeld is like publish, but expects Sluice to exit with an error of the given rule.
func (r *repository) publishHeld(t *testing.T, rule string) {
	t.Helper()
	r.push(t)
	cmd := r.hydrate()
	if _, err := try(cmd); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(err.Error(), "error["+rule+"]") {
		t.Fatalf("want exit status 1 and the rule %s, got %v", rule, err)
	}
}
