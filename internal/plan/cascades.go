package plan

import (
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/ownership"
)

// applicationDeletion says what becomes of the Argo CD Application that a step has now. An Application that stays is
// deleted too, and then created again, if it goes to another owner, namespace or hub, or if that happens to its parent.
func (in inputs) applicationDeletion(s step, steps map[application.ID]*step) (result deletion, withParent bool) {
	// The oldest ancestor comes first, since each decides on its children.
	family := slices.Collect(ownership.Ancestry(s.ID, in.published.Owners.ParentOf))
	var parent *step
	for _, id := range slices.Backward(family) {
		member := steps[id]
		parentDeletion, parentWithParent := result, withParent
		result, withParent = kept, false
		if member != nil && member.Before != nil {
			isDropped := in.isDropped(*member, steps)
			if parentDeletion != kept {
				if app := in.syncedApplication(id); app != nil {
					result, withParent = min(parentDeletion, in.cascade(app.key(), annotationsUnlessGenerated(*member, app), in.syncedApplication(parent.ID), parent.updatedBeforeDeletion(parentWithParent))), !isDropped
				}
			}
			// A removed parent that stays on the cluster has no folder to sync, so it prunes nothing.
			if isDropped && (parent == nil || !parent.isRemoval() || parent.keepsParent || in.leavesMovedSet(*member)) {
				result = max(result, in.dropping(*member, steps))
			}
		}
		parent = member
	}
	return result, withParent
}

// updatedBeforeDeletion returns the new version of an Argo CD Application if that may be the one that is deleted, or else nil.
// A parent prunes only what it still tracks, but a cascade or an ApplicationSet's controller deletes it even after an update.
func (s step) updatedBeforeDeletion(withParent bool) *argoApplication {
	if s.isRemoval() || !withParent && !s.wasGenerated() {
		return nil
	}
	return decodeApplication(s.After.ArgoApplication)
}

func isNamespace(key branch.ObjectKey) bool { return key.Kind == "Namespace" && key.Group == "" }

// newNamespacesInCascade returns the Namespaces that a step adds to an Application which is deleted and created again, or below
// one. It may sync them before it is deleted, and its cascade then deletes all that other Applications have in them.
func (in inputs) newNamespacesInCascade(s step, steps map[application.ID]*step) (leaving []leavingObject) {
	for _, o := range s.applied {
		if !isNamespace(o.key) || o.action != change.Create || slices.ContainsFunc(s.leaving, func(old leavingObject) bool { return old.key == o.key }) {
			continue
		}
		if ending := in.earlyDeletion(o.key, in.read.annotations(o.object), s, steps); ending != kept {
			leaving = append(leaving, leavingObject{object: o.object, deletion: ending})
		}
	}
	return leaving
}

// earlyDeletion says what becomes of a new object if its Application syncs it before a cascade arrives.
func (in inputs) earlyDeletion(key branch.ObjectKey, object annotations, s step, steps map[application.ID]*step) deletion {
	if s.applicationDeletion != kept {
		return min(s.applicationDeletion, in.cascade(key, object, s.oldApp, s.updatedBeforeDeletion(s.deletedWithParent)))
	}
	parent := steps[s.newOwner.Parent()]
	if s.oldApp != nil || s.newApp == nil || parent == nil || parent.ID == s.ID {
		return kept
	}
	return min(in.cascade(key, object, s.newApp), in.earlyDeletion(s.newApp.key(), s.newApp.Metadata.Annotations, *parent, steps))
}

// leavesMovedSet reports whether another parent takes over an Application's ApplicationSet, which no longer generates it.
func (in inputs) leavesMovedSet(s step) bool {
	if s.oldOwner.Set == "" || s.newOwner.Set == s.oldOwner.Set {
		return false
	}
	for parent, owners := range in.desired.ByParent {
		if parent.Cluster == s.oldOwner.Cluster && slices.ContainsFunc(owners, func(o ownership.Owner) bool { return o.Set == s.oldOwner.Set }) {
			return true
		}
	}
	return false
}

// annotationsUnlessGenerated returns none for the Application of an ApplicationSet, whose controller ignores sync options.
func annotationsUnlessGenerated(s step, app *argoApplication) annotations {
	if s.wasGenerated() {
		return nil
	}
	return app.Metadata.Annotations
}

// isDropped reports whether the owner of a published Application stops listing the Argo CD Application that it has now.
func (in inputs) isDropped(s step, steps map[application.ID]*step) bool {
	switch {
	case s.isRemoval():
		return !s.keepsParent && !in.isLeftToArgoCD(s, steps)
	case s.changesOwner(), !s.oldOwner.HasParent() && in.changesHub(s.ID.Cluster):
		return true
	case !in.changesArgoApplication(s):
		return false
	}
	old := in.syncedApplication(s.ID)
	return old != nil && old.Metadata.Namespace != s.After.ArgoApplication.Namespace
}

