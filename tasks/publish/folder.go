package publish

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sluice-run/sluice/internal/base/atomicfile"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/task"
)

// ToFolder returns a task that lays the manifests it receives out in dir as on the
// branch. It borrows the settings of like, a publish task, or has the defaults if like is nil.
func ToFolder(deps Deps, like task.Task, dir string) task.Task {
	f := &folder{deps: deps, settings: defaults(), dir: dir}
	if p, ok := like.(*publish); ok {
		f.settings = p.settings
	}
	return f
}

type folder struct {
	deps     Deps
	settings settings
	dir      string
}

func (f *folder) Run(ctx context.Context, run task.Run) error {
	temporary, err := os.MkdirTemp("", "sluice-out-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	store, origin := &spool{dir: temporary, paths: map[string]string{}}, ""
	if f.deps.Checkout != nil {
		origin = f.deps.Checkout.OriginURL(ctx)
	}
	fleet := branch.NewFleet(f.settings.layoutFor(run, origin), store)
	if err := (&collector{run: run, settings: &f.settings, fleet: fleet, toFolder: true}).collect(ctx); err != nil {
		return err
	}

	snapshot, err := f.read(store)
	if err != nil {
		return err
	}
	// Nothing syncs a folder, so there is no order to keep and no consent to ask.
	plan, err := fleet.Plan(ctx, snapshot, branch.Rules{Filter: f.deps.Filter, Consents: func(application.ID) bool { return true }})
	if err != nil {
		return err
	}
	if err := f.write(store, plan.Edits); err != nil {
		return err
	}
	if len(plan.Changes) == 0 {
		run.Summarize("%s is up to date", f.dir)
	} else {
		run.Summarize("%s in %s", branch.Tally(plan.Changes), f.dir)
	}
	return nil
}

func (f *folder) read(store *spool) (*branch.Snapshot, error) {
	s := &branch.Snapshot{Present: branch.Files{}, Written: branch.Files{}}
	for _, top := range branch.Folders() {
		err := filepath.WalkDir(filepath.Join(f.dir, top), func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			relative, err := filepath.Rel(f.dir, name)
			if err != nil {
				return err
			}
			at := branch.Place{Branch: f.settings.layout.Branch, Path: filepath.ToSlash(relative)}
			if s.Present[at] = branch.NotAFile; entry.Type().IsRegular() {
				s.Present[at], err = store.link(name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return s, s.Adopt(store, f.settings.layout.Branch)
}

// write makes pointers first and deletes them last, so that the next run knows its own files wherever this one stops.
func (f *folder) write(store *spool, edits branch.Files) error {
	places := edits.Places()
	for _, at := range places {
		if edits[at] == "" {
			continue
		}
		content, err := store.Get(edits[at])
		if err != nil {
			return err
		}
		name := filepath.Join(f.dir, at.Path)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := atomicfile.Write(name, content, 0o644); err != nil {
			return err
		}
	}
	for _, at := range slices.Backward(places) {
		if edits[at] != "" {
			continue
		}
		if err := os.Remove(filepath.Join(f.dir, at.Path)); err != nil {
			return err
		}
		// This stops at the first folder that isn't empty.
		for dir := path.Dir(at.Path); dir != "." && os.Remove(filepath.Join(f.dir, dir)) == nil; {
			dir = path.Dir(dir)
		}
	}
	return nil
}

// spool is a Store of plain files.
type spool struct {
	dir   string
	paths map[string]string
}

func contentID(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (s *spool) Put(_ context.Context, content []byte) (string, error) {
	id := contentID(content)
	// A linked file won't do: it may be overwritten before its content is copied.
	name := filepath.Join(s.dir, id)
	if s.paths[id] == name {
		return id, nil
	}
	s.paths[id] = name
	return id, os.WriteFile(name, content, 0o600)
}

func (s *spool) PutLike(ctx context.Context, _ string, content []byte) (string, error) {
	return s.Put(ctx, content)
}

// link makes an existing file's content available where it lies.
func (s *spool) link(name string) (string, error) {
	content, err := os.ReadFile(name)
	id := contentID(content)
	if s.paths[id] == "" {
		s.paths[id] = name
	}
	return id, err
}

func (s *spool) Get(id string) ([]byte, error) { return os.ReadFile(s.paths[id]) }

func (s *spool) Flush() error { return nil }
