package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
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
	d = d.hold(func(s step) []finding.Finding {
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
	for _, s := range d.heldSteps {
		if s.isRemoval() {
			d.hidden = append(d.hidden, s.ID)
		}
	}
	return d
}

// holdRelatives holds each step that depends on a parent, a child or the other end of a move that doesn't go out.
// It repeats until it holds no more.
func (in inputs) holdRelatives(d draft) draft {
	steps, held, keepsChildren := d.byID(), map[application.ID]bool{}, map[application.ID]bool{}
	for _, id := range d.held {
		held[id] = !d.fixedChildren[id]
	}
	for _, s := range d.heldSteps {
		// The steps below a parent that moves or goes were worked out on the assumption that it does.
		held[s.ID] = held[s.ID] || s.isRemoval() || s.changesOwner() || s.applicationDeletion != kept
	}
	for id, owner := range in.published.Owners {
		if steps[id] == nil {
			keepsChildren[owner.Parent()] = true
		}
	}
	brokenMove, waiting := in.brokenMoves(d, steps), []application.ID{}
	next := d.hold(func(s step) []finding.Finding {
		switch ancestor := cmp.Or(in.heldAncestor(s, held), in.fixedParent(s, d)); {
		case ancestor != "":
			return heldBecause(fmt.Sprintf("its parent or ancestor %q is held", ancestor))
		case s.isRemoval() && keepsChildren[s.ID]:
			return heldBecause("removing it would delete children that are not being removed")
		case s.applicationDeletion != kept && keepsChildren[s.ID] && s.oldApp != nil && (s.oldApp.cascades() || s.newApp != nil && s.newApp.cascades()):
			return heldBecause("Argo CD would delete it and create it again, together with children that this run doesn't publish")
		case s.isRemoval() && in.movesToUnpublishedCluster(s, steps):
			return heldBecause(destinationUnpublished)
		case s.changesOwner() && s.newOwner.HasParent() && steps[s.newOwner.Parent()] == nil:
			return heldBecause("it moves to a parent that this run doesn't publish")
		case in.changesWithParentsSpec(s, steps):
			parent := cmp.Or(s.newOwner, s.oldOwner).Name
			return []finding.Finding{heldBecause(fmt.Sprintf("the spec of its parent %q may have changed too, and this run doesn't publish that", parent))[0].Fix("Publish %s first, or in the same run.", parent)}
		}
		if reason := brokenMove(s); reason != "" {
			return heldBecause(reason)
		}
		missing := append(in.missingChildren(s, steps), in.setsKeptElsewhere(s, steps)...)
		if len(missing) > 0 {
			waiting = append(waiting, s.ID)
		}
		return missing
	})
	next = next.fixChildren(waiting)
	if len(next.steps) == len(d.steps) {
		return next
	}
	return in.holdRelatives(next)
}

// holdFiles holds the Applications that have findings. A parent among them keeps its manifests exactly.
func (d draft) holdFiles(findings map[application.ID][]finding.Finding) draft {
	steps, ids := d.byID(), slices.SortedFunc(maps.Keys(findings), application.ID.Compare)
	d = d.hold(func(s step) []finding.Finding { return findings[s.ID] }).fixChildren(ids)
	for _, id := range ids {
		// A parent that the run doesn't select has no step of its own.
		if steps[id] == nil {
			d = d.report(id, findings[id]...)
			d.held = append(d.held, id)
		}
	}
	return d
}

// blockedSteps returns the errors of the steps whose files the git host refuses.
func (in inputs) blockedSteps(settled draft) map[application.ID][]finding.Finding {
	blocked := map[application.ID][]finding.Finding{}
	for _, s := range settled.steps {
		if findings := in.Blocked[s.ID]; findings != nil && !s.isRemoval() && !settled.fixedChildren[s.ID] {
			blocked[s.ID] = findings
		}
	}
	return blocked
}

// fixedParent returns the name of a published parent in d.fixedChildren whose manifests the step would change, or "".
func (in inputs) fixedParent(s step, d draft) string {
	for _, parent := range []application.ID{s.oldOwner.Parent(), s.newOwner.Parent()} {
		if d.fixedChildren[parent] && in.published.Find(parent) != nil && in.changesArgoApplication(s) {
			return parent.Name
		}
	}
	return ""
}

// missingChildren returns an error for each child of a parent that has no folder, and may already be live. The parent can't
// point at a folder that the branch lacks, and would prune the child if it left it out.
func (in inputs) missingChildren(s step, steps map[application.ID]*step) (findings []finding.Finding) {
	if s.isRemoval() || in.FilesOnly {
		return nil
	}
	for _, owner := range in.desired.ByParent[s.ID] {
		for _, child := range in.desired.Listings[owner].Applications {
			if id := child.ID(); steps[id] == nil && s.Before == nil && argoapp.IsSetParent(s.ID.Name) && in.published.Find(id) != nil && in.published.Owners[id] != owner {
				// A live set of that name would delete the Applications that this one lacks.
				findings = append(findings, heldBecause("some Applications of its ApplicationSet don't move to it in this run")...)
			} else if steps[id] == nil && in.published.Find(id) == nil && in.mayBeLive(s, owner, child.Name) {
				findings = append(findings, finding.Errorf(ruleUnborn, "a parent is held until each of its children has manifests on the branch").
					About("Application/"+child.Name).Fix("Publish those children, or leave them to Argo CD with skip in the argocd task."))
			}
		}
	}
	return findings
}

// setsKeptElsewhere returns an error for each ApplicationSet that moves to a parent while its old parent keeps it. Both
// would apply it, and its controller would delete the Applications that either copy lacks.
func (in inputs) setsKeptElsewhere(s step, steps map[application.ID]*step) (findings []finding.Finding) {
	if s.isRemoval() || in.FilesOnly {
		return nil
	}
	for _, owner := range in.desired.ByParent[s.ID] {
		if owner.Set == "" || in.publishedParent(s.ID).Sets[owner.Set] != nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(in.published.In(s.ID.Cluster))) {
			id := application.ID{Cluster: s.ID.Cluster, Name: name}
			if !in.parents[id] || in.publishedParent(id).Sets[owner.Set] == nil {
				continue
			}
			stays := func(c branch.Child) bool { return c.Set == owner.Set && steps[c.ID] == nil }
			if steps[id] == nil || slices.ContainsFunc(in.publishedParent(id).Children, stays) {
				findings = append(findings, heldBecause(fmt.Sprintf("the ApplicationSet %s moves to it from %q, which still has it", setName(owner), name))...)
			}
		}
	}
	return findings
}

const ruleUnborn = "publish-unborn"

// mayBeLive reports whether Argo CD may be syncing a parent's child from its source.
func (in inputs) mayBeLive(parent step, owner ownership.Owner, child string) bool {
	old := in.publishedParent(parent.ID)
	switch set := old.Sets[owner.Set]; {
	case slices.ContainsFunc(old.Children, func(c branch.Child) bool { return c.Name == child }):
		return false
	case in.syncedApplication(parent.ID) == nil:
		return true
	case set != nil:
		return !branch.IsRewrittenSet(set)
	}
	return slices.ContainsFunc(old.Objects, func(o manifest.Object) bool { return o.Name == child && argoapp.IsApplication(o.Document) })
}

// willBeSynced is false for a step below a parent that is neither published nor about to be. Nothing leads Argo CD to its folder.
func (in inputs) willBeSynced(s step, steps map[application.ID]*step) bool {
	for id := range ownership.Ancestry(s.newOwner.Parent(), in.desired.Owners.ParentOf) {
		if steps[id] == nil && in.published.Find(id) == nil {
			return false
		}
	}
	return true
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
