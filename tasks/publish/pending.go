package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// Some hosts take only ordinary branches, and only one in a push. So a run publishes in three steps, and each push names the
// commit that it expects to replace:
//
//  1. It pushes the state, which lists the branches' new commits as pending. This decides any race.
//  2. It pushes each branch.
//  3. It pushes the state without that list. From then on, a branch that lacks its commit was reset by a person.
//
// A run that finds a pending state does steps 2 and 3 before it plans. If a branch can't take its commit, step 3 withdraws the
// state instead: it restores the previous one. catchUp then accounts for the branches that did move.

const ruleUnfinished = "publish-unfinished"

// errUnusable means that a pending state has to be withdrawn, for example because a branch got another commit first.
var errUnusable = errors.New("a branch can't take its pending commit")

// delivery is the work on one pending state.
type delivery struct {
	branch.Pending
	// state is the commit that lists the moves, and then the one that confirms them. isOwn is true if this attempt made it.
	state string
	isOwn bool
	// pushed are the branches that origin has taken from this run.
	pushed []string
	// written has the state's copies of the files, once rebuild has read them.
	written branch.Files
}

// progress is how a branch stands to its pending commit.
type progress int

const (
	arrived progress = iota
	// A lagging branch is where it was before.
	lagging
	// An overtaken branch has other commits on top of where it was.
	overtaken
	// A rewritten branch was deleted, reset or amended, maybe after it got the commit.
	rewritten
)

// readPending deals with a pending state on origin. An attempt that pushes finishes it, and returns errMoved.
// Any other one goes on as if that had happened.
func (a *attempt) readPending(ctx context.Context) error {
	d := &delivery{state: a.remote[a.stateRef()]}
	content, err := a.fileOf(ctx, d.state, branch.PendingFile)
	if content == nil {
		return err
	}
	var valid bool
	if d.Pending, valid = branch.DecodePending(content); !valid || slices.ContainsFunc(d.Moves, func(m branch.Move) bool { return !git.ValidBranch(m.Branch) }) {
		a.warnings = append(a.warnings, finding.Warningf("publish-state", "the state's %s is damaged, so it is ignored", branch.PendingFile).
			Fix("Find out what else writes to the branches under %s.", git.StateBranches))
		return nil
	}
	if a.originAnswered {
		if err := a.target.FetchParents(ctx, d.state); err != nil {
			return fetchFailure(ctx, err)
		}
	}
	if a.pushes {
		return a.finishOther(ctx, d)
	}
	moves, err := a.laggingMoves(ctx, d)
	if errors.Is(err, errUnusable) {
		a.remote[a.stateRef()] = d.Previous
		return nil
	}
	a.unpushed = map[string]string{}
	for _, m := range moves {
		a.remote[heads+m.Branch], a.unpushed[m.To] = m.To, m.From
		a.warnings = append(a.warnings, finding.Warningf(ruleUnfinished, "branch %s doesn't have another run's commit yet, and this run counts that as published", m.Branch).
			Fix("If that run was interrupted, the next one with --push finishes it."))
	}
	return err
}

// isInHistory reports whether commit is of, or an ancestor. It may fetch the history of tip, a commit that origin has listed.
func (a *attempt) isInHistory(ctx context.Context, commit, of, tip string) (bool, error) {
	if !a.originAnswered {
		tip = ""
	}
	isIn, err := a.target.IsInHistory(ctx, commit, of, tip)
	if err != nil {
		return false, fetchFailure(ctx, err)
	}
	return isIn, nil
}

func (a *attempt) progressOf(ctx context.Context, m branch.Move) (progress, error) {
	tip := a.remote[heads+m.Branch]
	switch tip {
	case m.To:
		return arrived, nil
	case m.From:
		return lagging, nil
	case "":
		return rewritten, nil
	}
	if err := a.target.FetchMissing(ctx, tip); err != nil {
		return 0, fetchFailure(ctx, err)
	}
	if isIn, err := a.isInHistory(ctx, m.To, tip, tip); isIn || err != nil {
		return arrived, err
	}
	since := []string{tip}
	if m.From != "" {
		if isIn, err := a.isInHistory(ctx, m.From, tip, tip); !isIn {
			return rewritten, err
		}
		since = append(since, "^"+m.From)
	}
	// An amended or rebased copy of the commit has its message.
	message := git.ParseCommit(m.Commit).Message
	commits, err := a.target.Log(ctx, since...)
	if slices.ContainsFunc(commits, func(c git.CommitInfo) bool { return c.Message == message }) {
		return rewritten, err
	}
	return overtaken, err
}

