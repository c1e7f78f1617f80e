package publish

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// formerRef returns the ref where earlier releases keep the state.
func (p *publication) formerRef() string { return "refs/sluice/state/" + p.targetBranch() }

// migrate moves the state that an earlier release stored to its branch. An attempt that doesn't push only reads it.
//
// The former ref then gets a commit that says so. That stops a late job of the earlier release, which wouldn't see the runs that
// changed no file. It also keeps the old state from coming back if someone deletes the state branch.
func (a *attempt) migrate(ctx context.Context) error {
	content, err := a.fileOf(ctx, a.local[a.formerRef()], branch.StateFile)
	if err != nil {
		return err
	}
	if !branch.IsMovedState(content) {
		a.localFormer = a.local[a.formerRef()]
	}
	former, state := a.remote[a.formerRef()], a.remote[a.stateRef()]
	if content, err = a.fileOf(ctx, former, branch.StateFile); err != nil || former == "" || branch.IsMovedState(content) {
		return err
	}
	recorded, err := branch.DecodeState(content)
	if f, ok := errors.AsType[finding.Finding](err); ok && f.Severity == finding.Error {
		return err
	}
	isAhead := state == ""
	if !isAhead && state != former {
		if isAhead, err = a.target.IsAncestor(ctx, state, former); err != nil {
			return err
		}
	}
	if isAhead && a.pushes {
		return a.copyFormerState(ctx, former)
	}
	if isAhead {
		a.remote[a.stateRef()] = former
	}
	if !a.pushes {
		return nil
	}
	current, err := a.fileOf(ctx, state, branch.StateFile)
	if err != nil {
		return err
	}
	return a.closeFormerRef(ctx, former, recorded.BootstrapCommit, bytes.Equal(current, content))
}

// copyFormerState moves the state branch to the former ref's commit. It returns errMoved if all goes well.
func (a *attempt) copyFormerState(ctx context.Context, former string) error {
	state := a.remote[a.stateRef()]
	err := a.pushRef(ctx, a.stateRef(), state, former)
	if _, isRefusal := errors.AsType[*refusal](err); isRefusal {
		// A host's rules for branches may forbid something in the history, such as an author or a secret that is long gone.
		var withoutHistory string
		if withoutHistory, err = a.commitFiles(ctx, state, former, "Copy the state from "+a.formerRef(), nil); err == nil {
			err = a.pushRef(ctx, a.stateRef(), state, withoutHistory)
		}
	}
	if err != nil {
		return err
	}
	// The former ref is the only other copy, so make sure of this one before closing that.
	return cmp.Or(a.listAfterPush(ctx, a.stateRef()), errMoved)
}

// closeFormerRef marks the former ref as moved. source is the newest source commit that it records,
// and isCopy is true if the state branch records the same.
func (a *attempt) closeFormerRef(ctx context.Context, former, source string, isCopy bool) error {
	name := a.stateRef()[len(heads):]
	moved, err := a.commitFiles(ctx, former, "", "Move the state to the branch "+name, map[string][]byte{branch.StateFile: branch.MovedState(name)})
	if err != nil {
		return err
	}
	err = a.pushRef(ctx, a.formerRef(), former, moved)
	if r, isRefusal := errors.AsType[*refusal](err); isRefusal {
		// An earlier run may have failed here too, and published more before someone deleted the state branch.
		a.stateIsLost = isCopy
		a.note(finding.Warningf("publish-state", "the state is now on branch %s, but its old ref can't be closed: %v", name, r).
			Fix("Upgrade every job that publishes, and delete %s on origin.", a.formerRef()))
		return nil
	}
	if err == nil && !isCopy && source != "" {
		a.formerSources = append(a.formerSources, source)
	}
	return err
}
