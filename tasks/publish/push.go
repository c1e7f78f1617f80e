package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const (
	// An attempt loses only when another publisher wins, so this many publishers at once all get through.
	maxAttempts = 50
	// A lock that lasts this many attempts while no ref moves doesn't belong to another push.
	maxLockRetries = 6
	// A push requires the source branch not to have moved until that has failed so often. A busy branch must not starve it.
	maxSourceMoves = 3

	// seenRefs record where origin's branches were. That shortens the next fetch, and tells origin's commits from the user's.
	seenRefs = "refs/sluice/seen/"
)

// outcome is the result of one attempt.
type outcome struct {
	plan plan.Plan
	// refs has the new commit of the state and of every branch that it describes.
	refs git.Refs
	// committed are the refs of the branches that get a commit.
	committed []string
	// withheld is true if on_failure stopped the whole publication.
	withheld bool
	warnings []finding.Finding
}

// attempt is one pass from reading the refs to moving them.
type attempt struct {
	*publication
	outcome
	local, remote git.Refs
	// originAnswered is false if remote is only what the clone last fetched.
	originAnswered bool
	// state is the commit that recorded and recordedFiles were read from, if any.
	state         string
	recorded      []byte
	recordedFiles branch.Files
	// cacheFiles has the blob id of each file of the result cache in that commit.
	cacheFiles map[string]string
	// damaged is true if that commit couldn't be read. The next state then starts from an empty tree.
	damaged bool
	// stateIsLost is true if Sluice has published to the branch, and no state says so.
	stateIsLost bool
	bases       map[string]*branchBase
	// present has the files on the branches, and before is the state that was read.
	present branch.Files
	before  branch.State
	// unmoved has the source branch, if the push can check that it is still where this attempt found it.
	unmoved git.Refs
}

