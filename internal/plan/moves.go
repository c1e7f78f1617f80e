package plan

import (
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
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

// brokenMoves returns a function that says why a step must wait for the other end of a move, or returns "".
func (in inputs) brokenMoves(d draft, steps map[application.ID]*step) func(step) string {
	others := in.failedApplications(d)
	// staying has the objects that held Applications were to give up.
	type address struct {
		cluster string
		branch.ObjectKey
	}
	staying := map[address]string{}
	addReceiver := func(s step) {
		if others != nil && !s.isRemoval() {
			held := branch.HeldApplication{Spec: s.After.Spec, Objects: []branch.ObjectKey{}}
			for _, o := range in.read.objects(in.pending, s.After.Manifests, "") {
				held.Objects = append(held.Objects, o.Key.Value())
			}
			others[s.ID.Cluster] = append(others[s.ID.Cluster], in.newReceiver(held))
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
		if len(others) > 0 && len(s.leaving) > 0 {
			deletions := s.deletions()
			for _, r := range others.of(s) {
				if reason := r.takesOver(s, deletions); reason != "" {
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
