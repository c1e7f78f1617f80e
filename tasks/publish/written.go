package publish

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// This file works out what Sluice last wrote on a branch whose tip is not the commit that the state records.
// Whatever else the branch has is a person's doing.

// recoverBranch reads a branch that has no state from its history.
func (a *attempt) recoverBranch(ctx context.Context, s *branch.Snapshot, name string, present branch.Files) error {
	b := a.bases[name]
	commits, err := a.wholeHistory(ctx, name)
	if err != nil {
		return err
	}
	for _, c := range commits {
		s.AddUnrecorded(c.Message)
	}
	a.stateIsLost = a.stateIsLost || name == a.layout.Branch && len(s.Unrecorded) > 0
	own := ownCommits(commits)
	if len(own) > 0 && b.tip != "" {
		b.ours = own[len(own)-1].ID
	}
	// A pull request may be squashed under any message, so with staging the history can't tell Sluice's changes from people's.
	if len(own) == 0 || len(own) == len(commits) || a.stagingSuffix != "" {
		return a.setWritten(s, name, present)
	}
	written, err := a.files(ctx, name, own[0].ID)
	if err != nil {
		return err
	}
	return a.replay(ctx, s, name, written, own[1:])
}

// catchUp adds the commits of Sluice's that were pushed without their state. Sluice never rewrites a branch, so they
// descend from the recorded commit. After a reset, a revert or an amendment there are none, and the state stands.
func (a *attempt) catchUp(ctx context.Context, s *branch.Snapshot, name string) error {
	b, since := a.bases[name], []string{a.bases[name].tip}
	if b.ours != "" {
		if isAhead, err := a.descendsFrom(ctx, name, b.tip, b.ours); !isAhead {
			a.rewound = append(a.rewound, a.ref(name))
			return err
		}
		since = append(since, "--ancestry-path", "^"+b.ours)
	}
	commits, err := a.target.Log(ctx, since...)
	if err != nil || len(ownCommits(commits)) == 0 {
		return err
	}
	all, err := a.wholeHistory(ctx, name)
	if err != nil {
		return err
	}
	isNew := map[string]bool{}
	for _, c := range commits {
		isNew[c.ID] = true
	}
	own := slices.DeleteFunc(ownCommits(all), func(c git.CommitInfo) bool { return !isNew[c.ID] })
	if len(own) == 0 {
		return nil
	}
	for _, c := range own {
		b.ours = c.ID
		s.AddUnrecorded(c.Message)
	}
	written := filesOn(s.Written, name)
	if err := a.replay(ctx, s, name, written, own); err != nil {
		return err
	}
	// A cluster's branch can have a new folder whose Argo CD Application never reached the main branch.
	for at, id := range written {
		if s.Written[at] != "" {
			continue
		}
		if isOurs, err := branch.LooksGenerated(a.store, at.Path, id); err != nil {
			return err
		} else if isOurs {
			s.Written[at] = id
		}
	}
	return nil
}

// ownCommits returns the commits that Sluice made. It leaves out a copy of an earlier one, such as a cherry-pick.
func ownCommits(commits []git.CommitInfo) (own []git.CommitInfo) {
	seen := map[[3]string]bool{}
	for _, c := range commits {
		if key := originalOf(c); !seen[key] && branch.IsOwnMessage(c.Message) {
			seen[key], own = true, append(own, c)
		}
	}
	return own
}

// originalOf returns what a commit shares with its amended, rebased and cherry-picked copies.
func originalOf(c git.CommitInfo) [3]string { return [3]string{c.Author, c.Date, c.Message} }

// replay applies the changes of commits to written, and takes the result for what Sluice wrote on the branch.
func (a *attempt) replay(ctx context.Context, s *branch.Snapshot, name string, written branch.Files, commits []git.CommitInfo) error {
	err := a.target.EachChange(ctx, commits, func(change git.FileChange) {
		put(written, branch.FilePath{Branch: name, Path: change.Path}, change.After)
	})
	if err != nil {
		return err
	}
	return a.setWritten(s, name, written)
}

// setWritten replaces what s.Written has for a branch with those of files that are Sluice's.
func (a *attempt) setWritten(s *branch.Snapshot, name string, files branch.Files) error {
	maps.DeleteFunc(s.Written, func(at branch.FilePath, id string) bool { return at.Branch == name && files[at] != id })
	return (&branch.Snapshot{Present: files, Written: s.Written, State: s.State}).RecoverWritten(a.store, name)
}

// dropOffer is for a staging branch that was deleted. Whether it was merged or abandoned, the live branch now has what
// Sluice wrote, apart from hand edits.
func (a *attempt) dropOffer(ctx context.Context, s *branch.Snapshot, name string, live branch.Files) error {
	recorded := s.State.Branches[name]
	edits, err := a.findLiveEdits(ctx, name, recorded.Base, filesOn(s.Written, name))
	if err != nil {
		return err
	}
	for at := range edits {
		put(live, at, s.Written[at])
	}
	for _, path := range recorded.Edited {
		at := branch.FilePath{Branch: name, Path: path}
		put(live, at, s.Written[at])
	}
	return a.setWritten(s, name, live)
}

