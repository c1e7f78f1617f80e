package plan

import (
	"cmp"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// effects is what a sync of one step does.
type effects struct {
	// oldApp and newApp are its Argo CD Applications. Both are nil if the step changes nothing.
	oldApp, newApp *argoApplication
	// applied are the objects that are created or updated, and leaving those that the Application no longer has.
	applied []appliedObject
	leaving []leavingObject
	// applicationDeletion says what becomes of oldApp, if its owner drops it.
	applicationDeletion deletion
	// deletedWithParent is true if the Application is deleted only because its parent is deleted and created again.
	deletedWithParent bool
	// hadObjects is true if the branch has any object for the Application.
	hadObjects bool
	// deletedByHand is true if a person has already taken the Application's manifests off the branch.
	deletedByHand bool
}

// appliedObject is an object that is new or has changed.
type appliedObject struct {
	object
	action change.Action
	// before is nil for a new object.
	before *object
	// refusals say why the API server will refuse it.
	refusals []finding.Finding
}

// leavingObject is an object that leaves an Application.
type leavingObject struct {
	object
	deletion deletion
	// leftBehind is true if the Application goes to another cluster. Argo CD deletes nothing on the old one.
	leftBehind bool
}

// findEffects compares the two sides of each step that changes anything. Other Applications are not read.
func (in inputs) findEffects(d draft) draft {
	d.steps = slices.Clone(d.steps)
	steps := d.byID()
	in.pairRelocations(d.steps, steps)
	for i, s := range d.steps {
		d.steps[i].applicationDeletion, d.steps[i].deletedWithParent = in.applicationDeletion(s, steps)
	}
	for i, s := range d.steps {
		if s.applicationDeletion != kept || !in.published.Snapshot.SameManifests(s.Replacement) || in.changesArgoApplication(s) || in.published.Snapshot.IsEdited(s.Replacement) {
			d.steps[i].effects = in.effectsOf(s)
		}
	}
	// A folder may be published before anything leads to it. It is first synced when its ancestor is.
	for i, s := range d.steps {
		if s.newApp != nil || s.isRemoval() || !s.newOwner.HasParent() {
			continue
		}
		for id := range ownership.Ancestry(s.newOwner.Parent(), in.desired.Owners.ParentOf) {
			if above := steps[id]; above != nil && above.oldApp == nil && above.newApp != nil {
				d.steps[i].effects = in.effectsOf(s)
				break
			}
		}
	}
	for i, s := range d.steps {
		d.steps[i].leaving = slices.Concat(s.leaving, in.newNamespacesInCascade(s, steps))
	}
	return d
}

func (in inputs) effectsOf(s step) effects {
	e, oldID := s.effects, s.ID
	if s.keepsParent && s.isRemoval() {
		return e
	} else if s.keepsParent {
		oldID = s.relocatedFrom
	}
	var before, after []object
	if e.oldApp = in.syncedApplication(oldID); e.oldApp != nil {
		before = in.presentObjects(in.published.Find(oldID), e.oldApp.Spec.Destination.Namespace)
	}
	if !s.isRemoval() {
		e.newApp = decodeApplication(s.After.ArgoApplication)
		after = in.read.objects(in.pending, s.After.Manifests, e.newApp.Spec.Destination.Namespace)
	}
	if e.hadObjects = len(before) > 0; s.Before != nil {
		files, edited := in.published.Snapshot.PresentManifests(s.Before)
		e.deletedByHand = edited && len(files) == 0 && e.oldApp == nil
	}
	before, after = in.withoutChildren(s, before), in.withoutChildren(s, after)

	stays := e.oldApp != nil && e.newApp != nil
	movesAway := stays && !sameDestination(e.oldApp.Spec.Destination, e.newApp.Spec.Destination, oldID == s.ID && s.After.Spec.ArgoCD.Manifest != nil)
	switch {
	case e.applicationDeletion != kept || s.isRemoval():
		var spared []object
		successors, updated := bySpelling(after), s.updatedBeforeDeletion(e.deletedWithParent)
		for _, o := range in.withScopes(oldID.Cluster, before, onlyDefinitions(before)) {
			ending := kept
			for _, version := range in.versions(o, successors) {
				ending = max(ending, min(e.applicationDeletion, in.cascade(o.key, version, e.oldApp, updated)))
			}
			if ending != kept || s.isRemoval() {
				e.leaving = append(e.leaving, leavingObject{object: o, deletion: ending})
			} else {
				spared = append(spared, o)
			}
		}
		if !s.isRemoval() {
			e = in.compare(s, e, spared, after)
		}
	case movesAway:
		for _, o := range in.withScopes(oldID.Cluster, before, onlyDefinitions(before)) {
			e.leaving = append(e.leaving, leavingObject{object: o, leftBehind: true})
		}
		e = in.compare(s, e, nil, after)
	default:
		e = in.compare(s, e, before, after)
	}
	return e
}

// withoutChildren drops a parent's children, each of which has a step of its own. It also drops the ApplicationSets of a
// parent that stays, because rewriteParents has yet to decide on them.
func (in inputs) withoutChildren(s step, objects []object) []object {
	if !in.parents[s.ID] {
		return objects
	}
	children := map[string]bool{}
	for _, id := range []application.ID{s.ID, s.relocatedFrom} {
		for _, child := range slices.Concat(in.publishedParent(id).Children, in.presentParent(id).Children) {
			children[child.Name] = true
		}
	}
	for _, owner := range in.desired.ByParent[s.ID] {
		for _, child := range in.desired.Listings[owner].Applications {
			children[child.Name] = true
		}
	}
	return slices.DeleteFunc(objects, func(o object) bool {
		if isArgoKind(o.key, "Application") && children[o.key.Name] || isArgoKind(o.key, "ApplicationSet") && !s.isRemoval() {
			return true
		}
		// rewriteParents leaves a misspelt child off the branch.
		document := in.read.parse(o)
		return document != nil && argoapp.IsMisspelt(document)
	})
}

// withScopes returns objects without duplicates, and with no namespace for cluster-scoped custom resources.
func (in inputs) withScopes(cluster string, objects, nearby []object) []object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		objects[i].key = in.withCustomScope(cluster, o.key, nearby)
	}
	_, objects = byKey(objects)
	return objects
}

