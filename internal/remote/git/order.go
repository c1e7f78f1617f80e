package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/input"
)

// CurrentCommit returns the commit that a branch, tag or range names now: on origin, or in this repository if it has no origin.
func (r *Repo) CurrentCommit(ctx context.Context, revision string) (_ string, err error) {
	var refs Refs
	switch {
	case r.OriginURL(ctx) == "":
		refs, err = r.LocalRefs(ctx)
	case strings.HasPrefix(revision, "refs/"):
		refs, err = r.RemoteRefsLike(ctx, revision, revision+"^{}")
	default:
		refs, err = r.RemoteRefsLike(ctx, "HEAD", "refs/heads/*", "refs/tags/*")
	}
	ref, _ := refs.Pick(revision)
	if err == nil && ref == "" {
		err = fmt.Errorf("there is no branch or tag %s", revision)
	}
	return refs[ref], err
}

// Order returns the age of ours against theirs, which are two earlier positions of a ref. now is its position on origin.
// If that is empty, only local history is used.
func (r *Repo) Order(ctx context.Context, ours, theirs, now string) (input.Order, error) {
	if !IsFullCommit(theirs) {
		return input.Unknown, nil
	}
	if now != "" {
		// A commit that the ref has lost was there before the reset that dropped it.
		hasOurs, err := r.IsInHistory(ctx, ours, now, now)
		if err != nil {
			return input.Unknown, err
		}
		if hasTheirs, err := r.IsInHistory(ctx, theirs, now, now); err != nil || hasOurs != hasTheirs {
			return map[bool]input.Order{true: input.Newer, false: input.Older}[hasOurs], err
		}
	}
	relation, err := r.RelateFetching(ctx, ours, theirs, now)
	return map[Relation]input.Order{Before: input.Older, After: input.Newer}[relation], err
}

// IsInHistory reports whether commit is of, or one of its ancestors. tip is as for RelateFetching.
func (r *Repo) IsInHistory(ctx context.Context, commit, of, tip string) (bool, error) {
	if of == "" {
		return false, nil
	}
	relation, err := r.RelateFetching(ctx, commit, of, tip)
	return relation == Before || relation == Same, err
}

// FetchAncestors fetches a commit of origin's with all its history.
func (r *Repo) FetchAncestors(ctx context.Context, commit string) error {
	if r.IsShallow(ctx) {
		return r.fetch(ctx, "--depth=100000000", Origin, commit)
	}
	if _, found := r.Commit(ctx, commit); found {
		return nil
	}
	return r.fetch(ctx, Origin, commit)
}

// FetchParents makes sure that a shallow clone has the parents of a commit of origin's.
func (r *Repo) FetchParents(ctx context.Context, commit string) error {
	if !r.IsShallow(ctx) {
		return nil
	}
	return r.fetch(ctx, "--depth=2", Origin, commit)
}

// Latest returns those of commits that are no ancestor of another. It leaves out any that this repository lacks.
func (r *Repo) Latest(ctx context.Context, commits []string) ([]string, error) {
	listing, err := r.Exec(ctx, Command{Args: []string{"rev-list", "--parents", "--ignore-missing", "--stdin"}, Stdin: strings.NewReader(strings.Join(commits, "\n") + "\n")})
	var listed []string
	isParent := map[string]bool{}
	for line := range strings.Lines(listing) {
		ids := strings.Fields(line)
		listed = append(listed, ids[0])
		for _, parent := range ids[1:] {
			isParent[parent] = true
		}
	}
	return slices.DeleteFunc(listed, func(commit string) bool { return isParent[commit] }), err
}
