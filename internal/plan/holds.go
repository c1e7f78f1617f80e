package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

const destinationUnpublished = "it moves to another cluster, where it isn't published yet"

func heldBecause(reason string) []finding.Finding {
	return []finding.Finding{finding.Errorf("publish-family", "not updated, because %s", reason).Fix("Fix that, and run again.")}
}

// findParents returns the Applications that have children on either side. See ownership.Published.Parents.
func findParents(published, desired Side) map[application.ID]bool {
	parents := map[application.ID]bool{}
	for id, owner := range published.Owners {
		parents[owner.Parent()] = true
		if record, _ := published.Snapshot.State.Application(id); record.ChildrenRewritten {
			parents[id] = true
		}
	}
	for id := range desired.ByParent {
		parents[id] = true
	}
	return parents
}

// changesOwner reports whether the Application moves to another parent or ApplicationSet, or to or from the argocd folder.
// An ApplicationSet in a file is not published and syncs nothing, so a move between it and a file doesn't count.
func (s step) changesOwner() bool {
	return s.Before != nil && !s.isRemoval() && s.oldOwner != s.newOwner &&
		(s.oldOwner.HasParent() || s.newOwner.HasParent() && s.Before.HasArgoFile())
}

// holdUncertainChanges holds each addition, removal and move that a failure, and not an edit, might have caused.
func (in inputs) holdUncertainChanges(d draft) draft {
	steps := d.byID()
	failures := in.desired.Listings.Failures(ownership.Published{Owners: in.published.Owners, Parents: in.parents, IsRecorded: func(id application.ID) bool {
		_, recorded := in.published.Snapshot.State.Application(id)
		return recorded
	}})
	return d.hold(func(s step) []finding.Finding {
		switch {
		case s.Before == nil && !s.newOwner.HasParent() && failures.MayExplainAddition(s.ID):
			return heldBecause("a parent failed to render, and it may be the one that includes this Application's file")
		case s.isRemoval() && failures.MayExplainRemoval(s.ID), s.changesOwner() && failures.MayExplainMove(s.ID):
			return heldBecause("a parent, an ApplicationSet or a file that may list it has failed")
		case s.isRemoval() && in.movesToUnpublishedCluster(s, steps):
			return heldBecause(destinationUnpublished)
		}
		return nil
	})
}

// holdRelatives holds each step that depends on a parent or child that doesn't change. It repeats until it holds no more.
func (in inputs) holdRelatives(d draft) draft {
	steps, held, keepsChildren := d.byID(), map[application.ID]bool{}, map[application.ID]bool{}
	for _, id := range d.held {
		held[id] = true
	}
	for id, owner := range in.published.Owners {
		if steps[id] == nil {
			keepsChildren[owner.Parent()] = true
		}
	}
	next := d.hold(func(s step) []finding.Finding {
		switch ancestor := in.heldAncestor(s, held); {
		case ancestor != "":
			return heldBecause(fmt.Sprintf("its parent or ancestor %q is held", ancestor))
		case s.isRemoval() && keepsChildren[s.ID]:
			return heldBecause("removing it would delete children that are not being removed")
		case s.isRemoval() && in.movesToUnpublishedCluster(s, steps):
			return heldBecause(destinationUnpublished)
		case s.changesOwner() && s.newOwner.HasParent() && steps[s.newOwner.Parent()] == nil:
			return heldBecause("it moves to a parent that this run doesn't publish")
		}
		return nil
	})
	if len(next.steps) == len(d.steps) {
		return next
	}
	return in.holdRelatives(next)
}

// heldAncestor returns the name of the nearest held Application above the step's old or new owner, or "" if there is none.
func (in inputs) heldAncestor(s step, held map[application.ID]bool) (name string) {
	parentOf := func(id application.ID) application.ID {
		if app := in.desired.Find(id); app != nil {
			return app.State.Owner.Parent()
		}
		return in.published.Owners.ParentOf(id)
	}
	nearest := math.MaxInt
	for _, owner := range []ownership.Owner{s.oldOwner, s.newOwner} {
		for distance, id := range slices.Collect(ownership.Ancestry(owner.Parent(), parentOf)) {
			if distance < nearest && (held[id] || in.desired.IsHeld(id)) {
				name, nearest = id.Name, distance
			}
		}
	}
	return name
}

// movesToUnpublishedCluster reports whether the owner of a removed Application lists the same name for another
// cluster, where it has no manifests. To Argo CD the two are one Application.
func (in inputs) movesToUnpublishedCluster(s step, steps map[application.ID]*step) bool {
	return slices.ContainsFunc(in.desired.Listings[s.oldOwner].Applications, func(app *application.Application) bool {
		return app.Name == s.ID.Name && steps[app.ID()] == nil && in.published.Find(app.ID()) == nil
	})
}