// compare adds to e the differences between two versions of an Application's objects.
func (in inputs) compare(s step, e effects, before, after []object) effects {
	definitions := onlyDefinitions(after, before)
	// Finding the scope of a custom resource may read the whole cluster, so those that are the same go first.
	before, after = withoutEqual(before, after)
	before, after = withoutEqual(in.withScopes(s.ID.Cluster, before, definitions), in.withScopes(s.ID.Cluster, after, definitions))
	old, _ := byKey(before)
	for _, o := range after {
		var previous *object
		if i, exists := old[o.key]; exists {
			previous = &before[i]
			delete(old, o.key)
		}
		e.applied = append(e.applied, in.predict(s, e.newApp, previous, o, definitions))
	}
	if len(old) == 0 {
		return e
	}
	successors := bySpelling(after)
	for _, o := range before {
		if _, leaves := old[o.key]; leaves {
			ending := kept
			for _, version := range in.versions(o, successors) {
				ending = max(ending, in.pruning(version, e.oldApp, e.newApp))
			}
			e.leaving = append(e.leaving, leavingObject{object: o, deletion: ending})
		}
	}
	return e
}

// bySpelling indexes objects by their keys as the manifests have them.
func bySpelling(objects []object) map[branch.ObjectKey]object {
	index := make(map[branch.ObjectKey]object, len(objects))
	for _, o := range objects {
		index[o.Key.Value()] = o
	}
	return index
}

// versions returns the annotations that a live object may have when it is deleted. Argo CD can sync the new manifests
// before the Application itself moves or gets its new namespace.
func (in inputs) versions(o object, successors map[branch.ObjectKey]object) []annotations {
	if next, exists := successors[o.Key.Value()]; exists && next.Hash != o.Hash {
		return []annotations{in.read.annotations(o), in.read.annotations(next)}
	}
	return []annotations{in.read.annotations(o)}
}

