package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// ruleRemoval is the rule of every finding about missing consent.
const ruleRemoval = "publish-removal"

// Consent names the Applications that may be removed, emptied or moved.
type Consent struct {
	// All is --allow-removal.
	All bool
	// Removals are the configuration's removal blocks. None of them is the zero Filter.
	Removals []application.Filter
}

// Covers reports whether there is consent for the Application.
func (c Consent) Covers(id application.ID) bool {
	return c.All || slices.ContainsFunc(c.Removals, func(removal application.Filter) bool { return removal.Has(id) })
}

// objections returns why a step needs consent, or nothing if it doesn't. removals counts the Applications that the
// run removes or empties without consent.
//
// To add a consent rule, add a case here, with a row in TestConsentRules. The first case that matches wins.
// A rule about objects reads s.leaving, the Changes that take an object out of the Application.
func (in inputs) objections(s step, removals int) (objections []finding.Finding) {
	because := func(format string, args ...any) []finding.Finding {
		return []finding.Finding{finding.Errorf(ruleRemoval, format, args...)}
	}
	record, recorded := in.published.Snapshot.State.Application(s.ID)
	cluster, listings := in.desired.Clusters[s.ID.Cluster], in.desired.Listings
	_, ownerExists := listings[s.oldOwner]
	switch removed := s.isRemoval(); {
	case removed && (cluster == nil || len(cluster.Applications) == 0 && len(in.Scope.Filter.Names) == 0):
		return because("removing a whole cluster needs consent")
	case removed && record.Lifecycle:
		return because("removing a lifecycle Application destroys its cluster, and needs consent")
	case removed && !recorded:
		return because("the branch's state has no record of this Application, so removing it needs consent")
	case removed && s.oldOwner.HasParent() && s.oldOwner.Set != "" && !ownerExists:
		return because(setRemoved)
	case removed && !s.oldOwner.HasParent() && slices.Contains(listings[ownership.Owner{}].Skipped, cmp.Or(s.oldOwner.Set, s.ID.Name)):
		return because("the argocd task's skip setting takes this Application off the branch because it has no parent, so Argo CD would prune it, which needs consent")
	case removed && listings[s.oldOwner].NeverDeletes:
		return because("the ApplicationSet no longer generates this Application, but its applicationsSync policy forbids deletion, so removing it needs consent")
	case s.changesOwner() && s.newOwner.Parent() == s.ID:
		return because("no parent or file lists this Application now, so Argo CD would prune it, which needs consent")
	case s.changesOwner() && s.oldOwner.Parent() != s.ID:
		return []finding.Finding{finding.Errorf(ruleRemoval, "an Application moves from %s to %s, and the old owner may prune it before the new one syncs it", describe(s.oldOwner), describe(s.newOwner)).
			Fix("To keep its workloads, follow the migration guide before you consent.")}
	case s.losesAllObjects && removals > in.MaxRemovals:
		return because("removing or emptying %d Applications in one run needs consent, as the limit is %d", removals, in.MaxRemovals)
	}
	for _, object := range s.omitted {
		objections = append(objections, finding.Errorf(ruleRemoval, "a waiver omits an object that is on the branch, and removing it needs consent").About(object.Label()))
	}
	return objections
}

const setRemoved = "the parent no longer renders an ApplicationSet, and pruning it deletes all its Applications, which needs consent"

// holdWithoutConsent holds the steps that need consent and lack it, and warns about the data that the others delete.
func (in inputs) holdWithoutConsent(d draft) draft {
	removals, hubChanges := in.removalsByEarlierShards(), in.hubChangesWithoutConsent()
	for _, count := range in.removalsWithoutConsent(d.steps) {
		removals += count
	}
	d = d.hold(func(s step) (objections []finding.Finding) {
		subject := "Application"
		if f, changes := hubChanges[s.ID.Cluster]; changes {
			objections, subject = []finding.Finding{f}, "cluster"
		} else if !in.Consent.Covers(s.ID) {
			objections = in.objections(s, removals)
		}
		for i, f := range objections {
			objections[i] = f.Fix("%s", strings.TrimSpace("If you intend that, name the "+subject+" in a removal block, or run with --allow-removal. "+f.Remedy))
		}
		return objections
	})
	for _, s := range d.steps {
		d = d.report(s.ID, dataWarnings(s.leaving)...)
	}
	return d
}

