package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// RunLock stops other runs of Sluice from doing the same kind of operation on a repository.
//
// A killed git process leaves its lock files behind, and they look the same as a live process's. So the holder
// records which files git may lock, in a file that the OS unlocks if the holder dies.
// Any names that the next holder finds there were left by a dead run.
type RunLock struct {
	file *lockedfile.File
	dir  string
	// locks are the git lock files that were recorded.
	locks []string
}

// Lock waits for other runs, and removes the git locks that a killed run left. It passes mayLock to MayLock.
func (r *Repo) Lock(ctx context.Context, kind string, mayLock ...string) (*RunLock, error) {
	dir, err := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	file, err := lock(ctx, filepath.Join(dir, "sluice-"+kind))
	if err != nil {
		return nil, err
	}
	recorded, err := io.ReadAll(file)
	if err == nil {
		err = removeLocks(ctx, lockFiles(dir, strings.Fields(string(recorded))))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	l := &RunLock{file: file, dir: dir}
	if err := l.MayLock(mayLock...); err != nil {
		l.Unlock()
		return nil, err
	}
	return l, nil
}

// MayLock records the refs and other repository files that git is about to change.
func (l *RunLock) MayLock(names ...string) error {
	// A lock that already exists belongs to another process.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return exists(filepath.Join(l.dir, name+".lock")) })
	l.locks = append(l.locks, lockFiles(l.dir, names)...)
	_, err := io.WriteString(l.file, "\n"+strings.Join(names, "\n")+"\n")
	return err
}

// Unlock releases the lock. The recorded names are kept if git died and left a lock file, as it does on a full disk.
func (l *RunLock) Unlock() {
	if !slices.ContainsFunc(l.locks, exists) {
		// If this fails, the next run only looks for locks that aren't there.
		_ = l.file.Truncate(0)
	}
	_ = l.file.Close()
}

func lock(ctx context.Context, name string) (*lockedfile.File, error) {
	type result struct {
		file *lockedfile.File
		err  error
	}
	locked := make(chan result)
	go func() {
		file, err := lockedfile.Edit(name)
		select {
		case locked <- result{file, err}:
		case <-ctx.Done():
			if err == nil {
				_ = file.Close()
			}
		}
	}()
	select {
	case got := <-locked:
		return got.file, got.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func lockFiles(dir string, names []string) (locks []string) {
	for _, name := range names {
		if filepath.IsLocal(name) {
			locks = append(locks, filepath.Join(dir, name+".lock"))
		}
	}
	return locks
}

func removeLocks(ctx context.Context, locks []string) error {
	// Give a git process that outlived its run, or another user's, time to finish.
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		locks = slices.DeleteFunc(locks, func(name string) bool { return !exists(name) })
		if ctx.Err() != nil || len(locks) == 0 {
			return context.Cause(ctx)
		}
		if time.Now().After(deadline) {
			break
		}
	}
	for _, name := range locks {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
