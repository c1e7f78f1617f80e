package fetch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const (
	ruleUnknown     = "revision-unknown"
	ruleUnreachable = "revision-unreachable"

	heads    = "refs/heads/"
	tags     = "refs/tags/"
	tracking = "refs/remotes/" + git.Origin + "/"
)

// resolver finds the commit of a branch, tag or commit id, and fetches it if the clone lacks it.
type resolver struct {
	repo *git.Repo
	// preferRemote is true if origin's refs take precedence over the clone's.
	preferRemote bool
	// remoteOnly is true if a name must exist on origin.
	remoteOnly bool
	// commits records the commit of each revision of the repository at url. It can also force a revision to a commit.
	commits *source.Commits
	url     string
}

// lookup is one attempt to resolve revisions. It lists the local and the remote refs at most once each.
type lookup struct {
	*resolver
	hasOrigin     bool
	local, remote func() (git.Refs, error)
	fetchHistory  func() error
	// remoteNames are origin's refs, once they have been listed.
	remoteNames []string
}

func (r *resolver) resolve(ctx context.Context, revisions []string) map[string]source.Pin {
	allRefs := slices.ContainsFunc(revisions, func(revision string) bool { return strings.HasPrefix(revision, "refs/") })
	l := &lookup{
		resolver:     r,
		hasOrigin:    r.repo.OriginURL(ctx) != "",
		local:        sync.OnceValues(func() (git.Refs, error) { return r.repo.LocalRefs(ctx) }),
		remote:       sync.OnceValues(func() (git.Refs, error) { return r.repo.RemoteRefs(ctx, allRefs) }),
		fetchHistory: sync.OnceValue(func() error { return r.repo.FetchHistory(ctx) }),
	}
	pins := map[string]source.Pin{}
	for _, revision := range revisions {
		tree, err := l.tree(ctx, revision)
		pins[revision] = source.Pin{Tree: tree, Err: err}
	}
	return pins
}

func (l *lookup) tree(ctx context.Context, revision string) (*source.Tree, error) {
	key := source.Revision{URL: l.url, Name: revision}
	ref, id := "", cmp.Or(l.commits.Forced[key], revision)
	if !git.IsFullCommit(id) {
		var err error
		if ref, id, err = l.findRef(ctx, revision); err != nil {
			return nil, err
		}
	}
	commit, err := l.ensureCommit(ctx, revision, id)
	if err != nil {
		return nil, err
	}
	tree, err := l.repo.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree.Pin, tree.Ref = revision, ref
	l.commits.Record(key, commit)
	return tree, nil
}

// findRef finds a branch or tag. If there is none and revision looks like a short commit id, it returns that as id.
func (l *lookup) findRef(ctx context.Context, revision string) (ref, id string, err error) {
	local, err := l.local()
	if err != nil {
		return "", "", err
	}
	localRef, localID, localErr := pick(preferTrackingBranches(local), revision)
	if !l.hasOrigin || !l.preferRemote && localRef != "" {
		return l.refOrCommit(revision, localRef, localID, localErr)
	}
	if !l.preferRemote && git.MayBeCommit(revision) {
		if commit, found := l.repo.Commit(ctx, revision); found {
			return "", commit, nil
		}
	}

	remote, err := l.remote()
	if err != nil {
		// The clone can answer for a tag or commit, which should never move. A stale branch or version range would be wrong.
		if !l.remoteOnly && (strings.HasPrefix(localRef, tags) && local.InRange(revision) == "" || localRef == "" && git.MayBeCommit(revision)) {
			return l.refOrCommit(revision, localRef, localID, localErr)
		}
		return "", "", unreachableError(revision, err)
	}
	l.remoteNames = slices.Collect(maps.Keys(remote))
	ref, id, err = pick(remote, revision)
	if ref != "" || err != nil {
		return ref, id, err
	}
	// Remote-tracking refs are ignored here, because origin has deleted that branch.
	if ref, id, err = pick(local, revision); ref != "" && l.remoteOnly {
		return "", "", finding.Errorf(ruleUnknown, "revision %q is in this clone but not on origin", revision).Fix("Push it first.")
	}
	return l.refOrCommit(revision, ref, id, err)
}

func (l *lookup) refOrCommit(revision, ref, id string, err error) (string, string, error) {
	switch {
	case ref != "" || err != nil:
		return ref, id, err
	case git.MayBeCommit(revision):
		return "", revision, nil
	}
	return "", "", l.unknownError(revision)
}

// ensureCommit returns the full id of a commit, and fetches the commit if the clone lacks it.
func (l *lookup) ensureCommit(ctx context.Context, revision, id string) (string, error) {
	commit, found := l.repo.Commit(ctx, id)
	if !found && l.hasOrigin && git.IsFullCommit(id) && l.repo.Fetch(ctx, id) == nil {
		commit, found = l.repo.Commit(ctx, id)
	}
	// git can't fetch by a short id, and some servers refuse a full id too.
	if !found && l.hasOrigin {
		if err := l.fetchHistory(); err != nil {
			return "", unreachableError(revision, err)
		}
		commit, found = l.repo.Commit(ctx, id)
	}
	if !found {
		return "", l.unknownError(revision)
	}
	return commit, nil
}

// preferTrackingBranches replaces each local branch with origin's remote-tracking branch of that name.
func preferTrackingBranches(local git.Refs) git.Refs {
	refs := maps.Clone(local)
	for name, id := range local {
		if branch, ok := strings.CutPrefix(name, tracking); ok {
			refs[heads+branch] = id
		}
	}
	return refs
}

func pick(refs git.Refs, revision string) (ref, id string, err error) {
	ref, ambiguous := refs.Pick(revision)
	if ambiguous {
		return "", "", finding.Errorf(ruleUnknown, "revision %q is both a branch and a tag, at different commits", revision).
			Fix("Write %s or %s.", heads+revision, tags+revision)
	}
	return ref, refs[ref], nil
}

func (l *lookup) unknownError(revision string) error {
	var names []string
	local, _ := l.local()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(preferTrackingBranches(local))), l.remoteNames) {
		names = append(names, strings.TrimPrefix(strings.TrimPrefix(name, heads), tags))
	}
	return finding.Errorf(ruleUnknown, "revision %q is not a branch, tag or commit of this repository", revision).
		Fix("Correct the name, or push the revision.%s", suggest.Hint(revision, names))
}

func unreachableError(revision string, cause error) error {
	return finding.Errorf(ruleUnreachable, "revision %q can't be fetched from origin: %v", revision, cause).
		Fix("Check the network and git's credentials. To get past brief outages, set retry on the fetch task.")
}
