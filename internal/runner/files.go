package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sluice-run/sluice/internal/base/atomicfile"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// location is where a command runs.
type location struct {
	// workDir is the absolute path of -C.
	workDir string
	// checkout is the git repository that contains workDir, or nil.
	checkout *git.Repo
}

func openLocation(ctx context.Context, dir string) (l location, err error) {
	if l.workDir, err = filepath.Abs(dir); err != nil {
		return l, err
	}
	if info, err := os.Stat(l.workDir); err != nil || !info.IsDir() {
		return l, fmt.Errorf("-C %s: no such folder", dir)
	}
	if l.checkout, err = git.Open(ctx, l.workDir); errors.Is(err, git.ErrNoRepository) {
		return l, nil
	}
	return l, err
}

func (l location) close() {
	if l.checkout != nil {
		l.checkout.Close()
	}
}

// hasWorkingTree is false in a bare repository, and outside any repository.
func (l location) hasWorkingTree() bool { return l.checkout != nil && l.checkout.Root != "" }

// root returns the top of the working tree, or workDir if there is none.
func (l location) root() string {
	if l.hasWorkingTree() {
		return l.checkout.Root
	}
	return l.workDir
}

// fromRoot converts a path from the command line to one that is relative to the root.
func (l location) fromRoot(name string) (string, error) {
	dir := l.workDir
	if l.hasWorkingTree() {
		// Git reports the root with its symbolic links resolved.
		dir, _ = filepath.EvalSymlinks(dir)
	}
	relative, err := filepath.Rel(l.root(), resolve(dir, name))
	if err != nil || name == "" || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%q is not a path in the repository", name)
	}
	return filepath.ToSlash(relative), nil
}

func findRoot(ctx context.Context, dir string) (string, error) {
	l, err := openLocation(ctx, dir)
	defer l.close()
	return l.root(), err
}

// resolve joins a relative path to dir, and leaves an absolute one alone.
func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// writeFile replaces a file atomically and keeps its permissions. A device, pipe or symbolic link is written to, not replaced.
func writeFile(name string, content []byte) error {
	mode := os.FileMode(0o644)
	if info, err := os.Lstat(name); err == nil {
		if mode = info.Mode(); !mode.IsRegular() {
			return os.WriteFile(name, content, 0o644)
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(name, content, mode)
}
