package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// base is what a branch's next commit builds on.
type base struct {
	// tip is empty if the branch doesn't exist.
	tip string
	// live is, when tip is a staging branch's, the commit of the branch that Argo CD syncs.
	live string
	// ours is the last commit that Sluice made there, as far as is known.
	ours string
}

// start is the commit whose files the branch has now.
func (b *base) start() string { return cmp.Or(b.tip, b.live) }

// read fetches and lists the state and the branches.
func (t *try) read(ctx context.Context) (*branch.Snapshot, error) {
	names := t.fleet.Branches()
	if err := t.obtain(ctx, names); err != nil {
		return nil, err
	}
	s := &branch.Snapshot{Present: branch.Files{}, Written: branch.Files{}}
	if err := t.readState(ctx, s, names); err != nil {
		return nil, err
	}
	if others := slices.DeleteFunc(slices.Sorted(maps.Keys(s.State.Branches)), func(name string) bool { return slices.Contains(names, name) }); len(others) > 0 {
		if err := t.obtain(ctx, others); err != nil {
			return nil, err
		}
		names = append(names, others...)
	}
	if err := t.checkTargets(ctx, names); err != nil {
		return nil, err
	}
	t.bases = map[string]*base{}
	for _, name := range names {
		if err := t.readBranch(ctx, s, name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (t *try) obtain(ctx context.Context, names []string) error {
	commits := []string{t.remote[t.stateRef()]}
	for _, name := range names {
		commits = append(commits, t.remote[t.ref(name)], t.remote[heads+name])
	}
	if err := t.target.Obtain(ctx, commits...); err != nil {
		return fetchFailure(ctx, err)
	}
	return nil
}

func fetchFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return finding.Errorf(ruleRemote, "fetching from origin failed: %v", err).Fix(remoteRemedy)
}

// tipOf chooses between origin's ref and the clone's. A push builds only on origin's, so
// that nothing from a local trial gets out. Otherwise runs follow one another until origin moves.
func (t *try) tipOf(ctx context.Context, ref string) (string, error) {
	local, remote := t.local[ref], t.remote[ref]
	if t.deps.Push || local == "" {
		return remote, nil
	}
	if remote == "" {
		return local, nil
	}
	if isAhead, err := t.target.IsAncestor(ctx, remote, local); !isAhead {
		return remote, err
	}
	return local, nil
}

func (t *try) readState(ctx context.Context, s *branch.Snapshot, names []string) (err error) {
	if t.state, err = t.tipOf(ctx, t.stateRef()); err != nil {
		return err
	}
	// The clone's state describes the clone's branches, and is of no use once one is deleted or overtaken.
	for i := 0; i < len(names) && t.state != t.remote[t.stateRef()]; i++ {
		ref := t.ref(names[i])
		tip, err := t.tipOf(ctx, ref)
		if err != nil {
			return err
		}
		if tip != t.local[ref] || i == 0 && tip == "" {
			t.state = t.remote[t.stateRef()]
		}
	}
	if t.state == "" {
		return nil
	}
	err = t.decodeState(ctx, s)
	if f, ok := errors.AsType[finding.Finding](err); ok && f.Severity == finding.Warning {
		// The branch says which files are Sluice's, and how new they are, as it does when there is no state.
		t.warnings, t.damaged, t.pages = append(t.warnings, f), true, nil
		clear(s.Written)
		return nil
	}
	return err
}

func (t *try) decodeState(ctx context.Context, s *branch.Snapshot) error {
	entries, err := t.entries(ctx, t.state)
	if err != nil {
		return err
	}
	var content []byte
	t.pages = map[string]string{}
	for _, entry := range entries {
		if at, isCopy := branch.ParseWrittenPath(entry.Path); isCopy {
			s.Written[at] = entry.ID
		} else if name, isPage := pageName(entry.Path); isPage {
			t.pages[name] = entry.ID
		} else if entry.Path == branch.StateFile {
			if content, err = t.target.Blob(entry.ID); err != nil {
				return branch.DamagedState(err.Error())
			}
		}
	}
	if content == nil {
		return branch.DamagedState("it has no " + branch.StateFile)
	}
	if s.State, err = branch.DecodeState(content); err != nil {
		return err
	}
	t.recorded, t.recordedFiles = content, maps.Clone(s.Written)
	return nil
}

func (t *try) readBranch(ctx context.Context, s *branch.Snapshot, name string) (err error) {
	recorded, isRecorded := s.State.Branches[name]
	b := &base{ours: recorded.Commit}
	t.bases[name] = b
	if b.tip, err = t.tipOf(ctx, t.ref(name)); err != nil {
		return err
	}
	if t.stagingSuffix != "" {
		if b.live, err = t.tipOf(ctx, heads+name); err != nil {
			return err
		}
	}
	if b.tip != "" && b.live != "" && b.live != b.tip {
		// Once it is merged, what happens to the live branch is what there is to build on, hand edits too.
		if isMerged, err := t.target.IsAncestor(ctx, b.tip, b.live); err != nil {
			return err
		} else if isMerged {
			b.tip = b.live
		}
	}
	if b.start() == "" {
		// Someone deleted it. It comes back whole, or Argo CD would prune what this run holds or leaves out.
		for at, id := range s.Written {
			if at.Branch == name {
				s.Present[at] = id
			}
		}
		return nil
	}

	entries, err := t.entries(ctx, b.start())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Kind != source.File {
			entry.ID = branch.NotAFile
		}
		s.Present[branch.Place{Branch: name, Path: entry.Path}] = entry.ID
	}
	if b.tip == "" {
		// The staging branch was merged or abandoned, and what it held no longer counts.
		maps.DeleteFunc(s.Written, func(at branch.Place, id string) bool { return at.Branch == name && s.Present[at] != id })
		return s.Adopt(t.store, name)
	}
	if b.tip == recorded.Commit {
		return nil
	}
	newest, err := t.target.Newest(ctx, b.tip, branch.SourceTrailer)
	if err != nil || isRecorded && (newest.ID == "" || newest.ID == recorded.Commit) {
		return err
	}
	// The branch was pushed or copied without its state.
	b.ours, s.Unrecorded = newest.ID, append(s.Unrecorded, branch.SourcesIn(newest.Message)...)
	return s.Adopt(t.store, name)
}

// entries lists a commit once a run, though the branch is read before rendering and again after.
func (t *try) entries(ctx context.Context, commit string) ([]source.Entry, error) {
	entries, err := t.listings.Get(commit, func() ([]source.Entry, error) { return t.target.Entries(ctx, commit) })
	if err != nil {
		t.listings.Forget(commit)
	}
	return entries, err
}
