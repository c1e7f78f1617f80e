package publish

import (
	"context"
	"errors"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// If the source branch is reset to the commit that is published, the run of its tip writes nothing. So a slower run of a
// dropped commit loses no race, and has to notice the reset itself.

// sourceWentBack is for the moment between the pushes of the state and of the branches. It reports whether the source branch
// has moved since the plan in a way that forbids the plan: it has dropped this run's commit, or has the published one again.
func (a *attempt) sourceWentBack(ctx context.Context) (bool, error) {
	if a.deps.AllowOffBranch || a.sourceRepo != a.target || a.remote[heads+a.source.Branch] == a.order.tip {
		return false, nil
	}
	h, err := a.history(ctx, a.remote)
	if f, ok := errors.AsType[finding.Finding](err); ok && f.Rule == ruleOffBranch {
		return true, nil
	}
	published := a.before.BootstrapCommit
	if err != nil || !a.order.isCurrent || published == "" || published == h.source {
		return false, err
	}
	return h.Newer(ctx, published)
}

// findUndone follows a push, and a new listing of origin's refs. It returns an error if the source branch has dropped the commit, or an input has gone back.
func (a *attempt) findUndone(ctx context.Context) []finding.Finding {
	h, err := a.history(ctx, a.remote)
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
