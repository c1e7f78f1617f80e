package git

import (
	"context"
	"strings"
)

// FetchableCommit returns a commit near the given one that other clones can fetch, because it is on the source branch.
// That is the commit itself if possible. The result is empty if none is found.
func (r *Repo) FetchableCommit(ctx context.Context, commit, branch string) string {
	hasOrigin, ref := r.OriginURL(ctx) != "", "refs/heads/"+branch
	if hasOrigin {
		ref = "refs/remotes/" + Origin + "/" + branch
	}
	if base, err := r.Run(ctx, "merge-base", commit, ref); err == nil {
		return base
	}
	// A CI clone of a pull request has only one commit and no branches.
	if hasOrigin {
		refs, _ := r.RemoteRefsLike(ctx, "refs/heads/"+branch)
		if tip := refs["refs/heads/"+branch]; tip != "" && r.FetchMissing(ctx, tip) == nil {
			return tip
		}
	}
	tip, _ := r.Commit(ctx, ref)
	return tip
}

// Tracked returns the paths in the index.
func (r *Repo) Tracked(ctx context.Context) (map[string]bool, error) {
	listing, err := r.Run(ctx, "ls-files", "-z")
	paths := map[string]bool{}
	for name := range strings.SplitSeq(listing, "\x00") {
		paths[name] = true
	}
	return paths, err
}
