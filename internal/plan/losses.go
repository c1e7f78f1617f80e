package plan

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// holdUnsafeSteps holds the steps that the API server will refuse, or that need consent and lack it. It warns about the
// data that the others delete.
func (in inputs) holdUnsafeSteps(d draft) draft {
	counts, hubChanges, failed, open := in.countRemovals(d.steps), in.hubChangesWithoutConsent(), in.failedApplications(d), objections{}
	for _, s := range d.steps {
		all := slices.Concat(in.applicationObjection(s, counts), in.handOverObjection(s), in.objectObjections(s), s.regenerationObjections(), in.possibleMoves(s, failed))
		isEdited := len(all) > 0 && in.published.Snapshot.IsEdited(s.Replacement)
		if f, changes := hubChanges[s.ID.Cluster]; changes {
			all = []objection{{f, theCluster}}
		} else if isEdited {
			// One block must do for the loss and for the edit.
			all = append(all, editObjection())
		}
		if lacking := in.withoutConsent(s.ID, all); len(lacking) > 0 {
			if open[s.ID] = lacking; isEdited {
				d.edited = append(d.edited, s.ID)
			}
			if s.losesAllObjects() && (counts.earlier > 0 && counts.objection(s, in.MaxRemovals) != "" || in.isEmptiedByItsFiles(s)) {
				d.removalsHeld = append(d.removalsHeld, s.ID)
			}
		}
	}
	findings, heldBefore := open.findings(), len(d.held)
	d = d.hold(func(s step) []finding.Finding {
		if refusals := append(s.refusals(), s.sealErrors...); finding.HasError(refusals) || len(findings[s.ID]) > 0 {
			return append(refusals, findings[s.ID]...)
		}
		return nil
	})
	for _, s := range d.steps {
		d = d.report(s.ID, s.refusals()...)
	}
	return d.fixChildren(d.held[heldBefore:])
}

// applicationObjection returns why the change of an Application as a whole needs consent. The first case that matches wins.
func (in inputs) applicationObjection(s step, counts removalCounts) []objection {
	because := func(remedy, format string, args ...any) []objection {
		return []objection{{finding.Errorf(ruleRemoval, format, args...).Fix("%s", remedy), theApplication}}
	}
	const followTheGuide = "To keep its workloads, follow the migration guide before you consent."
	record, recorded := in.published.Snapshot.State.Application(s.ID)
	cluster, listings := in.desired.Clusters[s.ID.Cluster], in.desired.Listings
	_, ownerExists := listings[s.oldOwner]
	switch removed := s.isRemoval(); {
	case removed && !s.losesAllObjects():
	case removed && s.relocatedTo != application.ID{}:
		return because(followTheGuide, "an Application moves from the folder of the cluster %s to that of %s, and its old parent may prune it before the new one syncs it", s.ID.Cluster, s.relocatedTo.Cluster)
	case removed && (cluster == nil || len(cluster.Applications) == 0 && len(in.Scope.Filter.Names) == 0):
		return because("", "removing a whole cluster needs consent")
	case removed && record.Lifecycle:
		return because("", "removing a lifecycle Application destroys its cluster, and needs consent")
	case removed && !recorded && !in.published.Snapshot.IsEdited(s.Replacement):
		return because("", "the branch's state has no record of this Application, so removing it needs consent")
	case removed && s.wasGenerated() && !ownerExists:
		return because("", setRemoved)
	case removed && !s.oldOwner.HasParent() && isSkipped(listings[ownership.Owner{}].Skipped, s):
		return because("", "the argocd task's skip setting takes this Application off the branch because it has no parent, so Argo CD would prune it, which needs consent")
	case removed && listings[s.oldOwner].NeverDeletes:
		return because("", "the ApplicationSet no longer generates this Application, but its applicationsSync policy forbids deletion, so removing it needs consent")
	case s.changesOwner() && s.newOwner.Parent() == s.ID:
		return because("", "no parent or file lists this Application now, so Argo CD would prune it, which needs consent")
	case s.changesOwner() && s.oldOwner.Parent() != s.ID:
		return because(followTheGuide, "an Application moves from %s to %s, and the old owner may prune it before the new one syncs it", describe(s.oldOwner), describe(s.newOwner))
	case !s.losesAllObjects():
	case counts.objection(s, in.MaxRemovals) != "":
		return because("", "%s", counts.objection(s, in.MaxRemovals))
	case in.isEmptiedByItsFiles(s):
		return because("Check that no file was deleted, emptied or moved by mistake.", "an Application now renders nothing, though its values didn't turn it off, and emptying it needs consent")
	case record.RemovalHeld:
		return because("", "removing or emptying this Application was held in an earlier run, and still needs consent")
	}
	return nil
}

func isSkipped(skipped []string, s step) bool {
	return slices.Contains(skipped, s.ID.Name) || slices.Contains(skipped, s.oldOwner.Set)
}

