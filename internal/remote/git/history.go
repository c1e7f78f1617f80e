package git

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// FetchMissing fetches the commits that this repository doesn't have. Empty ids are skipped.
func (r *Repo) FetchMissing(ctx context.Context, commits ...string) error {
	wanted := nonEmpty(commits)
	if len(wanted) == 0 {
		return nil
	}
	// A killed fetch can leave a commit without its files, so check for all of its objects.
	complete := Command{
		Args:  []string{"rev-list", "--objects", "--missing=allow-promisor", "--quiet", "--stdin", "--not", "--all"},
		Stdin: strings.NewReader(strings.Join(wanted, "\n") + "\n"),
	}
	if _, err := r.Exec(ctx, complete); err == nil {
		return nil
	}
	return r.Fetch(ctx, wanted...)
}

// IsAncestor reports whether a is b or an ancestor of b, using only local history. It is false if either commit is missing.
func (r *Repo) IsAncestor(ctx context.Context, a, b string) (bool, error) {
	if a == b {
		return true, nil
	}
	_, err := r.Run(ctx, "merge-base", "--is-ancestor", a, b)
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.ExitCode() == 1 {
		return err == nil, nil
	}
	for _, commit := range []string{a, b} {
		if _, found := r.Commit(ctx, commit); !found {
			return false, context.Cause(ctx)
		}
	}
	return false, err
}

// Relation is the order of two commits in history.
type Relation int

// The relations.
const (
	Unrelated Relation = iota
	Before
	Same
	After
)

// Relate returns whether a is before, after or the same as b, using only local history.
func (r *Repo) Relate(ctx context.Context, a, b string) (Relation, error) {
	if a == b {
		return Same, nil
	}
	if after, err := r.IsAncestor(ctx, b, a); after || err != nil {
		return After, err
	}
	if before, err := r.IsAncestor(ctx, a, b); before || err != nil {
		return Before, err
	}
	return Unrelated, nil
}

// RelateFetching is like Relate, but fetches as much history as it needs to be sure.
// tip is a commit on origin that probably descends from both a and b. If tip is empty, nothing is fetched.
func (r *Repo) RelateFetching(ctx context.Context, a, b, tip string) (Relation, error) {
	relation, err := r.Relate(ctx, a, b)
	if relation != Unrelated || err != nil || tip == "" {
		return relation, err
	}
	fetches := [][]string{{Origin, tip}}
	if r.IsShallow(ctx) {
		// Most runs are a few commits apart. --deepen and --unshallow would fetch the rendered branch's history too.
		fetches = [][]string{{"--depth=50", Origin, tip}, {"--depth=1000", Origin, tip}, {"--depth=100000000", Origin, tip}}
	}
	for _, args := range fetches {
		if err := r.fetch(ctx, args...); err != nil {
			return Unrelated, err
		}
		if relation, err = r.Relate(ctx, a, b); relation != Unrelated || err != nil {
			return relation, err
		}
	}
	for _, commit := range []string{a, b} {
		if _, found := r.Commit(ctx, commit); !found {
			// Origin has just responded, so this fails only for a commit that was rewritten or never pushed.
			_ = r.fetch(ctx, Origin, commit)
		}
	}
	return r.Relate(ctx, a, b)
}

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