// findLiveEdits returns the hand edits to Sluice's files on the live branch since the commit base. offered are the files of the
// staging branch. A file that differs from them is no edit if it only waits for a pull request.
func (a *attempt) findLiveEdits(ctx context.Context, name, base string, offered branch.Files) (branch.Files, error) {
	b := a.bases[name]
	if base == "" || b.liveBranchTip == "" || base == b.liveBranchTip {
		return nil, nil
	}
	if err := a.target.FetchMissing(ctx, base); err != nil {
		// Origin has dropped that commit, so there is nothing to compare with.
		return nil, context.Cause(ctx)
	}
	changed, err := a.target.Diff(ctx, base, b.liveBranchTip)
	if err != nil {
		return nil, err
	}
	// A pull request that was merged and reverted leaves no difference from base, so any file that differs from the offer may be an edit.
	live, err := a.files(ctx, name, b.liveBranchTip)
	if err != nil {
		return nil, err
	}
	suspects := branch.Files{}
	for _, files := range []branch.Files{live, offered} {
		for at, id := range files {
			if live[at] == offered[at] {
				continue
			}
			if isOurs, err := branch.LooksGenerated(a.store, at.Path, id); err != nil {
				return nil, err
			} else if isOurs {
				suspects[at] = live[at]
			}
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	onLive, bySluice, err := a.versionsSince(ctx, name, base, suspects)
	moved := map[string]bool{}
	for _, edit := range changed {
		moved[edit.Path] = true
	}
	maps.DeleteFunc(suspects, func(at branch.FilePath, id string) bool {
		wasMerged := onLive[version{at.Path, offered[at]}]
		return !wasMerged && (!moved[at.Path] || bySluice[version{at.Path, id}])
	})
	return suspects, err
}

// version is a file with one content. blob is empty for a file that is absent.
type version struct{ path, blob string }

// versionsSince returns the versions of files that changed on the live branch after base, and those that Sluice has offered since.
func (a *attempt) versionsSince(ctx context.Context, name, base string, files branch.Files) (onLive, bySluice map[version]bool, err error) {
	b := a.bases[name]
	if _, err := a.descendsFrom(ctx, name, b.liveBranchTip, base); err != nil {
		return nil, nil, err
	}
	isWanted := func(change git.FileChange) bool {
		_, wanted := files[branch.FilePath{Branch: name, Path: change.Path}]
		return wanted
	}
	onLive, bySluice = map[version]bool{}, map[version]bool{}
	commits, err := a.target.Log(ctx, "--first-parent", b.liveBranchTip, "^"+base)
	if err != nil {
		return nil, nil, err
	}
	err = a.target.EachChange(ctx, commits, func(change git.FileChange) {
		if isWanted(change) {
			onLive[version{change.Path, change.Before}], onLive[version{change.Path, change.After}] = true, true
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if commits, err = a.target.Log(ctx, b.liveBranchTip, b.start(), "^"+base); err != nil {
		return nil, nil, err
	}
	commits = slices.DeleteFunc(commits, func(c git.CommitInfo) bool { return !branch.IsMergeMessage(c.Message) })
	return onLive, bySluice, a.target.EachChange(ctx, commits, func(change git.FileChange) {
		if isWanted(change) {
			bySluice[version{change.Path, change.After}] = true
		}
	})
}

// editsLeft lists the paths on a branch where a hand edit outlasts the plan.
func (a *attempt) editsLeft(name string) (paths []string) {
	written := a.plan.Files.Written
	for _, files := range []branch.Files{written, a.present} {
		for at, id := range files {
			if at.Branch != name || a.present[at] == written[at] {
				continue
			}
			_, isReplaced := a.plan.Files.Edits[at]
			if isOurs, _ := branch.LooksGenerated(a.store, at.Path, id); isOurs && !isReplaced {
				paths = append(paths, at.Path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// originTips returns the commits that origin has for a branch and its staging branch. It is empty if origin can't be asked.
func (a *attempt) originTips(name string) []string {
	if !a.originAnswered {
		return nil
	}
	tips := []string{a.remote[a.ref(name)], a.remote[heads+name]}
	for i, tip := range tips {
		if from, isUnpushed := a.unpushed[tip]; isUnpushed {
			tips[i] = from
		}
	}
	return slices.DeleteFunc(slices.Compact(tips), func(commit string) bool { return commit == "" })
}

// descendsFrom reports whether ancestor is in the history of tip, a commit of the named branch. In a shallow clone it fetches that history.
func (a *attempt) descendsFrom(ctx context.Context, name, tip, ancestor string) (bool, error) {
	if isIn, err := a.target.IsAncestor(ctx, ancestor, tip); isIn || err != nil || !a.target.IsShallow(ctx) {
		return isIn, err
	}
	tips := a.originTips(name)
	if len(tips) == 0 {
		return false, nil
	}
	isIn, err := a.target.IsInHistory(ctx, ancestor, tip, tips[max(slices.Index(tips, tip), 0)])
	if err != nil {
		return false, fetchFailure(ctx, err)
	}
	return isIn, nil
}

// wholeHistory returns the commits of a branch, and of its live branch if it has one, oldest first.
func (a *attempt) wholeHistory(ctx context.Context, name string) ([]git.CommitInfo, error) {
	for _, tip := range a.originTips(name) {
		if err := a.target.FetchAncestors(ctx, tip); err != nil {
			return nil, fetchFailure(ctx, err)
		}
	}
	b := a.bases[name]
	return a.target.Log(ctx, b.start(), cmp.Or(b.liveBranchTip, b.tip))
}

func filesOn(files branch.Files, name string) branch.Files {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(at branch.FilePath, _ string) bool { return at.Branch != name })
	return files
}

// put sets a file's blob, or deletes the file if blob is empty.
func put(files branch.Files, at branch.FilePath, blob string) {
	if files[at] = blob; blob == "" {
		delete(files, at)
	}
}