// isEmptiedByItsFiles reports whether an Application that stays comes to render nothing, and no change of values explains that.
func (in inputs) isEmptiedByItsFiles(s step) bool {
	if s.isRemoval() || !s.losesAllObjects() {
		return false
	}
	state := in.published.Snapshot.State
	record, _ := state.Application(s.ID)
	if record.ValuesDigest != "" || s.After.State.ValuesDigest == "" {
		return s.After.State.ValuesDigest == "" || s.After.State.ValuesDigest == record.ValuesDigest
	}
	// It had no values, unless the state is from a release that recorded none.
	for _, other := range state.Clusters[s.ID.Cluster].Applications {
		if other.ValuesDigest != "" {
			return true
		}
	}
	return record.InputDigest == ""
}

const setRemoved = "the parent no longer renders an ApplicationSet, and pruning it deletes all its Applications, which needs consent"

const keepOnCluster = "To keep it on the cluster, first publish it with the annotation argocd.argoproj.io/sync-options: Prune=false,Delete=false."

// objectObjections returns an objection for each object whose loss needs consent.
func (in inputs) objectObjections(s step) (all []objection) {
	add := func(key branch.ObjectKey, remedy, format string, args ...any) {
		all = append(all, objection{finding.Errorf(ruleRemoval, format, args...).About(key.Label()).Fix("%s", remedy), theObject})
	}
	if s.deletedWithParent {
		// The parent's own change needs consent, and this one goes out only with it.
		return nil
	}
	record, _ := in.published.Snapshot.State.Application(s.ID)
	for _, o := range s.leaving {
		isProtected := in.protection.covers(o.key)
		switch {
		case record.Lifecycle && !s.isRemoval():
			add(o.key, "", "an object leaves a lifecycle Application, which may destroy its cluster, and needs consent")
		case o.leftBehind && isProtected:
			add(o.key, "", "the destination changes to another cluster, which leaves a %s and its data behind, and needs consent", o.key.Kind)
		case o.deletion != deleted:
		case s.seals(o):
			add(o.key, "First annotate the Secret on the cluster with sealedsecrets.bitnami.com/managed=true, so that the controller takes it over. Its values stay in the branch's history, so change them.",
				"a SealedSecret replaces a Secret that is on the branch, and Argo CD may prune that, which needs consent")
		case s.omits(o):
			add(o.key, keepOnCluster, "a waiver omits an object that is on the branch, and removing it needs consent")
		case isDefinition(o.key):
			// Argo CD prunes one only if its manifest has the tracking label, which the live object may have kept from long ago.
			add(o.key, keepOnCluster, "Argo CD may delete a CustomResourceDefinition, and every object of its kind with it, which needs consent")
		case isProtected && !hasNewHash(o.key, s.applied):
			add(o.key, keepOnCluster, "Argo CD would delete a %s%s, which needs consent", o.key.Kind, s.whyDeleted(o))
		case in.hasUnknownObjects(o.object):
			add(o.key, keepOnCluster, "Argo CD would delete an %s that Sluice doesn't render, with all its objects, which needs consent", o.key.Kind)
		}
	}
	for _, o := range s.applied {
		if o.action == change.Replace && o.before != nil && in.losesDataIfReplaced(*o.before) {
			add(o.key, "", "Argo CD would delete a %s and create it again, because it is a hook or has Force=true, which needs consent", o.key.Kind)
		}
	}
	if s.applicationDeletion == deleted && s.oldApp != nil && s.oldApp.cascades() {
		for _, label := range record.NotPruned {
			all = append(all, objection{finding.Errorf(ruleRemoval, "Argo CD would delete, with its Application, an object that left the branch with Prune=false, which needs consent").
				About(label).Fix("To keep it, annotate it on the cluster with argocd.argoproj.io/sync-options: Delete=false."), theObject})
		}
	}
	return all
}

// losesDataIfReplaced is false for a hook, which every sync replaces, and for a Secret, which is made from its manifest.
// A StatefulSet finds its volumes again, unless it has them deleted.
func (in inputs) losesDataIfReplaced(o object) bool {
	if !in.protection.covers(o.key) || strings.HasSuffix(o.key.Kind, "Secret") || in.read.annotations(o).isHook() {
		return false
	}
	return o.key.Kind != "StatefulSet" || bytes.Contains(in.read.text(o), []byte("whenDeleted: Delete"))
}

