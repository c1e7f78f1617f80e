package publish

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const (
	// A lock that lasts this many tries while its ref doesn't move doesn't belong to another push.
	maxLockRetries = 6
	// So often a run asks again before it believes that a branch stays where it was, if origin didn't say no to the push.
	maxDoubts = 3
)

// push publishes the commits that prepare made.
func (a *attempt) push(ctx context.Context) error {
	state := a.refs[a.stateRef()]
	if state != a.state || len(a.plan.Held) > 0 {
		if err := a.checkListing(ctx, a.rewound); err != nil {
			return err
		}
	}
	if state == a.state {
		return nil
	}
	if err := a.pushRef(ctx, a.stateRef(), a.state, state); err != nil {
		return err
	}
	if len(a.pending.Moves) == 0 && a.state != "" {
		return nil
	}
	if err := a.listAfterPush(ctx, a.stateRef()); err != nil || len(a.pending.Moves) == 0 {
		return err
	}
	return a.finishOwn(ctx, &delivery{Pending: a.pending, state: state, isOwn: true})
}

// checkListing returns errMoved if origin now lists any of refs at another commit. A listing is not atomic, so one that
// was read during another run's pushes can show the new state with the old branch, which looks like a reset.
func (a *attempt) checkListing(ctx context.Context, refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	now, err := a.listRemote(ctx)
	if err != nil {
		return unreadable(ctx, err)
	}
	if slices.ContainsFunc(refs, func(ref string) bool { return now[ref] != a.remote[ref] }) {
		return errMoved
	}
	return nil
}

// pushRef moves one of origin's refs. The error is errMoved if another push came first, and a *refusal if origin won't have it.
func (a *attempt) pushRef(ctx context.Context, ref, from, to string) error {
	// If this run is killed, the next one removes the lock file that git left.
	if err := a.lock.MayLock("refs/remotes/" + git.Origin + "/" + strings.TrimPrefix(ref, heads)); err != nil {
		return err
	}
	for tries := 1; ; tries++ {
		pushErr := a.target.Push(ctx, ref, from, to)
		if pushErr == nil {
			return nil
		}
		refused := &refusal{ref: ref, cause: pushErr}
		if errors.Is(pushErr, git.ErrPrePushHook) {
			return refused
		}
		// Hosts report a lost race in many different words, so look at whether the ref moved.
		now, err := a.listRemote(ctx)
		switch isLocked := errors.Is(pushErr, git.ErrConcurrentPush); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return finding.Errorf(ruleRemote, "the push failed, and origin no longer answers: %s", refused.quote()).Fix(remoteRemedy)
		case now[ref] == to:
			// The push succeeded, and only its response was lost.
			return nil
		case now[ref] != from:
			return errMoved
		case clashingBranch(now, ref) != "":
			refused.clash = clashingBranch(now, ref)
			return refused
		case ref == a.formerRef() && (tries > 1 || !isLocked):
			// A ref that is hidden from pushes looks like one that has moved, and would slow down every run.
			return refused
		case isLocked && tries > maxLockRetries:
			return finding.Errorf(ruleRemote, "origin can't lock a ref, although no other push is changing it: %s", refused.quote()).
				Fix("Run again. If it fails again, look on origin for a stale lock.")
		// A refused branch is withdrawn, which must not happen while origin may still be working on the push.
		case !isLocked && (errors.Is(pushErr, git.ErrRejected) || ref == a.stateRef() || tries >= maxDoubts):
			return refused
		}
		if err := pause(ctx, tries); err != nil {
			return err
		}
	}
}

// clashingBranch returns a branch whose name is a folder of ref's, or the other way round. Git can't have both.
func clashingBranch(refs git.Refs, ref string) string {
	for _, other := range slices.Sorted(maps.Keys(refs)) {
		if strings.HasPrefix(ref, other+"/") || strings.HasPrefix(other, ref+"/") {
			return strings.TrimPrefix(other, heads)
		}
	}
	return ""
}

// listAfterPush reads origin's refs again, and makes sure that the refs whose push it accepted have moved.
func (a *attempt) listAfterPush(ctx context.Context, accepted ...string) error {
	for tries := 1; ; tries++ {
		now, err := a.listRemote(ctx)
		if err != nil {
			return unreadable(ctx, err)
		}
		i := slices.IndexFunc(accepted, func(ref string) bool { return now[ref] == a.remote[ref] })
		if i < 0 || tries > maxDoubts {
			if a.remote = now; i >= 0 {
				return &refusal{ref: accepted[i], cause: errors.New("it answered that it had accepted the push, but the branch hasn't moved, or is hidden")}
			}
			return nil
		}
		// The listing may have come from a replica that is behind.
		if err := pause(ctx, tries+2); err != nil {
			return err
		}
	}
}

func unreadable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return finding.Errorf(ruleRemote, "origin can't be read: %v", err).Fix(remoteRemedy)
}

// finishOwn follows the push of a state that has branches to move.
func (a *attempt) finishOwn(ctx context.Context, d *delivery) error {
	wentBack, err := a.sourceWentBack(ctx)
	if wentBack && !slices.ContainsFunc(d.Moves, func(m branch.Move) bool { return a.remote[heads+m.Branch] != m.From }) {
		err = errUnusable
	}
	if err == nil {
		err = a.pushBranches(ctx, d)
	}
	r, isRefusal := errors.AsType[*refusal](err)
	switch {
	case isRefusal:
		r.pushed = d.pushed
		err := a.withdraw(ctx, d)
		r.isPending = err != nil && !errors.Is(err, errMoved)
		return r
	case errors.Is(err, errUnusable):
		if err := a.withdraw(ctx, d); err != nil {
			return err
		}
		return errMoved
	case errors.Is(err, errMoved):
		return err
	case err != nil && len(d.pushed) < len(d.Moves):
		a.note(finding.Warningf(ruleUnfinished, "this run's commit is in the state, but may not have reached branch %s", a.targetBranch()).Fix("Run again. Any run with --push finishes it."))
		return err
	case err != nil && ctx.Err() != nil:
		// CI cancels jobs often, and until the state is confirmed a reset of the branch would be undone.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		err = a.confirm(ctx, d)
	case err == nil:
		err = a.confirm(ctx, d)
		if len(a.committed) > 0 {
			a.warnings = append(a.warnings, a.findUndone(ctx)...)
		}
	}
	if a.refs[a.stateRef()] = d.state; err != nil {
		a.warnings = append(a.warnings, finding.Warningf(ruleUnfinished, "the push succeeded, but the state doesn't say so yet: %v", err).
			Fix("Run again before anyone resets the branch, or the reset will look like a push that is still to be made."))
	}
	return nil
}

func (p *publication) note(f finding.Finding) {
	if !slices.ContainsFunc(p.notes, func(n finding.Finding) bool { return n.Message == f.Message }) {
		p.notes = append(p.notes, f)
	}
}