// publishWithRetries publishes the fleet. Each time it loses a race, it plans again on the new tips.
func (p *publication) publishWithRetries(ctx context.Context) (*outcome, error) {
	if err := p.store.Flush(); err != nil {
		return nil, err
	}
	planner := planner{p.parents, p.store.ID}
	lock, err := cmp.Or(p.deps.Checkout, p.target).Lock(ctx, "publish", "packed-refs")
	if err != nil {
		return nil, err
	}
	defer lock.Unlock()

	for number, lockRetries, sourceMoves := 1, 0, 0; ; number++ {
		a := &attempt{publication: p}
		if err := a.prepare(ctx, planner); err != nil || a.withheld || p.deps.DryRun {
			return &a.outcome, err
		}
		if sourceMoves < maxSourceMoves {
			a.unmoved = a.sourceBranchToCheck()
		}
		// If this run is killed, the next one removes the lock files that git left for these refs.
		if err := lock.MayLock(a.refsToLock()...); err != nil {
			return nil, err
		}
		pushErr := a.push(ctx)
		if pushErr == nil {
			return a.finish(ctx)
		}
		if errors.Is(pushErr, git.ErrPrePushHook) {
			return nil, finding.Errorf(ruleRefused, "%v", pushErr).
				Fix("Make the hook accept the branch and %s, or publish from a clone that has no such hook.", p.stateRef())
		}
		// Hosts report a lost race in many different words, so look at whether the refs moved.
		now, err := a.listRemote(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, finding.Errorf(ruleRemote, "the push failed, and origin no longer answers: %v", pushErr).Fix(remoteRemedy)
		case a.agree(now, a.refs):
			// The push succeeded, and only its response was lost.
			return a.finish(ctx)
		case !a.agree(now, a.remote):
			lockRetries = 0
		case errors.Is(pushErr, git.ErrMoved):
			sourceMoves++
		case errors.Is(pushErr, git.ErrConcurrentPush) && lockRetries < maxLockRetries:
			lockRetries++
		case errors.Is(pushErr, git.ErrConcurrentPush):
			return nil, finding.Errorf(ruleRemote, "origin can't lock a ref, although no other push is changing it: %v", pushErr).
				Fix("Run again. If it fails again, look on origin for a stale lock, or a branch whose name clashes.")
		default:
			return nil, finding.Errorf(ruleRefused, "origin refused the push: %v", pushErr).
				Fix("Check that these credentials may push to the branch and to %s, that no protection rule or hook forbids it, and that the host accepts atomic pushes.", p.stateRef())
		}
		if number == maxAttempts {
			return nil, finding.Errorf(ruleRemote, "other pushes came first %d times in a row: %v", maxAttempts, pushErr).Fix("Run again, with fewer runs at once.")
		}
		select {
		case <-time.After(rand.N(min(50*time.Millisecond<<min(number, 8), 2*time.Second))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// finish follows a push that succeeded.
func (a *attempt) finish(ctx context.Context) (*outcome, error) {
	var undone []finding.Finding
	var checks sync.WaitGroup
	if a.deps.Push && len(a.committed) > 0 {
		checks.Go(func() { undone = a.findUndone(ctx) })
	}
	err := a.updateClone(ctx)
	checks.Wait()
	a.warnings = append(a.warnings, undone...)
	return &a.outcome, err
}

const remoteRemedy = "Check the network and git's credentials. To survive short outages, set retry on the publish task."

func (a *attempt) listRefs(ctx context.Context) (err error) {
	if a.local, err = a.target.LocalRefs(ctx); err != nil {
		return err
	}
	if a.hasOrigin {
		a.remote, err = a.listRemote(ctx)
		if a.originAnswered = err == nil; ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil && (a.deps.Push || a.target != a.deps.Checkout) {
			return finding.Errorf(ruleRemote, "origin can't be read: %v", err).Fix(remoteRemedy)
		}
		if err != nil {
			a.warnings = append(a.warnings, finding.Warningf(ruleRemote, "origin can't be read, so this builds on what the clone has: %v", err))
			a.remote = lastFetched(a.local)
		}
	}
	return nil
}

// prepare makes the commits, and moves no ref.
func (a *attempt) prepare(ctx context.Context, planner planner) error {
	if err := a.listRefs(ctx); err != nil {
		return err
	}
	snapshot, err := a.read(ctx, a.fleet.Branches())
	if err != nil {
		return err
	}
	if err := a.checkRepoURL(snapshot.State); err != nil {
		return err
	}
	history, err := a.history(ctx, a.remote)
	if err != nil {
		return err
	}
	if a.stateIsLost && history.tip != "" {
		// A run that changed no file left nothing on the branch, so any commit up to the tip may have been published.
		snapshot.Unrecorded = append(snapshot.Unrecorded, history.tip)
	}
	if snapshot.Unrecorded, err = history.latest(ctx, snapshot.Unrecorded); err != nil {
		return err
	}
	a.before = snapshot.State
	run := branch.Run{
		SourceCommit: a.provenance.SourceCommit, Filter: a.deps.Filter, History: history,
		Inputs: a.inputs(ctx), First: a.first, Overlapped: a.state != a.first.StateCommit, Blobs: a.store,
	}
	rules := a.rules(ctx, a.deps)
	rules.NoCache, rules.Projects, rules.HasSyncWindows = a.deps.Cache.NoCache, a.projects.decide, a.projects.registry.HasSyncWindows
	if a.hydrator {
		if rules.Hydrator, err = a.describeSource(ctx); err != nil {
			return err
		}
	}
	if a.plan, err = planner.plan(ctx, snapshot, a.fleet, run, rules); err != nil {
		return err
	}
	if a.deps.Filter.MustMatch() && len(maps.Collect(a.fleet.All))+len(a.plan.Applications)+len(a.plan.Held)+a.plan.Superseded == 0 && !a.fleet.Failed() {
		return a.deps.Filter.NoMatchError()
	}
	if a.withheld = a.allOrNothing && (a.fleet.Failed() || len(a.plan.Held) > 0); a.withheld {
		return nil
	}
	if err := a.parents.storeUsed(ctx, a.plan.Files.Edits, a.plan.Files.Written); err != nil {
		return err
	}
	return a.commit(ctx)
}

func (a *attempt) describeSource(ctx context.Context) (*branch.Hydrator, error) {
	commit, err := a.sourceRepo.Describe(ctx, a.provenance.SourceCommit)
	subject, body, _ := strings.Cut(a.secrets.addTo(a.deps.Secrets.Configured(), a.before).HideKeepingURLs(commit.Message), "\n")
	url := a.sourceURL
	if a.source.URL != "" {
		url = redact.URLs(a.source.URL)
	} else if !a.repoURLIsSet && a.repository == "" && url != "" {
		url = a.fleet.Layout.RepoURL
	}
	return &branch.Hydrator{RepoURL: url, DrySHA: commit.ID, Author: commit.Author, Date: commit.Date, Subject: subject, Body: strings.TrimSpace(body)}, err
}

func (a *attempt) listRemote(ctx context.Context) (git.Refs, error) {
	return a.target.RemoteRefsLike(ctx, heads+"*", a.stateRef())
}

func lastFetched(local git.Refs) git.Refs {
	refs := git.Refs{}
	for name, id := range local {
		if short, ok := strings.CutPrefix(name, "refs/remotes/"+git.Origin+"/"); ok {
			refs[heads+short] = id
		}
	}
	return refs
}

// push also sends the branches that didn't change. Listing refs is not atomic, and this catches a list that was read
// halfway through another push.
func (a *attempt) push(ctx context.Context) error {
	if !a.deps.Push || a.agree(a.remote, a.refs) {
		return nil
	}
	return a.target.Push(ctx, a.refs, a.unmoved)
}

// agree reports whether x and y have the same commit for each ref that this attempt publishes.
func (a *attempt) agree(x, y git.Refs) bool {
	return !slices.ContainsFunc(a.refNames(), func(ref string) bool { return x[ref] != y[ref] })
}

func (a *attempt) refNames() []string { return slices.Sorted(maps.Keys(a.refs)) }

func (a *attempt) refsToLock() []string {
	names := a.refNames()
	for _, ref := range slices.AppendSeq(a.refNames(), maps.Keys(a.unmoved)) {
		if name, ok := strings.CutPrefix(ref, heads); ok {
			names = append(names, seenRefs+name, "refs/remotes/"+git.Origin+"/"+name)
		}
	}
	return names
}

// updateClone moves the clone's own refs. After a push they are only a convenience.
func (a *attempt) updateClone(ctx context.Context) error {
	if a.target != a.deps.Checkout {
		return nil
	}
	if a.deps.Push {
		// The branch is already pushed, so an interrupt must not make the run report a failure.
		ctx = context.WithoutCancel(ctx)
	}
	err := a.moveLocalRefs(ctx)
	if err != nil && a.deps.Push {
		a.warnings = append(a.warnings, finding.Warningf(ruleLocal, "the push succeeded, but this clone's branch was not moved: %v", err))
		return nil
	}
	return err
}

func (a *attempt) moveLocalRefs(ctx context.Context) error {
	refs := maps.Clone(a.refs)
	for ref, id := range a.refs {
		name, isBranch := strings.CutPrefix(ref, heads)
		if !isBranch {
			continue
		}
		if a.deps.Push {
			refs[seenRefs+name] = id
		} else if a.originAnswered {
			refs[seenRefs+name] = a.remote[ref]
		}
		if a.local[ref] == "" || a.local[ref] == id {
			continue
		}
		wouldLose, err := a.target.HasCommitsWithout(ctx, branch.SourceTrailer, a.local[ref], id, a.local[seenRefs+name])
		if err != nil {
			return err
		}
		if !wouldLose {
			continue
		}
		f := finding.Errorf(ruleLocal, "this clone's branch %s has commits that origin's lacks and Sluice didn't make, so it was left as it is", name).
			Fix("Rebase them on origin's branch and push them, or delete the local branch.")
		if !a.deps.Push {
			return f
		}
		f.Severity = finding.Warning
		a.warnings = append(a.warnings, f)
		delete(refs, ref)
	}
	return a.target.UpdateRefs(ctx, refs, a.local)
}
