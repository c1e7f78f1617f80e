package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// A publisher that wins can cost each other one two attempts: one that loses, and one that finishes the winner's pushes.
// So half this many publishers at once all get through.
const maxAttempts = 100

// errMoved ends an attempt that has to start again, because origin's refs are no longer where it read them.
var errMoved = errors.New("origin's refs have moved")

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
	// pushes is true if this attempt may write to origin.
	pushes        bool
	local, remote git.Refs
	// localFormer is the state that an earlier release left in the clone, if any.
	localFormer string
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
	// order is what decided whether other runs are newer.
	order *history
	// rewound has the refs of the branches that lack the commit which the state records.
	rewound []string
	// pending lists the branches that this attempt has to push after its state.
	pending branch.Pending
	// unpushed maps each pending commit that remote has, although origin doesn't yet, to the commit that origin has instead.
	unpushed map[string]string
}

// publishWithRetries publishes the fleet. Each time it loses a race, it plans again on the new tips.
func (p *publication) publishWithRetries(ctx context.Context) (_ *outcome, err error) {
	if err := p.store.Flush(); err != nil {
		return nil, err
	}
	planner := planner{p.parents, p.store.ID}
	if p.lock, err = cmp.Or(p.deps.Checkout, p.target).Lock(ctx, "publish", "packed-refs"); err != nil {
		return nil, err
	}
	defer p.lock.Unlock()

	for number := 1; ; {
		a := &attempt{publication: p, pushes: p.deps.Push && !p.deps.DryRun}
		err := a.run(ctx, planner)
		if r, isRefusal := errors.AsType[*refusal](err); isRefusal {
			if a.block(r) {
				continue
			}
			return nil, a.explain(r)
		}
		if !errors.Is(err, errMoved) {
			return &a.outcome, err
		}
		if number++; number > maxAttempts {
			return nil, finding.Errorf(ruleRemote, "other pushes came first %d times in a row", maxAttempts).Fix("Run again, with fewer runs at once.")
		}
		// An attempt that only finished another run's pushes has lost nothing.
		if a.refs != nil {
			if err := pause(ctx, number-1); err != nil {
				return nil, err
			}
		}
	}
}

// pause waits for a random time, which grows with the number of tries.
func pause(ctx context.Context, tries int) error {
	select {
	case <-time.After(rand.N(min(50*time.Millisecond<<min(tries, 8), 2*time.Second))):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (a *attempt) run(ctx context.Context, planner planner) error {
	if err := a.prepare(ctx, planner); err != nil || a.withheld || a.deps.DryRun {
		return err
	}
	if a.pushes {
		if err := a.push(ctx); err != nil {
			return err
		}
	}
	return a.updateClone(ctx)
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
			return unreadable(ctx, err)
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
	if snapshot.Unrecorded, err = history.latest(ctx, append(snapshot.Unrecorded, a.formerSources...)); err != nil {
		return err
	}
	a.before, a.order = snapshot.State, history
	run := branch.Run{
		SourceCommit: a.provenance.SourceCommit, Filter: a.deps.Filter, History: history,
		Inputs: a.inputs(ctx), First: a.first, Overlapped: a.state != a.first.StateCommit, Blobs: a.store,
	}
	rules := a.rules(ctx, a.deps)
	rules.NoCache, rules.Projects, rules.HasSyncWindows = a.deps.Cache.NoCache, a.projects.decide, a.projects.registry.HasSyncWindows
	if rules.Blocked = a.blocked; a.hydrator {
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
	return a.target.RemoteRefsLike(ctx, heads+"*", a.formerRef())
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