// laggingMoves returns the moves that are still to be pushed, or errUnusable.
func (a *attempt) laggingMoves(ctx context.Context, d *delivery) (moves []branch.Move, err error) {
	for _, m := range d.Moves {
		if slices.Contains(d.pushed, m.Branch) {
			continue
		}
		switch p, err := a.progressOf(ctx, m); {
		case err != nil:
			return nil, err
		case p == lagging && d.isOwn:
			moves = append(moves, m)
		case p == lagging:
			if isOurs, err := a.rebuild(ctx, d, m); err != nil {
				return nil, err
			} else if !isOurs {
				a.note(finding.Warningf("publish-state", "the state lists a commit for branch %s that this task could not have made, so it is not pushed", m.Branch).
					Fix("Unless the task's settings have just changed, find out what else writes to the branches under %s.", git.StateBranches))
				return nil, errUnusable
			}
			moves = append(moves, m)
		case p == overtaken, p == rewritten && d.isOwn:
			return nil, errUnusable
		case p == rewritten && a.pushes:
			// The person may have meant to take this commit back, so the state keeps it, and the difference is a hand edit.
			if err := a.checkListing(ctx, []string{heads + m.Branch}); err != nil {
				return nil, err
			}
		}
	}
	return moves, nil
}

// pushBranches is step 2. When it succeeds, a.remote is from after the last push.
func (a *attempt) pushBranches(ctx context.Context, d *delivery) error {
	for range maxAttempts {
		moves, err := a.laggingMoves(ctx, d)
		if err != nil || len(moves) == 0 {
			return err
		}
		if a.remote[a.stateRef()] != d.state {
			// Another run has withdrawn the state, or finished it before a person reset the branch.
			return errMoved
		}
		var accepted []string
		for _, m := range moves {
			if err := a.pushRef(ctx, heads+m.Branch, m.From, m.To); errors.Is(err, errMoved) {
				break
			} else if err != nil {
				return err
			}
			accepted, d.pushed = append(accepted, heads+m.Branch), append(d.pushed, m.Branch)
		}
		if err := a.listAfterPush(ctx, accepted...); err != nil {
			if r, ok := errors.AsType[*refusal](err); ok {
				d.pushed = slices.DeleteFunc(d.pushed, func(name string) bool { return heads+name == r.ref })
			}
			return err
		}
	}
	return errMoved
}

// finishOther does steps 2 and 3 for a run that was interrupted, or is still under way. It returns errMoved if all goes well.
func (a *attempt) finishOther(ctx context.Context, d *delivery) error {
	err := a.pushBranches(ctx, d)
	for _, name := range d.pushed {
		a.note(finding.Warningf(ruleUnfinished, "branch %s didn't have another run's commit yet, so this run pushed it", name).
			Fix("This is normal if two runs overlapped, or one was interrupted. If you had reset the branch to take that commit back, reset it again."))
	}
	switch _, isRefusal := errors.AsType[*refusal](err); {
	case err == nil:
		err = a.confirm(ctx, d)
	case isRefusal || errors.Is(err, errUnusable):
		if err = a.withdraw(ctx, d); err == nil {
			a.note(finding.Warningf(ruleUnfinished, "another run's commit was withdrawn, because its branch can't take it").
				Fix("If that run was interrupted, and this one doesn't cover its changes, run it again."))
		}
	}
	if err != nil {
		return err
	}
	return errMoved
}

// confirm is step 3. It is no error if another run has done it.
func (a *attempt) confirm(ctx context.Context, d *delivery) error {
	err := a.replaceState(ctx, d, d.state, "Record that the branches were pushed", map[string][]byte{branch.PendingFile: nil})
	if errors.Is(err, errMoved) {
		return a.checkNotWithdrawn(ctx, d)
	}
	return err
}

// withdraw restores the state from before the pending one. It returns errMoved if another run has replaced that.
func (a *attempt) withdraw(ctx context.Context, d *delivery) error {
	list, err := a.fileOf(ctx, d.state, branch.WithdrawnFile)
	if err != nil {
		return err
	}
	files := map[string][]byte{branch.PendingFile: nil, branch.WithdrawnFile: branch.AddWithdrawn(list, d.state)}
	return a.replaceState(ctx, d, d.Previous, fmt.Sprintf("Withdraw %.7s, which a branch didn't take", d.state), files)
}

func (a *attempt) replaceState(ctx context.Context, d *delivery, base, subject string, files map[string][]byte) error {
	if a.remote[a.stateRef()] != d.state {
		return errMoved
	}
	next, err := a.commitFiles(ctx, d.state, base, subject, files)
	if err != nil {
		return err
	}
	if err := a.pushRef(ctx, a.stateRef(), d.state, next); err != nil {
		return err
	}
	d.state = next
	return nil
}

// checkNotWithdrawn is for a host that refused a commit from one run, and took it from another. A newer run may have
// come in between and found nothing to change.
func (a *attempt) checkNotWithdrawn(ctx context.Context, d *delivery) error {
	if len(d.pushed) == 0 && !d.isOwn {
		return nil
	}
	if a.remote[a.stateRef()] == d.state {
		if err := a.listAfterPush(ctx); err != nil {
			return err
		}
	}
	if err := a.target.FetchMissing(ctx, a.remote[a.stateRef()]); err != nil {
		return fetchFailure(ctx, err)
	}
	list, err := a.fileOf(ctx, a.remote[a.stateRef()], branch.WithdrawnFile)
	if branch.IsWithdrawn(list, d.state) {
		a.note(finding.Errorf(ruleUnfinished, "branch %s got a commit that another run withdrew at the same time, so it may be out of date", a.targetBranch()).
			Fix("Run again from the tip of the source branch, and give all jobs that publish the same rights."))
	}
	return err
}
