package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/ownership"
)

// This file works out what one Application's failure means for the others in a diff.

// HeldWith returns, in order, the other Applications that a run would hold because failed are held, such as their children.
// The task that Head returns can't tell, since it plans without the verdicts of the checks.
func (v *Preview) HeldWith(ctx context.Context, failed []application.ID) ([]application.ID, error) {
	if v.fleet == nil || v.isSuperseded {
		return nil, nil
	}
	isHeld := map[application.ID]bool{}
	for _, id := range v.heldByPlan {
		isHeld[id] = true
	}
	byChecks := slices.DeleteFunc(slices.Clone(failed), func(id application.ID) bool { return isHeld[id] || v.fleet.Find(id) == nil })
	if len(byChecks) == 0 {
		return nil, nil
	}
	fleet, err := v.fleet.WithHeld(byChecks, v.planner)
	if err != nil {
		return nil, err
	}
	made, err := v.planAgain(ctx, fleet)
	for _, id := range failed {
		isHeld[id] = true
	}
	slices.SortFunc(made.Held, application.ID.Compare)
	return slices.DeleteFunc(made.Held, func(id application.ID) bool { return isHeld[id] }), err
}

func (v *Preview) hidingOwners() []ownership.Owner {
	hasPublished := map[ownership.Owner]bool{}
	for _, cluster := range v.base.State.Clusters {
		for _, app := range cluster.Applications {
			hasPublished[ownership.Parent(app.Owner.Parent())] = app.Owner.HasParent()
		}
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(v.fleet.Listings), ownership.Owner.Compare), func(owner ownership.Owner) bool {
		listing := v.fleet.Listings[owner]
		return !listing.Failed || !listing.MayHideApplications && !hasPublished[owner]
	})
}
