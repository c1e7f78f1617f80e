package publish

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const (
	// A try is lost only to another publisher's win, so this many get through however they race.
	mostTries = 50
	// A lock that outlasts this many tries, with no ref moving, is not a rival's.
	mostStalls = 6

	// seenRefs remember where origin's branches were, which spares the next fetch and tells origin's commits from the user's.
	seenRefs = "refs/sluice/seen/"
)

// outcome is what one try made.
type outcome struct {
	plan *branch.Plan
	// refs are the state and every branch that it describes, as they are to be.
	refs git.Refs
	// committed are the refs of the branches that get a commit.
	committed []string
	// withheld is whether on_failure stopped it all.
	withheld bool
	warnings []finding.Finding
}

// try is one pass from reading the refs to moving them.
type try struct {
	*publication
	outcome
	local, remote git.Refs
	// reached is whether remote is origin's answer.
	reached bool
	// state is the commit that recorded and recordedFiles were read from, if any.
	state         string
	recorded      []byte
	recordedFiles branch.Files
	// pages are the ids of the memory's pages there.
	pages map[string]string
	// damaged is whether state could not be read, so that the next is made from nothing.
	damaged bool
	bases   map[string]*base
}

// transact publishes the fleet, again on the new tips each time that it loses a race.
func (p *publication) transact(ctx context.Context) (*outcome, error) {
	if err := p.store.Flush(); err != nil {
		return nil, err
	}
	repo := p.deps.Checkout
	if repo == nil {
		repo = p.target
	}
	turn, err := repo.TakeTurn(ctx, "publish", "packed-refs")
	if err != nil {
		return nil, err
	}
	defer turn.End()

	for number, stalls := 1, 0; ; number++ {
		t := &try{publication: p}
		if err := t.prepare(ctx); err != nil || t.withheld || p.deps.DryRun {
			return &t.outcome, err
		}
		if err := turn.MayLock(t.lockable()...); err != nil {
			return nil, err
		}
		refusal := t.push(ctx)
		if refusal == nil {
			return &t.outcome, t.keep(ctx)
		}
		// Hosts word a lost race in many ways. Whether the refs have moved is the same on all.
		now, err := t.listRemote(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, finding.Errorf(ruleRemote, "the push failed, and origin no longer answers: %v", refusal).Fix(remoteRemedy)
		case t.stands(now):
			// Only the answer was lost.
			return &t.outcome, t.keep(ctx)
		case t.moved(now):
			stalls = 0
		case errors.Is(refusal, git.ErrContended) && stalls < mostStalls:
			stalls++
		case errors.Is(refusal, git.ErrContended):
			return nil, finding.Errorf(ruleRemote, "origin can't lock a ref, though no other push gets through: %v", refusal).
				Fix("Run again. If it stays so, look on origin for a stale lock, or a branch whose name clashes.")
		default:
			return nil, finding.Errorf(ruleRefused, "origin refused the push: %v", refusal).
				Fix("Check that these credentials may push to the branch and to %s, that no protection rule or hook forbids it, and that the host takes atomic pushes.", p.stateRef())
		}
		if number == mostTries {
			return nil, finding.Errorf(ruleRemote, "other pushes came first %d times in a row: %v", mostTries, refusal).Fix("Run again, with fewer runs at once.")
		}
		select {
		case <-time.After(rand.N(min(50*time.Millisecond<<min(number, 8), 2*time.Second))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

const remoteRemedy = "Check the network and git's credentials. Setting retry on the publish task rides out short faults."

func (t *try) listRefs(ctx context.Context) (err error) {
	if t.local, err = t.target.LocalRefs(ctx); err != nil {
		return err
	}
	if t.hasOrigin {
		t.remote, err = t.listRemote(ctx)
		if t.reached = err == nil; ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil && (t.deps.Push || t.target != t.deps.Checkout) {
			return finding.Errorf(ruleRemote, "origin can't be read: %v", err).Fix(remoteRemedy)
		}
		if err != nil {
			t.warnings = append(t.warnings, finding.Warningf(ruleRemote, "origin can't be read, so this builds on what the clone has: %v", err))
			t.remote = lastFetched(t.local)
		}
	}
	return nil
}

// prepare makes the commits, and moves no ref.
func (t *try) prepare(ctx context.Context) error {
	if err := t.listRefs(ctx); err != nil {
		return err
	}
	snapshot, err := t.read(ctx)
	if err != nil {
		return err
	}
	history, err := t.history(ctx)
	if err != nil {
		return err
	}
	rules := branch.Rules{
		Source: t.provenance.Source, History: history, Filter: t.deps.Filter, MaxRemovals: t.maxRemovals, ReportsDrift: t.deps.Cache.NoCache,
		Consents: func(id application.ID) bool { return t.deps.AllowRemoval || t.deps.Removals.Covers(id) },
	}
	if t.hydrator {
		if rules.Hydrator, err = t.describeSource(ctx); err != nil {
			return err
		}
	}
	if t.plan, err = t.fleet.Plan(ctx, snapshot, rules); err != nil {
		return err
	}
	if t.deps.Filter.MustMatch() && len(t.fleet.IDs())+len(t.plan.Changes)+len(t.plan.Held)+t.plan.Superseded == 0 && !t.fleet.Failed() {
		return t.deps.Filter.Unmatched()
	}
	if t.withheld = t.allOrNothing && (t.fleet.Failed() || len(t.plan.Held) > 0); t.withheld {
		return nil
	}
	return t.commit(ctx)
}

func (t *try) describeSource(ctx context.Context) (*branch.Hydrator, error) {
	commit, err := t.sourceRepo.Describe(ctx, t.provenance.Source)
	subject, body, _ := strings.Cut(commit.Message, "\n")
	url := t.sourceURL
	if t.source.URL != "" {
		url = redact.URLs(t.source.URL)
	}
	return &branch.Hydrator{RepoURL: url, DrySHA: commit.ID, Author: commit.Author, Date: commit.Date, Subject: subject, Body: strings.TrimSpace(body)}, err
}

func (t *try) listRemote(ctx context.Context) (git.Refs, error) {
	return t.target.RemoteRefsLike(ctx, heads+"*", t.stateRef())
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

// push sends the branches that didn't change too. A listing is not atomic, and that is how one read halfway through a rival's push is caught.
func (t *try) push(ctx context.Context) error {
	if !t.deps.Push || t.stands(t.remote) {
		return nil
	}
	return t.target.Push(ctx, t.refs)
}

func (t *try) stands(remote git.Refs) bool {
	return !slices.ContainsFunc(t.refNames(), func(ref string) bool { return remote[ref] != t.refs[ref] })
}

func (t *try) moved(now git.Refs) bool {
	return slices.ContainsFunc(t.refNames(), func(ref string) bool { return now[ref] != t.remote[ref] })
}

func (t *try) refNames() []string { return slices.Sorted(maps.Keys(t.refs)) }

func (t *try) lockable() []string {
	names := t.refNames()
	for _, ref := range t.refNames() {
		if name, ok := strings.CutPrefix(ref, heads); ok {
			names = append(names, seenRefs+name, "refs/remotes/"+git.Origin+"/"+name)
		}
	}
	return names
}

// keep moves the clone's own refs. After a push they are only a convenience.
func (t *try) keep(ctx context.Context) error {
	if t.target != t.deps.Checkout {
		return nil
	}
	if t.deps.Push {
		// The branch is out, so an interrupt now must not be reported as if it weren't.
		ctx = context.WithoutCancel(ctx)
	}
	err := t.updateLocal(ctx)
	if err != nil && t.deps.Push {
		t.warnings = append(t.warnings, finding.Warningf(ruleLocal, "the push succeeded, but this clone's branch was not moved: %v", err))
		return nil
	}
	return err
}

func (t *try) updateLocal(ctx context.Context) error {
	refs := maps.Clone(t.refs)
	for ref, id := range t.refs {
		name, isBranch := strings.CutPrefix(ref, heads)
		if !isBranch {
			continue
		}
		if t.deps.Push {
			refs[seenRefs+name] = id
		} else if t.reached {
			refs[seenRefs+name] = t.remote[ref]
		}
		if t.local[ref] == "" || t.local[ref] == id {
			continue
		}
		wouldLose, err := t.target.HasCommitsWithout(ctx, branch.SourceTrailer, t.local[ref], id, t.local[seenRefs+name])
		if err != nil {
			return err
		}
		if !wouldLose {
			continue
		}
		f := finding.Errorf(ruleLocal, "this clone's branch %s has commits that origin's lacks and Sluice didn't make, so it was left as it is", name).
			Fix("Rebase them on origin's branch and push them, or delete the local branch.")
		if !t.deps.Push {
			return f
		}
		f.Severity = finding.Warning
		t.warnings = append(t.warnings, f)
		delete(refs, ref)
	}
	return t.target.UpdateRefs(ctx, refs, t.local)
}
