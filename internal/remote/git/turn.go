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

// Turn is the sole right, among runs of Sluice, to do one kind of thing to a repository.
//
// A git that is killed outright leaves its lock files, and nothing tells them
// from a live one's. So a Turn notes which files it may lock, in a file that
// the system unlocks when its holder dies. A note that the next holder finds is a dead run's.
type Turn struct {
	file *lockedfile.File
	dir  string
	// locks are the files that it noted.
	locks []string
}

// TakeTurn waits for other runs, and clears up after one that was killed. mayLock is as for MayLock.
func (r *Repo) TakeTurn(ctx context.Context, kind string, mayLock ...string) (*Turn, error) {
	dir, err := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	file, err := lock(ctx, filepath.Join(dir, "sluice-"+kind))
	if err != nil {
		return nil, err
	}
	note, err := io.ReadAll(file)
	if err == nil {
		err = removeLocks(ctx, lockFiles(dir, strings.Fields(string(note))))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	t := &Turn{file: file, dir: dir}
	if err := t.MayLock(mayLock...); err != nil {
		t.End()
		return nil, err
	}
	return t, nil
}

// MayLock notes refs, and other files of the repository, that git is about to be asked to change.
func (t *Turn) MayLock(names ...string) error {
	// A lock that is there already is someone else's.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return exists(filepath.Join(t.dir, name+".lock")) })
	t.locks = append(t.locks, lockFiles(t.dir, names)...)
	_, err := io.WriteString(t.file, "\n"+strings.Join(names, "\n")+"\n")
	return err
}

// End gives the Turn up. The note stays if a git died and left a lock, as on a full disk.
func (t *Turn) End() {
	if !slices.ContainsFunc(t.locks, exists) {
		// If this fails, the next run only looks for locks that aren't there.
		_ = t.file.Truncate(0)
	}
	_ = t.file.Close()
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
	// A git that outlived the run, or someone else's, gets time to finish.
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
