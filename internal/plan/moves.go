package plan

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// relocation links the two steps of an Application whose folder moves to another cluster's. To Argo CD they are one Application.
type relocation struct {
	// relocatedFrom is set on the addition, and relocatedTo on the removal.
	relocatedFrom, relocatedTo application.ID
	// keepsParent is true on both if the same parent has the Application before and after, and so only updates it.
	keepsParent bool
}

// pairRelocations finds, for each added Application, one of the same name that is published under another cluster and is no longer listed there.
func (in inputs) pairRelocations(all []step, steps map[application.ID]*step) {
	var gone map[string][]application.ID
	for i, s := range all {
		if s.Before != nil {
			continue
		}
		if gone == nil {
			gone = map[string][]application.ID{}
			for id := range in.published.All {
				if _, isListed := in.desired.Owners[id]; !isListed && in.desired.Find(id) == nil && !in.desired.IsHeld(id) {
					gone[id.Name] = append(gone[id.Name], id)
				}
			}
		}
		for _, id := range slices.SortedFunc(slices.Values(gone[s.ID.Name]), application.ID.Compare) {
			old, oldOwner := steps[id], in.published.Owners[id]
			// Only a task that lists the Applications outside the filter shows that an unselected one is gone.
			_, isListed := in.desired.Owners[s.ID]
			if old == nil && !isListed || hubOf(in.published, id) != hubOf(in.desired, s.ID) {
				continue
			}
			if app := in.syncedApplication(id); app == nil || app.Metadata.Namespace != s.After.ArgoApplication.Namespace {
				continue
			}
			keepsParent := oldOwner.HasParent() && oldOwner == s.newOwner
			if all[i].relocation = (relocation{relocatedFrom: id, keepsParent: keepsParent}); old != nil {
				old.relocation = relocation{relocatedTo: s.ID, keepsParent: keepsParent}
			}
			break
		}
	}
}

// hubOf returns the Argo CD instance of an Application's oldest ancestor, or "" if that isn't known.
func hubOf(side Side, id application.ID) (hub string) {
	for id := range ownership.Ancestry(id, side.Owners.ParentOf) {
		hub = side.Hubs[id.Cluster]
	}
	return hub
}

// receiver is an Application that doesn't go out, and that objects may have moved to.
type receiver struct {
	name, namespace string
	// isNew is true if it has never been synced from the branch, so that it may be another Application under a new name.
	isNew bool
	// objects is nil if it failed before it had any.
	objects map[branch.ObjectKey]bool
	// gains returns those of objects that it doesn't have on the branch, without their namespaces.
	gains func() map[branch.ObjectKey]bool
}

func anyNamespace(key branch.ObjectKey) branch.ObjectKey {
	key.Namespace = ""
	return key
}

// failedApplications returns, for each cluster where an object leaves an Application, those that failed or that a failure hides.
func (in inputs) failedApplications(d draft) map[string][]receiver {
	failed := map[string][]receiver{}
	for _, s := range d.steps {
		if _, done := failed[s.ID.Cluster]; done || len(s.leaving) == 0 {
			continue
		}
		failed[s.ID.Cluster] = nil
		cluster := in.desired.Clusters[s.ID.Cluster]
		if cluster == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(cluster.Held)) {
			held := cluster.Held[name]
			failed[s.ID.Cluster] = append(failed[s.ID.Cluster], in.newReceiver(held.Spec, held.Objects))
		}
	}
	for _, id := range d.hidden {
		if _, matters := failed[id.Cluster]; matters {
			if app := in.syncedApplication(id); app != nil {
				failed[id.Cluster] = append(failed[id.Cluster], receiver{name: id.Name, namespace: app.Spec.Destination.Namespace})
			}
		}
	}
	return failed
}

func (in inputs) newReceiver(spec *application.Application, objects []branch.ObjectKey) receiver {
	r := receiver{name: spec.Name, namespace: spec.Destination.Namespace, isNew: in.syncedApplication(spec.ID()) == nil}
	if objects != nil {
		r.objects = map[branch.ObjectKey]bool{}
	}
	for _, key := range objects {
		r.objects[in.withCustomScope(spec.Cluster.Name, keyIn(key, r.namespace), nil)] = true
	}
	r.gains = sync.OnceValue(func() map[branch.ObjectKey]bool {
		gains := map[branch.ObjectKey]bool{}
		for _, key := range objects {
			gains[anyNamespace(key)] = true
		}
		if published := in.published.Find(spec.ID()); published != nil {
			for _, o := range in.presentObjects(published, "") {
				delete(gains, anyNamespace(o.key))
			}
		}
		return gains
	})
	return r
}

// deletions returns the objects that a step deletes for good.
func (s step) deletions() (objects []leavingObject) {
	for _, o := range s.leaving {
		if o.deletion != kept && !hasNewHash(o.key, s.applied) {
			objects = append(objects, o)
		}
	}
	return objects
}

