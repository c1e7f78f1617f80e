// Package demo creates a git repository that contains the example fleet.
package demo

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/testdata"
)

// Make creates a repository in dir with two commits on main. The first is tagged v1.0.0.
func Make(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	repo, err := git.Init(ctx, dir, "main")
	if err != nil {
		return err
	}
	defer repo.Close()
	run := func(args ...string) {
		if err == nil {
			// Don't use the user's identity, hooks or signing keys for the demo's commits.
			settings := []string{"-c", "user.name=Sluice", "-c", "user.email=sluice@example.invalid", "-c", "commit.gpgSign=false", "-c", "tag.gpgSign=false", "-c", "core.hooksPath=" + os.DevNull}
			_, err = repo.Run(ctx, append(settings, args...)...)
		}
	}
	commit := func(message string, folders ...string) {
		for i := 0; err == nil && i < len(folders); i++ {
			err = unpack(folders[i], dir)
		}
		run("add", "--all", "--force")
		run("commit", "--quiet", "--message", message)
	}
	commit("Start the fleet", "fleet", "fleet-v1")
	run("tag", "v1.0.0")
	commit("Move production to web 2.1.0", "fleet")
	return err
}

// unpack is like os.CopyFS, but overwrites existing files.
func unpack(folder, dir string) error {
	return fs.WalkDir(testdata.Fleet, folder, func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(dir, filepath.FromSlash(name[len(folder):]))
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		content, err := testdata.Fleet.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(target, content, 0o644)
	})
}
