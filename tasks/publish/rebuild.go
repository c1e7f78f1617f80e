package publish

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// A pending commit is not on origin yet. As a parent of the state's commit it would be, but some hosts refuse merge commits.
// So the state has the commit's text and the paths that it changes, and another run builds the same commit from those.
// That also limits what a forged state can make a run push.

// rebuild stores the commit of another run's move. It reports false if this task could not have made that move.
func (a *attempt) rebuild(ctx context.Context, d *delivery, m branch.Move) (bool, error) {
	commit := git.ParseCommit(m.Commit)
	name, isStaged := strings.CutSuffix(m.Branch, a.stagingSuffix)
	live := ""
	switch {
	case a.stagingSuffix != "" && m.StartsLiveBranch():
		name = m.Branch
	case !isStaged, m.Commit != nil && !branch.IsOwnMessage(commit.Message):
		return false, nil
	case a.stagingSuffix != "":
		live = a.remote[heads+name]
	}
	if err := a.target.FetchMissing(ctx, m.From, live); err != nil {
		return false, fetchFailure(ctx, err)
	}
	if mayWrite, err := a.mayWrite(ctx, name, m); !mayWrite {
		return false, err
	}
	if m.Commit == nil {
		// The staging branch only catches up with the live branch.
		return a.movesForward(ctx, m.From, live, []string{m.To})
	}
	if i := slices.IndexFunc(d.Moves, func(o branch.Move) bool { return o.Branch == name && o.StartsLiveBranch() }); i >= 0 && live == "" && name != m.Branch {
		live = d.Moves[i].To
	}
	if isForward, err := a.movesForward(ctx, m.From, live, commit.Parents); !isForward {
		return false, err
	}
	if tree, err := a.rebuildTree(ctx, d, name, m, commit.Parents); tree != commit.Tree || err != nil {
		return false, err
	}
	id, err := a.target.StoreCommit(ctx, m.Commit)
	return id == m.To, err
}

// mayWrite reports whether a move of the named branch changes only what this task publishes.
func (a *attempt) mayWrite(ctx context.Context, name string, m branch.Move) (bool, error) {
	isMain := name == a.layout.Branch
	if !isMain && !a.hasClusterBranch || slices.ContainsFunc(m.Files, func(path string) bool { return !branch.MayWrite(path, isMain) }) {
		return false, nil
	}
	if err := a.checkTargets(ctx, []string{name}); err != nil {
		return false, err
	}
	if isMain || m.From == "" || a.fleet != nil && slices.Contains(a.fleet.Branches(), name) {
		return true, nil
	}
	// A run with a filter, or of another commit, doesn't know every cluster's branch.
	files, err := a.files(ctx, name, m.From)
	if err != nil {
		return false, err
	}
	return branch.IsClusterBranch(a.store, files)
}

// movesForward reports whether a commit with these parents descends from from, and brings no history but that of live.
func (a *attempt) movesForward(ctx context.Context, from, live string, parents []string) (bool, error) {
	isForward := from == "" || slices.Contains(parents, from)
	for _, parent := range parents {
		if parent == from || parent == live {
			continue
		}
		if isLive, err := a.isInHistory(ctx, parent, live, live); !isLive {
			return false, err
		}
	}
	if isForward || len(parents) == 0 {
		return isForward, nil
	}
	return a.isInHistory(ctx, from, parents[0], live)
}

// rebuildTree returns the tree of the first parent, with m.Merged as the second one has them, and m.Files as the state has them.
func (a *attempt) rebuildTree(ctx context.Context, d *delivery, name string, m branch.Move, parents []string) (_ string, err error) {
	var edits []git.Edit
	base := ""
	if len(parents) > 0 {
		base = parents[0]
	}
	if len(parents) > 1 {
		if edits, err = a.target.Diff(ctx, base, parents[1]); err != nil {
			return "", err
		}
		merged := slices.Sorted(slices.Values(m.Merged))
		edits = slices.DeleteFunc(edits, func(edit git.Edit) bool {
			_, isMerged := slices.BinarySearch(merged, edit.Path)
			return !isMerged
		})
	}
	if d.written == nil {
		entries, err := a.entries(ctx, d.state)
		if err != nil {
			return "", err
		}
		d.written = branch.Files{}
		for _, entry := range entries {
			if at, isCopy := branch.ParseWrittenPath(entry.Path); isCopy && entry.Kind == source.File {
				d.written[at] = entry.ID
			}
		}
	}
	for _, path := range m.Files {
		edits = append(edits, git.Edit{Path: path, ID: d.written[branch.FilePath{Branch: name, Path: path}]})
	}
	return a.target.WriteTree(ctx, base, edits)
}
