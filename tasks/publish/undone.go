package publish

import (
	"context"
	"errors"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// If the source branch is reset to the commit that is published, the run of its tip writes nothing. So a slower run of a
// dropped commit loses no race, and has to notice the reset itself.

// sourceBranchToCheck returns origin's source branch, if the push can require it not to have moved.
func (a *attempt) sourceBranchToCheck() git.Refs {
	ref := heads + a.source.Branch
	tip := a.remote[ref]
	// Git needs to have the commit, and sets the remote-tracking branch to it. That must not hide other people's commits from the user's own leases.
	isKnown := tip != "" && (tip == a.provenance.SourceCommit || tip == lastFetched(a.local)[ref])
	if !a.deps.Push || a.deps.AllowOffBranch || a.sourceRepo != a.target || len(a.committed) == 0 || !isKnown {
		return nil
	}
	return git.Refs{ref: tip}
}

// findUndone follows a push. It returns an error if the source branch has dropped the commit, or an input has gone back.
func (a *attempt) findUndone(ctx context.Context) []finding.Finding {
	var h *history
	var remote git.Refs
	var err error
	if a.sourceRepo == a.target {
		remote, err = a.target.RemoteRefsLike(ctx, heads+a.source.Branch)
	}
	if err == nil {
		h, err = a.history(ctx, remote)
	}
	if f, ok := errors.AsType[finding.Finding](err); ok && f.Rule == ruleOffBranch {
		return []finding.Finding{finding.Errorf(ruleOffBranch, "commit %.7s was dropped from the source branch, %s, while this run pushed its manifests", a.provenance.SourceCommit, a.source.Branch).
			Fix("Run again from the tip of %s, to take them back.", a.source.Branch)}
	}
	if err != nil {
		return []finding.Finding{finding.Warningf(ruleRemote, "the push succeeded, but the source branch can't be read again to check that it wasn't reset: %v", err)}
	}
	var changed []application.ID
	for _, change := range a.plan.Applications {
		changed = append(changed, change.ID)
	}
	return branch.Run{History: h, Inputs: a.inputs(ctx)}.Undone(ctx, a.before, a.plan.State, changed)
}
