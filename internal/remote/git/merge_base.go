package git

import (
	"context"
	"strings"
)

// MergeBase returns the newest commit of a branch that commit contains, or "" if none is found. tip is the branch's, and must be in the clone.
// In a shallow clone it may fetch some history from origin.
func (r *Repo) MergeBase(ctx context.Context, commit, tip string) string {
	base := r.localMergeBase(ctx, commit, tip)
	if base != "" || !r.IsShallow(ctx) {
		return base
	}
	const depth = "--depth=100"
	// Origin lacks a commit that was made here.
	if r.fetch(ctx, depth, Origin, tip, commit) != nil && r.fetch(ctx, depth, Origin, tip) != nil {
		return ""
	}
	return r.localMergeBase(ctx, commit, tip)
}

// localMergeBase also follows the commit's parents where a shallow clone hides them, as in CI's clone of a pull request's merge commit.
func (r *Repo) localMergeBase(ctx context.Context, commit, tip string) string {
	args := []string{"merge-base", tip, commit}
	object, _ := r.Run(ctx, "cat-file", "commit", commit) // If it is missing, merge-base fails too.
	header, _, _ := strings.Cut(object, "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		if parent, isParent := strings.CutPrefix(line, "parent "); isParent && IsFullCommit(parent) {
			if _, found := r.Commit(ctx, parent); found {
				args = append(args, parent)
			}
		}
	}
	base, err := r.Run(ctx, args...)
	if err != nil {
		return ""
	}
	return base
}