// mayBeRenamed reports whether r may be the removed Application of s under a new name. A release's name is often part
// of its objects' names, so only their kinds are compared.
func (r receiver) mayBeRenamed(s step) bool {
	if !s.isRemoval() || !r.isNew {
		return false
	}
	kinds, oldKinds := map[string]bool{}, map[string]bool{}
	for key := range r.objects {
		kinds[key.Kind] = true
	}
	for _, o := range s.leaving {
		oldKinds[o.key.Kind] = true
	}
	return r.objects == nil || maps.Equal(kinds, oldKinds)
}

// takesOver returns why r has, or very likely has, what s deletes. No consent lifts that.
func (r receiver) takesOver(s step, deletions []leavingObject) (reason string) {
	mayBeRenamed := r.mayBeRenamed(s)
	for _, o := range deletions {
		switch {
		case r.objects[o.key], r.objects != nil && r.gains()[anyNamespace(o.key)]:
			return fmt.Sprintf("an object moves from it to %q, which is held", r.name)
		case o.key.Namespace != r.namespace || r.namespace == "":
		case mayBeRenamed:
			reason = fmt.Sprintf("%q is held, and may be this Application under a new name", r.name)
		case r.objects == nil:
			reason = fmt.Sprintf("an object leaves it, and may have moved to %q, which has the same namespace and failed to render", r.name)
		}
	}
	return reason
}

// possibleMoves objects to deletions that could be moves to a failed Application in another namespace. That is unlikely,
// so consent lifts it.
func (in inputs) possibleMoves(s step, failed []receiver) (all []objection) {
	if len(failed) == 0 {
		return nil
	}
	deletions := s.deletions()
	if slices.ContainsFunc(failed, func(r receiver) bool { return r.takesOver(s, deletions) != "" }) {
		return nil
	}
	record, _ := in.published.Snapshot.State.Application(s.ID)
	for _, r := range failed {
		remedy := fmt.Sprintf("Fix %q, and run again.", r.name)
		if len(deletions) > 0 && r.mayBeRenamed(s) {
			return []objection{{finding.Errorf(ruleRemoval, "a new Application is held, and may be this one under another name, so removing this one needs consent").Fix("%s", remedy), theApplication}}
		}
		for _, o := range deletions {
			// An object that takes its namespace from the destination would be another object there. A chart's usually do, even if they name it.
			followsDestination := o.key.Namespace != "" && (o.Key.Value().Namespace == "" || record.ValuesDigest != "" && o.key.Namespace == s.oldApp.Spec.Destination.Namespace)
			if r.objects == nil && !followsDestination {
				all = append(all, objection{finding.Errorf(ruleRemoval, "an object may have moved to an Application that failed to render, so deleting it needs consent").About(o.key.Label()).Fix("%s", remedy), theObject})
			}
		}
		if len(all) > 0 {
			break
		}
	}
	return all
}

// brokenMoves returns a function that says why a step must wait for the other end of a move, or returns "".
func (in inputs) brokenMoves(d draft, steps map[application.ID]*step) func(step) string {
	receivers := in.failedApplications(d)
	// staying has the objects that held Applications were to give up.
	type address struct {
		cluster string
		branch.ObjectKey
	}
	staying := map[address]string{}
	addReceiver := func(s step) {
		if _, matters := receivers[s.ID.Cluster]; matters && !s.isRemoval() {
			keys := []branch.ObjectKey{}
			for _, o := range in.read.objects(in.pending, s.After.Manifests, "") {
				keys = append(keys, o.Key.Value())
			}
			receivers[s.ID.Cluster] = append(receivers[s.ID.Cluster], in.newReceiver(s.After.Spec, keys))
		}
	}
	for _, s := range d.heldSteps {
		addReceiver(s)
		for _, o := range s.leaving {
			staying[address{s.ID.Cluster, o.key}] = s.ID.Name
		}
	}
	for _, s := range d.steps {
		if !in.willBeSynced(s, steps) {
			addReceiver(s)
		}
	}
	return func(s step) string {
		switch none := (application.ID{}); {
		case s.relocatedTo != none && steps[s.relocatedTo] == nil:
			return destinationUnpublished
		case s.relocatedFrom != none && steps[s.relocatedFrom] == nil:
			return fmt.Sprintf("the branch still has it under the cluster %q", s.relocatedFrom.Cluster)
		}
		if others := receivers[s.ID.Cluster]; len(others) > 0 && len(s.leaving) > 0 {
			deletions := s.deletions()
			for _, r := range others {
				if reason := r.takesOver(s, deletions); reason != "" && r.name != s.ID.Name {
					return reason
				}
			}
		}
		for i := 0; len(staying) > 0 && i < len(s.applied); i++ {
			if name, stays := staying[address{s.ID.Cluster, s.applied[i].key}]; stays && s.applied[i].action == change.Create {
				return fmt.Sprintf("an object moves to it from %q, which is held", name)
			}
		}
		return ""
	}
}