// withoutEqual drops duplicates, and the objects that are the same on both sides.
func withoutEqual(before, after []object) (_, _ []object) {
	old, before := byKey(before)
	next, after := byKey(after)
	differing := func(objects, others []object, index map[branch.ObjectKey]int) (found []object) {
		for _, o := range objects {
			if i, exists := index[o.key]; !exists || others[i].Hash != o.Hash {
				found = append(found, o)
			}
		}
		return found
	}
	return differing(before, after, next), differing(after, before, old)
}

// compareSets adds the changes to each parent's ApplicationSets, once rewriteParents has written them.
func (in inputs) compareSets(d draft) draft {
	onlySets := func(objects []object) []object {
		return slices.DeleteFunc(objects, func(o object) bool { return !isArgoKind(o.key, "ApplicationSet") })
	}
	d.steps = slices.Clone(d.steps)
	for i, s := range d.steps {
		if s.isRemoval() || !in.parents[s.ID] {
			continue
		}
		var before []object
		old := cmp.Or(s.oldApp, in.syncedApplication(s.ID))
		if old != nil && s.Before != nil {
			before = onlySets(in.presentObjects(s.Before, old.Spec.Destination.Namespace))
		}
		if app := cmp.Or(s.newApp, old); app != nil {
			sets := effects{oldApp: old, newApp: app}
			before = slices.DeleteFunc(before, func(o object) bool {
				ending := min(s.applicationDeletion, in.cascade(o.key, in.read.annotations(o), old, s.updatedBeforeDeletion(s.deletedWithParent)))
				if ending != kept {
					sets.leaving = append(sets.leaving, leavingObject{object: o, deletion: ending})
				}
				return ending != kept
			})
			sets = in.compare(s, sets, before, onlySets(in.read.objects(in.pending, s.After.Manifests, app.Spec.Destination.Namespace)))
			d.steps[i].applied, d.steps[i].leaving = slices.Concat(s.applied, sets.applied), slices.Concat(s.leaving, sets.leaving)
		}
	}
	return d
}

// listChanges returns the changes of the steps that go out, and of those that are held, in order.
func (in inputs) listChanges(d draft) (changes []change.Change) {
	steps := d.byID()
	for _, s := range d.steps {
		if in.willBeSynced(s, steps) {
			changes = in.appendChanges(changes, s, false)
		}
	}
	changes = in.appendContents(changes, d.steps, false)
	for _, s := range d.heldSteps {
		changes = in.appendChanges(changes, s, true)
	}
	changes = in.appendContents(changes, d.heldSteps, true)
	slices.SortStableFunc(changes, change.Change.Compare)
	return slices.CompactFunc(changes, func(a, b change.Change) bool { return a.Compare(b) == 0 })
}

func newChange(id application.ID, key branch.ObjectKey, action change.Action, held bool) change.Change {
	return change.Change{Cluster: id.Cluster, Application: id.Name, Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Action: action, Held: held}
}

func (in inputs) appendChanges(changes []change.Change, s step, held bool) []change.Change {
	// An Application with no parent is listed under its own name, since Sluice's Applications mean nothing to the reader.
	oldOwner, newOwner := cmp.Or(s.oldOwner.Parent(), s.ID), cmp.Or(s.newOwner.Parent(), s.ID)
	isDeleted := s.oldApp != nil && s.applicationDeletion != kept
	if isDeleted {
		changes = append(changes, newChange(oldOwner, s.oldApp.key(), change.Delete, held))
	}
	if s.newApp != nil && (s.oldApp == nil || isDeleted || s.oldApp.key() != s.newApp.key()) {
		changes = append(changes, newChange(newOwner, s.newApp.key(), change.Create, held))
	} else if s.newApp != nil && s.oldApp.digest != s.newApp.digest {
		changes = append(changes, newChange(newOwner, s.newApp.key(), change.Update, held))
	}
	for _, o := range s.applied {
		changes = append(changes, newChange(s.ID, o.key, o.action, held))
	}
	for _, o := range s.leaving {
		if o.deletion != kept && !in.read.annotations(o.object).isOnlyDeleteHook() {
			changes = append(changes, newChange(s.ID, o.key, change.Delete, held))
		}
	}
	return changes
}