// notPruned returns ApplicationState.NotPruned after a step.
func (in inputs) notPruned(s step, before []string) []string {
	labels := slices.DeleteFunc(slices.Clone(before), func(label string) bool {
		return slices.ContainsFunc(s.applied, func(o appliedObject) bool { return o.key.Label() == label })
	})
	for _, o := range s.leaving {
		if o.deletion == kept && !o.leftBehind && in.protection.covers(o.key) && !hasNewHash(o.key, s.applied) {
			if own := in.read.annotations(o.object); !own.isHook() && in.cascade(o.key, own, withFinalizer()) == deleted {
				labels = append(labels, o.key.Label())
			}
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// whyDeleted explains a deletion that the manifests don't show.
func (s step) whyDeleted(o leavingObject) string {
	switch {
	case s.applicationDeletion != kept:
		return " together with its Application"
	case slices.ContainsFunc(s.applied, func(next appliedObject) bool { return next.key.Name == o.key.Name && next.key.Kind == o.key.Kind }):
		return " and create a new one in another namespace"
	}
	return ""
}

// omits reports whether an object is still rendered, but a waiver keeps it off the branch.
func (s step) omits(o leavingObject) bool {
	return !s.isRemoval() && slices.ContainsFunc(s.After.Omitted, func(key branch.ObjectKey) bool {
		return keyIn(key, s.After.Spec.Destination.Namespace) == o.key
	})
}

// hasUnknownObjects is true for an ApplicationSet, or an Application with the finalizer, that is left to Argo CD.
func (in inputs) hasUnknownObjects(o object) bool {
	if !isArgoKind(o.key, "Application") && !isArgoKind(o.key, "ApplicationSet") {
		return false
	}
	document := in.read.parse(o)
	if document == nil || o.key.Kind == "ApplicationSet" {
		return document != nil && !branch.IsRewrittenSet(document)
	}
	return decodeApplication(document).cascades()
}

// dataWarnings warns about each deleted object that takes more than itself with it.
func (s step) dataWarnings() (warnings []finding.Finding) {
	for _, o := range s.leaving {
		if o.deletion == deleted && (isDefinition(o.key) || o.key.Group == "" && (o.key.Kind == "Namespace" || o.key.Kind == "PersistentVolumeClaim")) {
			warnings = append(warnings, finding.Warningf("publish-drops-data", "a %s leaves the branch, and pruning it deletes all that it holds", o.key.Kind).About(o.key.Label()).Fix(keepOnCluster))
		}
	}
	return warnings
}

// hubChangesWithoutConsent returns an error for each cluster that moves to another hub. A cluster moves as a whole, so
// every published Application on it needs consent, even one that this run doesn't select.
func (in inputs) hubChangesWithoutConsent() map[string]finding.Finding {
	changes := map[string]finding.Finding{}
	for id := range in.published.All {
		if in.changesHub(id.Cluster) && !in.hasConsent(id) {
			changes[id.Cluster] = finding.Errorf(ruleRemoval, "a cluster moves from hub %s to hub %s, so the old hub would delete its Applications and their workloads", in.published.Hubs[id.Cluster], in.desired.Hubs[id.Cluster]).
				Fix("To keep the workloads, follow the migration guide before you consent.")
		}
	}
	return changes
}

// checkNamespaceChange refuses a new argocd_namespace unless every published Application of that hub has consent.
func (in inputs) checkNamespaceChange() error {
	for id := range in.published.All {
		hub := hubOf(in.published, id)
		from, to := in.published.Snapshot.State.NamespaceOf(hub), in.Scope.State.NamespaceOf(cmp.Or(hub, hubOf(in.desired, id)))
		if from != "" && from != to && !in.hasConsent(id) {
			return finding.Errorf(ruleRemoval, "argocd_namespace changes from %s to %s, so Argo CD would delete and recreate every Application", from, to).
				Fix("If no Argo CD syncs the branch yet, or that is what you want, run once with --allow-removal.")
		}
	}
	return nil
}

// handOverObjection objects if an ApplicationSet in a parent is replaced by its Applications, or replaces them.
func (in inputs) handOverObjection(s step) []objection {
	if s.isRemoval() || s.Before == nil {
		return nil
	}
	for _, owner := range in.desired.ByParent[s.ID] {
		old, listing, what := in.publishedParent(s.ID), in.desired.Listings[owner], ""
		switch {
		case owner.Set == "" || listing.Failed:
			continue
		case listing.HandedOver && old.Sets[owner.Set] != nil:
			what = "is replaced by its Applications in its parent's manifests, and pruning it would delete them"
		case !listing.HandedOver && slices.ContainsFunc(old.Children, func(c branch.Child) bool { return c.Set == "" && in.published.Owners[c.ID] == owner }):
			what = "replaces its Applications in its parent's manifests, and the parent would prune them"
		default:
			continue
		}
		return []objection{{finding.Errorf(ruleRemoval, "an ApplicationSet %s", what).About("ApplicationSet/" + setName(owner)).Fix("Follow the migration guide, which says when to consent."), theApplication}}
	}
	return nil
}

func describe(owner ownership.Owner) string {
	switch {
	case !owner.HasParent():
		return "the branch's argocd folder"
	case owner.Set == "":
		return "the parent " + owner.Name
	}
	return "the ApplicationSet " + setName(owner) + " of " + owner.Name
}

// setName returns the name of an owner's ApplicationSet, without its namespace.
func setName(owner ownership.Owner) string {
	_, name, _ := strings.Cut(owner.Set, "/")
	return name
}
