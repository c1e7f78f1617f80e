package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// branchBase is what a branch's next commit builds on.
type branchBase struct {
	// tip is empty if the branch doesn't exist.
	tip string
	// liveBranchTip is, when tip is a staging branch's, the commit of the branch that Argo CD syncs.
	liveBranchTip string
	// ours is the last commit that Sluice made there, as far as is known.
	ours string
	// liveEdits has the blob of each hand edit to the live branch that the staging branch lacks. It is empty for a deletion.
	liveEdits branch.Files
	// edited and merged are the paths that the next commit takes from the plan, and from the live branch.
	edited, merged []string
}

// start returns the commit whose files the branch has now.
func (b *branchBase) start() string { return cmp.Or(b.tip, b.liveBranchTip) }

// readPublished reads the task's branch outside its Run. tree stands for the source.
func (t *publish) readPublished(ctx context.Context, tree *source.Tree) (*attempt, *branch.Snapshot, error) {
	p, err := t.open(ctx, []*source.Source{{Tree: tree}})
	if err != nil {
		return nil, nil, err
	}
	a := &attempt{publication: p}
	if err := a.listRefs(ctx); err != nil {
		return nil, nil, err
	}
	if t.readOnly && a.originAnswered && a.remote[a.ref(t.layout.Branch)] != "" {
		// Argo CD syncs origin's branch, so ignore any commits that only the clone has.
		a.local = nil
	}
	snapshot, err := a.read(ctx, []string{t.layout.Branch})
	return a, snapshot, err
}

// read fetches and lists the state, the named branches, and any other branch that the state describes.
func (a *attempt) read(ctx context.Context, names []string) (*branch.Snapshot, error) {
	if err := a.fetch(ctx, names); err != nil {
		return nil, err
	}
	if err := a.migrate(ctx); err != nil {
		return nil, err
	}
	if err := a.readPending(ctx); err != nil {
		return nil, err
	}
	s := &branch.Snapshot{Live: branch.Files{}, Present: branch.Files{}, Written: branch.Files{}}
	if err := a.readState(ctx, s, names); err != nil {
		return nil, err
	}
	if others := slices.DeleteFunc(slices.Sorted(maps.Keys(s.State.Branches)), func(name string) bool { return slices.Contains(names, name) }); len(others) > 0 {
		if err := a.fetch(ctx, others); err != nil {
			return nil, err
		}
		names = append(names, others...)
	}
	if err := a.checkTargets(ctx, names); err != nil {
		return nil, err
	}
	a.bases = map[string]*branchBase{}
	for _, name := range names {
		if err := a.readBranch(ctx, s, name); err != nil {
			return nil, err
		}
	}
	if err := s.RecoverBootstrap(a.store, a.layout.Branch); err != nil {
		return nil, err
	}
	if a.present = s.Present; a.first.Ended.IsZero() {
		a.first = branch.FirstRead{Snapshot: *s, StateCommit: a.state, RunStarted: a.deps.Started, Ended: time.Now()}
	}
	return s, nil
}

