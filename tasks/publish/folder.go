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
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/task"
)

// ToFolder returns a task that writes the manifests it receives to dir, in the layout of the branch.
// It uses the settings of publisher if that is a publish task, and otherwise the defaults.
func ToFolder(deps Deps, publisher task.Task, dir string) task.Task {
	return &folder{deps: deps, settings: settingsOf(publisher), dir: dir}
}

type folder struct {
	deps     Deps
	settings *settings
	dir      string
}

func (f *folder) Run(ctx context.Context, run task.Run) error {
	temporary, err := os.MkdirTemp("", "sluice-out-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	store, origin := &tempStore{dir: temporary, paths: map[string]string{}}, ""
	if f.deps.Checkout != nil {
		origin = f.deps.Checkout.OriginURL(ctx)
	}
	c := newCollector(run, f.settings, branch.NewBuilder(f.settings.layoutWithURL(run, f.settings.defaultURL(ctx, f.deps.Checkout, origin)), store), nil)
	c.noChecks, c.oneBranch = true, true
	fleet, err := c.collect(ctx)
	if err != nil {
		return err
	}
	snapshot, err := f.read(store)
	if err != nil {
		return err
	}
	// Argo CD doesn't sync a folder, so the order of runs doesn't matter and nothing needs consent.
	made, err := planner{store, contentID}.plan(ctx, snapshot, fleet, branch.Run{Filter: f.deps.Filter}, rules{Rules: plan.Rules{FilesOnly: true, PlainFolders: true}})
	if err != nil {
		return err
	}
	if err := f.write(store, made.Files.Edits); err != nil {
		return err
	}
	// The warnings are about what Argo CD would do, so they don't apply. The errors say why files were not updated.
	for _, problem := range made.Findings {
		if problem.Severity == finding.Error {
			problem.Final = true
			run.Report(problem.ID, problem.Finding)
		}
	}
	setStatuses(run, plan.Plan{Held: made.Held})
	switch {
	case len(made.Applications) > 0:
		run.Summarize("%s in %s", plan.Tally(made.Applications), f.dir)
	case fleet.Failed() || len(made.Held) > 0:
		run.Summarize("%s is up to date, except for what is held", f.dir)
	default:
		run.Summarize("%s is up to date", f.dir)
	}
	return nil
}

func (f *folder) read(store *tempStore) (*branch.Snapshot, error) {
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
			at := branch.FilePath{Branch: f.settings.layout.Branch, Path: filepath.ToSlash(relative)}
			if s.Present[at] = branch.NotAFile; entry.Type().IsRegular() {
				s.Present[at], err = store.link(name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return s, s.RecoverWritten(store, f.settings.layout.Branch)
}

// write creates Argo CD Application files first and deletes them last, so that the next run recognizes Sluice's files
// even if this one is interrupted.
func (f *folder) write(store *tempStore, edits branch.Files) error {
	paths := edits.Paths()
	for _, at := range paths {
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
	for _, at := range slices.Backward(paths) {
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

// tempStore is a branch.Store in a temporary folder.
type tempStore struct {
	dir   string
	paths map[string]string
}

func contentID(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (s *tempStore) PutWithHint(_ context.Context, _ string, content []byte) (string, error) {
	id := contentID(content)
	// A linked file with this content is not enough, because it may be overwritten before it is copied.
	name := filepath.Join(s.dir, id)
	if s.paths[id] == name {
		return id, nil
	}
	s.paths[id] = name
	return id, os.WriteFile(name, content, 0o600)
}

// link makes an existing file's content readable through Get, without copying it.
func (s *tempStore) link(name string) (string, error) {
	content, err := os.ReadFile(name)
	id := contentID(content)
	if s.paths[id] == "" {
		s.paths[id] = name
	}
	return id, err
}

func (s *tempStore) Get(id string) ([]byte, error) { return os.ReadFile(s.paths[id]) }

func (s *tempStore) Flush() error { return nil }