// dataWarnings warns about each object whose deletion deletes more than the object itself.
func dataWarnings(leaving []Change) (warnings []finding.Finding) {
	for _, change := range leaving {
		switch key := change.Object; key.Group + "/" + key.Kind {
		case "/Namespace", "/PersistentVolumeClaim", "apiextensions.k8s.io/CustomResourceDefinition":
			warnings = append(warnings, finding.Warningf("publish-drops-data", "a %s leaves the branch, and pruning it deletes all that it holds", key.Kind).About(key.Label()).
				Fix("To keep it on the cluster, first publish it with the annotation argocd.argoproj.io/sync-options: Prune=false,Delete=false."))
		}
	}
	return warnings
}

// removalsWithoutConsent counts, by cluster, the steps that remove or empty an Application without consent.
func (in inputs) removalsWithoutConsent(steps []step) map[string]int {
	counts := map[string]int{}
	for _, s := range steps {
		if s.losesAllObjects && !in.Consent.Covers(s.ID) {
			counts[s.ID.Cluster]++
		}
	}
	return counts
}

// removalsByEarlierShards makes the shards of a commit share one limit, which would otherwise grow with their number.
func (in inputs) removalsByEarlierShards() (count int) {
	for _, cluster := range in.published.Snapshot.State.Clusters {
		if used := cluster.RemovalsWithoutConsent; used.SourceCommit == in.Scope.SourceCommit && !in.Scope.Filter.Shard.IsWhole() {
			count += used.Count
		}
	}
	return count
}

// hubChangesWithoutConsent returns an error for each cluster that moves to another hub. A cluster moves as a whole, so
// every published Application on it needs consent, even one that this run doesn't select.
func (in inputs) hubChangesWithoutConsent() map[string]finding.Finding {
	changes := map[string]finding.Finding{}
	for id := range in.published.All {
		if from, to := in.published.Hubs[id.Cluster], in.desired.Hubs[id.Cluster]; from != "" && to != "" && from != to && !in.Consent.Covers(id) {
			changes[id.Cluster] = finding.Errorf(ruleRemoval, "a cluster moves from hub %s to hub %s, so the old hub would delete its Applications and their workloads", from, to).
				Fix("To keep the workloads, follow the migration guide before you consent.")
		}
	}
	return changes
}

// checkNamespaceChange refuses a new argocd_namespace unless every published Application has consent.
func (in inputs) checkNamespaceChange() error {
	from, to := in.published.Snapshot.State.Bootstrap.Namespace, in.Scope.State.Bootstrap.Namespace
	for id := range in.published.All {
		if from != "" && from != to && !in.Consent.Covers(id) {
			return finding.Errorf(ruleRemoval, "argocd_namespace changes from %s to %s, so Argo CD would delete and recreate every Application", from, to).
				Fix("If no Argo CD syncs the branch yet, or that is what you want, run once with --allow-removal.")
		}
	}
	return nil
}

// holdHandOvers holds a parent, unless it has consent, if an ApplicationSet in it is replaced by its Applications or
// replaces them.
func (in inputs) holdHandOvers(d draft) (_ draft, err error) {
	d = d.hold(func(s step) []finding.Finding {
		if err != nil || s.isRemoval() || s.Before == nil || len(in.desired.ByParent[s.ID]) == 0 || in.Consent.Covers(s.ID) {
			return nil
		}
		var old branch.ParentObjects
		old, err = branch.ReadParent(in.published.Blobs, s.Before)
		for _, owner := range in.desired.ByParent[s.ID] {
			listing, change := in.desired.Listings[owner], ""
			switch {
			case owner.Set == "" || listing.Failed:
				continue
			case listing.HandedOver && old.Sets[owner.Set] != nil:
				change = "is replaced by its Applications in its parent's manifests, and pruning it would delete them"
			case !listing.HandedOver && slices.ContainsFunc(old.Children, func(c branch.Child) bool { return c.Set == "" && in.published.Owners[c.ID] == owner }):
				change = "replaces its Applications in its parent's manifests, and the parent would prune them"
			default:
				continue
			}
			return []finding.Finding{finding.Errorf(ruleRemoval, "an ApplicationSet %s", change).About("ApplicationSet/" + setName(owner)).
				Fix("Follow the migration guide, which says when to run with --allow-removal.")}
		}
		return nil
	})
	return d, err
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