func (a *attempt) fetch(ctx context.Context, names []string) error {
	commits := []string{a.remote[a.stateRef()], a.remote[a.formerRef()]}
	for _, name := range names {
		commits = append(commits, a.remote[a.ref(name)], a.remote[heads+name])
	}
	if err := a.target.FetchMissing(ctx, commits...); err != nil {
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

// tipOf chooses between origin's ref and the clone's. A push builds only on origin's, so that no local commit
// is published by accident. Without a push, a run builds on the clone's ref while that is ahead.
func (a *attempt) tipOf(ctx context.Context, ref string) (string, error) {
	local, remote := a.local[ref], a.remote[ref]
	if ref == a.stateRef() {
		local = cmp.Or(local, a.localFormer)
	}
	if a.deps.Push || local == "" {
		return remote, nil
	}
	if remote == "" {
		return local, nil
	}
	if isAhead, err := a.target.IsAncestor(ctx, remote, local); !isAhead {
		return remote, err
	}
	return local, nil
}

func (a *attempt) readState(ctx context.Context, s *branch.Snapshot, names []string) (err error) {
	if a.state, err = a.tipOf(ctx, a.stateRef()); err != nil {
		return err
	}
	// The clone's state describes the clone's branches, so it is useless once one of them is deleted or behind origin's.
	for i := 0; i < len(names) && a.state != a.remote[a.stateRef()]; i++ {
		ref := a.ref(names[i])
		tip, err := a.tipOf(ctx, ref)
		if err != nil {
			return err
		}
		if tip != a.local[ref] || i == 0 && tip == "" {
			a.state = a.remote[a.stateRef()]
		}
	}
	if a.state == "" {
		return nil
	}
	err = a.decodeState(ctx, s)
	if f, ok := errors.AsType[finding.Finding](err); ok && f.Severity == finding.Warning {
		// Go on as if there were no state: the branch itself shows which files are Sluice's, and how new they are.
		a.warnings, a.damaged, a.cacheFiles = append(a.warnings, f), true, nil
		clear(s.Written)
		return nil
	}
	return err
}

func (a *attempt) decodeState(ctx context.Context, s *branch.Snapshot) error {
	entries, err := a.entries(ctx, a.state)
	if err != nil {
		return err
	}
	var content []byte
	a.cacheFiles = map[string]string{}
	for _, entry := range entries {
		if at, isCopy := branch.ParseWrittenPath(entry.Path); isCopy && branch.MayWrite(at.Path, true) {
			s.Written[at] = entry.ID
		} else if name, isCache := strings.CutPrefix(entry.Path, stateCachePrefix); isCache {
			a.cacheFiles[name] = entry.ID
		} else if entry.Path == branch.StateFile {
			if content, err = a.target.Blob(entry.ID); err != nil {
				return branch.DamagedState(err.Error())
			}
		}
	}
	if len(entries) == 1 && entries[0].Path == branch.WithdrawnFile {
		// The first run was withdrawn, so there is no state yet.
		return nil
	}
	if content == nil {
		return branch.DamagedState("it has no " + branch.StateFile)
	}
	if s.State, err = branch.DecodeState(content); err != nil {
		return err
	}
	a.recorded, a.recordedFiles = content, maps.Clone(s.Written)
	return nil
}

func (a *attempt) readBranch(ctx context.Context, s *branch.Snapshot, name string) (err error) {
	recorded, isRecorded := s.State.Branches[name]
	b := &branchBase{ours: recorded.Commit}
	a.bases[name] = b
	if b.tip, err = a.tipOf(ctx, a.ref(name)); err != nil {
		return err
	}
	if b.tip == "" && isRecorded {
		a.rewound = append(a.rewound, a.ref(name))
	}
	if a.stagingSuffix != "" {
		if b.liveBranchTip, err = a.tipOf(ctx, heads+name); err != nil {
			return err
		}
	}
	if b.tip != "" && b.liveBranchTip != "" && b.liveBranchTip != b.tip {
		// Once the staging branch is merged, build on the live branch, including any hand edits to it.
		if isMerged, err := a.target.IsAncestor(ctx, b.tip, b.liveBranchTip); err != nil {
			return err
		} else if isMerged {
			b.tip = b.liveBranchTip
		}
	}
	if b.start() == "" {
		// Someone deleted the branch. Restore all of it, or Argo CD would prune what this run holds or doesn't select.
		for at, id := range s.Written {
			if at.Branch == name {
				s.Present[at] = id
			}
		}
		return nil
	}

	present, err := a.files(ctx, name, b.start())
	if err != nil {
		return err
	}
	maps.Copy(s.Present, present)
	switch {
	case !isRecorded:
		err = a.recoverBranch(ctx, s, name, present)
	case b.tip == "":
		return a.dropOffer(ctx, s, name, present)
	case b.tip != recorded.Commit:
		err = a.catchUp(ctx, s, name)
	}
	if err != nil || b.tip == "" || b.tip == b.liveBranchTip {
		return err
	}
	if b.liveBranchTip != "" {
		live, err := a.files(ctx, name, b.liveBranchTip)
		if err != nil {
			return err
		}
		maps.Copy(s.Live, live)
	}
	if b.liveEdits, err = a.findLiveEdits(ctx, name, recorded.Base, present); err != nil {
		return err
	}
	for at, id := range b.liveEdits {
		put(s.Present, at, id)
	}
	return nil
}

// files lists a commit of the named branch.
func (a *attempt) files(ctx context.Context, name, commit string) (branch.Files, error) {
	entries, err := a.entries(ctx, commit)
	files := make(branch.Files, len(entries))
	for _, entry := range entries {
		if entry.Kind != source.File {
			entry.ID = branch.NotAFile
		}
		files[branch.FilePath{Branch: name, Path: entry.Path}] = entry.ID
	}
	return files, err
}

// fileOf returns the content of a file at the top of a commit, or nil if the commit is "" or lacks the file.
func (a *attempt) fileOf(ctx context.Context, commit, name string) ([]byte, error) {
	if commit == "" {
		return nil, nil
	}
	entries, err := a.entries(ctx, commit)
	if i := slices.IndexFunc(entries, func(e source.Entry) bool { return e.Path == name && e.Kind == source.File }); i >= 0 {
		return a.target.Blob(entries[i].ID)
	}
	return nil, err
}

// entries lists a commit's files. The list is cached, because the branch is read before rendering and again after.
func (a *attempt) entries(ctx context.Context, commit string) ([]source.Entry, error) {
	entries, err := a.trees.Get(commit, func() ([]source.Entry, error) { return a.target.Entries(ctx, commit) })
	if err != nil {
		a.trees.Forget(commit)
	}
	return entries, err
}