// isLeftToArgoCD reports whether a removed child stays in its parent's manifests as it was written, because skip names it.
func (in inputs) isLeftToArgoCD(s step, steps map[application.ID]*step) bool {
	parent := steps[s.oldOwner.Parent()]
	if _, isListed := in.desired.Listings[s.oldOwner]; parent == nil || parent.isRemoval() || s.oldOwner.Set != "" && isListed {
		return false
	}
	if s.oldOwner.Set != "" {
		return in.renderedOwners(*parent)["ApplicationSet/"+setName(s.oldOwner)]
	}
	return in.renderedOwners(*parent)["Application/"+s.ID.Name]
}

// renderedOwners returns the Applications and ApplicationSets that a parent renders, as KIND/NAME.
func (in inputs) renderedOwners(parent step) map[string]bool {
	return once(in.read.rendered, parent.ID, func() map[string]bool {
		labels := map[string]bool{}
		for _, o := range in.read.objects(in.pending, parent.After.Manifests, "") {
			if o.key.Group == argoGroup {
				labels[o.key.Label()] = true
			}
		}
		return labels
	})
}

// dropping says what becomes of an Argo CD Application that its owner, which stays, no longer lists.
func (in inputs) dropping(s step, steps map[application.ID]*step) deletion {
	app := in.syncedApplication(s.ID)
	switch {
	case app == nil:
		return kept
	case s.wasGenerated():
		return deleted
	case s.oldOwner.HasParent():
		versions := []*argoApplication{in.syncedApplication(s.oldOwner.Parent())}
		if parent := steps[s.oldOwner.Parent()]; parent != nil && !parent.isRemoval() {
			versions = append(versions, decodeApplication(parent.After.ArgoApplication))
		}
		return in.pruning(app.Metadata.Annotations, versions...)
	case in.changesHub(s.ID.Cluster) || !in.keepsArgoFiles(s.ID.Cluster, steps):
		// Sluice's Application for the cluster goes too, and it has the finalizer.
		return in.cascade(app.key(), app.Metadata.Annotations, withFinalizer())
	}
	return in.pruning(app.Metadata.Annotations, nil)
}

// keepsArgoFiles reports whether a cluster still has an Application with no parent after the steps.
func (in inputs) keepsArgoFiles(cluster string, steps map[application.ID]*step) bool {
	return once(in.read.keepsArgoFiles, cluster, func() bool {
		for _, side := range []Side{in.desired, in.published} {
			for name, app := range side.In(cluster) {
				s := steps[application.ID{Cluster: cluster, Name: name}]
				if s == nil && app != nil && app.HasArgoFile() || s != nil && !s.isRemoval() && !s.newOwner.HasParent() {
					return true
				}
			}
		}
		return false
	})
}

func (in inputs) changesHub(cluster string) bool {
	from, to := in.published.Hubs[cluster], in.desired.Hubs[cluster]
	return from != "" && to != "" && from != to
}

// appendContents adds the objects that Kubernetes deletes with a Namespace or a CustomResourceDefinition, whichever Application has them.
func (in inputs) appendContents(changes []change.Change, steps []step, held bool) []change.Change {
	type contents struct {
		namespaces map[string]bool
		kinds      map[definedKind]bool
	}
	clusters := map[string]contents{}
	for _, s := range steps {
		for _, o := range s.leaving {
			if o.deletion == kept || !isNamespace(o.key) && !isDefinition(o.key) {
				continue
			}
			if _, exists := clusters[s.ID.Cluster]; !exists {
				clusters[s.ID.Cluster] = contents{map[string]bool{}, map[definedKind]bool{}}
			}
			if isNamespace(o.key) {
				clusters[s.ID.Cluster].namespaces[o.key.Name] = true
			} else {
				defined := in.read.definedBy(o.object)
				clusters[s.ID.Cluster].kinds[definedKind{group: defined.group, kind: defined.kind}] = true
			}
		}
	}
	for cluster, gone := range clusters {
		isGone := func(key branch.ObjectKey) bool {
			return gone.namespaces[key.Namespace] || gone.kinds[definedKind{group: key.Group, kind: key.Kind}]
		}
		for _, name := range slices.Sorted(maps.Keys(in.published.In(cluster))) {
			id := application.ID{Cluster: cluster, Name: name}
			app := in.syncedApplication(id)
			// A lifecycle Application syncs to the hub, and not to the cluster whose folder it is in.
			if record, _ := in.published.Snapshot.State.Application(id); app == nil || record.Lifecycle {
				continue
			}
			for _, o := range in.presentObjects(in.published.Find(id), app.Spec.Destination.Namespace) {
				if !isGone(o.key) {
					continue
				}
				if key := in.withCustomScope(cluster, o.key, nil); isGone(key) {
					changes = append(changes, newChange(id, key, change.Delete, held))
				}
			}
		}
	}
	return changes
}
