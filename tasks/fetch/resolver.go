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

// resolver finds the commit behind a branch, tag or commit id, and fetches it if need be.
type resolver struct {
	repo *git.Repo
	// preferRemote asks origin before it believes this clone's refs.
	preferRemote bool
	// remoteOnly refuses a name that origin lacks.
	remoteOnly bool
	// commits is told what each revision of the repository at url came to, and may dictate that.
	commits *source.Commits
	url     string
}

// lookup is one attempt, which lists refs at most once.
type lookup struct {
	*resolver
	hasOrigin     bool
	local, remote func() (git.Refs, error)
	fetchHistory  func() error
	// remoteNames are origin's refs, if it has been asked.
	remoteNames []string
}

func (r *resolver) resolve(ctx context.Context, revisions []string) map[string]source.Pin {
	unusualRefs := slices.ContainsFunc(revisions, func(revision string) bool { return strings.HasPrefix(revision, "refs/") })
	l := &lookup{
		resolver:     r,
		hasOrigin:    r.repo.OriginURL(ctx) != "",
		local:        sync.OnceValues(func() (git.Refs, error) { return r.repo.LocalRefs(ctx) }),
		remote:       sync.OnceValues(func() (git.Refs, error) { return r.repo.RemoteRefs(ctx, unusualRefs) }),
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
		if ref, id, err = l.name(ctx, revision); err != nil {
			return nil, err
		}
	}
	commit, err := l.obtain(ctx, revision, id)
	if err != nil {
		return nil, err
	}
	tree, err := l.repo.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree.Pin, tree.Ref = revision, ref
	l.commits.Note(key, commit)
	return tree, nil
}

// name finds a branch or tag. If there is none and revision may be a short commit id, it returns that.
func (l *lookup) name(ctx context.Context, revision string) (ref, id string, err error) {
	local, err := l.local()
	if err != nil {
		return "", "", err
	}
	localRef, localID, localErr := pick(asOriginLastHadThem(local), revision)
	if !l.hasOrigin || !l.preferRemote && localRef != "" {
		return l.orCommit(revision, localRef, localID, localErr)
	}
	if !l.preferRemote && git.MayBeCommit(revision) {
		if commit, found := l.repo.Commit(ctx, revision); found {
			return "", commit, nil
		}
	}

	remote, err := l.remote()
	if err != nil {
		// A tag or commit is not expected to move. A stale branch or range would give a wrong result.
		if !l.remoteOnly && (strings.HasPrefix(localRef, tags) && local.InRange(revision) == "" || localRef == "" && git.MayBeCommit(revision)) {
			return l.orCommit(revision, localRef, localID, localErr)
		}
		return "", "", unreachable(revision, err)
	}
	l.remoteNames = slices.Collect(maps.Keys(remote))
	ref, id, err = pick(remote, revision)
	if ref != "" || err != nil {
		return ref, id, err
	}
	// Remote-tracking refs don't count now: origin has deleted that branch.
	if ref, id, err = pick(local, revision); ref != "" && l.remoteOnly {
		return "", "", finding.Errorf(ruleUnknown, "revision %q is in this clone but not on origin", revision).Fix("Push it first.")
	}
	return l.orCommit(revision, ref, id, err)
}

func (l *lookup) orCommit(revision, ref, id string, err error) (string, string, error) {
	switch {
	case ref != "" || err != nil:
		return ref, id, err
	case git.MayBeCommit(revision):
		return "", revision, nil
	}
	return "", "", l.unknown(revision)
}

// obtain returns the full id of a commit, which it fetches if the clone lacks it.
func (l *lookup) obtain(ctx context.Context, revision, id string) (string, error) {
	commit, found := l.repo.Commit(ctx, id)
	if !found && l.hasOrigin && git.IsFullCommit(id) && l.repo.Fetch(ctx, id) == nil {
		commit, found = l.repo.Commit(ctx, id)
	}
	// A short id can't be asked for, and some servers won't be asked for a full one.
	if !found && l.hasOrigin {
		if err := l.fetchHistory(); err != nil {
			return "", unreachable(revision, err)
		}
		commit, found = l.repo.Commit(ctx, id)
	}
	if !found {
		return "", l.unknown(revision)
	}
	return commit, nil
}

// asOriginLastHadThem lets origin's branches stand over the clone's own.
func asOriginLastHadThem(local git.Refs) git.Refs {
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

func (l *lookup) unknown(revision string) error {
	var names []string
	local, _ := l.local()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(asOriginLastHadThem(local))), l.remoteNames) {
		names = append(names, strings.TrimPrefix(strings.TrimPrefix(name, heads), tags))
	}
	return finding.Errorf(ruleUnknown, "revision %q is not a branch, tag or commit of this repository", revision).
		Fix("Correct the name, or push the revision.%s", suggest.Hint(revision, names))
}

func unreachable(revision string, cause error) error {
	return finding.Errorf(ruleUnreachable, "revision %q can't be had from origin: %v", revision, cause).
		Fix("Check the network and git's credentials. Setting retry on the fetch task rides out short faults.")
}
