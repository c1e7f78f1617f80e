package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
)

// Under plain Argo CD, a change to a child's spec reaches the child only when its parent syncs. On the branch the spec is
// already rendered into the child's folder. So if something can delay that sync, new manifests go to a new folder, which
// only the parent's new manifests name.

// waitsForAPerson reports whether nothing syncs an Application automatically.
func (a *argoApplication) waitsForAPerson() bool {
	var policy struct{ Automated *struct{ Enabled *bool } }
	_ = json.Unmarshal(a.Spec.SyncPolicy, &policy) // Without a valid policy, nothing is automated.
	return policy.Automated == nil || policy.Automated.Enabled != nil && !*policy.Automated.Enabled ||
		a.Metadata.Annotations["argocd.argoproj.io/skip-reconcile"] == "true"
}

// areOrdered reports whether a sync applies some objects before the others.
func areOrdered(objects []annotations) bool {
	return slices.ContainsFunc(objects, func(o annotations) bool {
		helm, argo := o.hooks()
		return o.wave() != objects[0].wave() || manifest.NamesHook(argo, "PreSync") || manifest.NamesHook(helm, "pre-install", "pre-upgrade")
	})
}

// gate is what stands between a change on the branch and a live child. A later value is stricter.
type gate int

const (
	noGate gate = iota
	// delayed means that the change is applied in its turn: after a wave, a hook or a step, or in a sync window.
	delayed
	// manual means that it waits for a person.
	manual
)

// parentGates has the gate for all of a parent's children, and those for each ApplicationSet's.
type parentGates struct {
	all  gate
	sets map[string]gate
}

func setGate(policy argoapp.SetPolicy) gate {
	switch {
	case policy.NeverUpdates:
		return manual
	case policy.IsRollingSync:
		return delayed
	}
	return noGate
}

func (in inputs) addGates(gates *parentGates, app *argoApplication, objects []object) {
	all := make([]annotations, len(objects))
	for i, o := range objects {
		if all[i] = in.read.annotations(o); !isArgoKind(o.key, "ApplicationSet") {
			continue
		}
		if set := in.read.parse(o); set != nil {
			name := argoapp.SetName(set)
			gates.sets[name] = max(gates.sets[name], setGate(argoapp.ReadSetPolicy(set)))
		}
	}
	if app.waitsForAPerson() {
		gates.all = manual
	} else if areOrdered(all) || in.HasSyncWindows != nil && in.HasSyncWindows(app.Spec.Project) {
		gates.all = max(gates.all, delayed)
	}
}

// gatesOf counts both the published and the new version of a parent, since either may be the one that is live.
func (in inputs) gatesOf(id application.ID, s *step) parentGates {
	return once(in.read.gates, id, func() parentGates {
		gates := parentGates{sets: map[string]gate{}}
		if app := in.syncedApplication(id); app != nil {
			in.addGates(&gates, app, in.presentObjects(in.published.Find(id), ""))
		}
		if s != nil && !s.isRemoval() {
			in.addGates(&gates, decodeApplication(s.After.ArgoApplication), in.read.objects(in.pending, s.After.Manifests, ""))
		}
		return gates
	})
}

// gateOver returns the strictest gate above an Application, since a parent's own spec may be what changes its children's.
func (in inputs) gateOver(id application.ID, steps map[application.ID]*step) (strictest gate) {
	for _, owners := range []ownership.Owners{in.published.Owners, in.desired.Owners} {
		for below := range ownership.Ancestry(id, owners.ParentOf) {
			if owner := owners[below]; owner.HasParent() {
				gates := in.gatesOf(owner.Parent(), steps[owner.Parent()])
				strictest = max(strictest, gates.all, gates.sets[owner.Set])
			}
		}
	}
	return strictest
}

// specDigest identifies the parts of an Application's spec that its manifests are rendered from.
func specDigest(app *application.Application) string {
	sources, _ := json.Marshal(app.Sources) // They were decoded from JSON.
	return fmt.Sprintf("%.6x", sha256.Sum256(append(sources, app.Destination.Namespace...)))
}

// placement is where a child's manifests are. A folder with a suffix is named after the digest of the spec that it is for.
type placement struct {
	suffix string
	// plainSpec is the digest of the spec that the folder without a suffix is for, or "" if that isn't known.
	plainSpec string
}

func (p placement) spec() string { return cmp.Or(p.suffix, p.plainSpec) }

// next returns the placement for a spec. mustKeep is true if a live Application may read the present folder with another spec.
func (p placement) next(spec string, mustKeep bool) placement {
	switch {
	case spec == p.spec():
		return p
	case !mustKeep || spec == p.plainSpec:
		return placement{plainSpec: spec}
	}
	return placement{spec, p.plainSpec}
}

func (in inputs) placementOf(id application.ID) (p placement) {
	if app := in.published.Find(id); app != nil {
		record, _ := in.published.Snapshot.State.Application(id)
		p = placement{app.Suffix, record.SpecDigest}
	}
	return p
}

// chooseFolders moves each child whose new spec must wait for a gate to a folder of its own, and marks the folders to keep.
func (in inputs) chooseFolders(d draft) (draft, error) {
	if in.PlainFolders {
		return d, nil
	}
	d.steps = slices.Clone(d.steps)
	steps, depths := d.byID(), map[application.ID]int{}
	var children []*step
	for i := range d.steps {
		switch s := &d.steps[i]; {
		case s.isRemoval():
			s.KeepFolder = in.hasDeleteHooks(s.Before) || in.gateOver(s.ID, steps) == manual
		case s.newOwner.HasParent() && s.After.Spec.ArgoCD.Manifest != nil:
			children, depths[s.ID] = append(children, s), len(slices.Collect(ownership.Ancestry(s.ID, in.desired.Owners.ParentOf)))
		}
	}
	// A parent's manifests name its children's folders, so those are chosen first.
	slices.SortStableFunc(children, func(a, b *step) int { return depths[b.ID] - depths[a.ID] })
	for _, s := range children {
		old, spec := in.placementOf(s.ID), specDigest(s.After.Spec)
		next := old.next(spec, spec != old.spec() && in.mustKeepFolder(*s, old, steps))
		moved, err := s.After.InFolder(next.suffix)
		if err != nil {
			return d, err
		}
		s.After, s.KeepFolder = new(*moved), next.suffix != old.suffix || s.changesBranch() && in.gateOver(s.ID, steps) == manual
		s.After.State.SpecDigest = next.plainSpec
		d = d.report(s.ID, in.setWarnings(*s, steps)...)
	}
	return d, nil
}

func (s step) changesBranch() bool {
	return s.Before != nil && len(s.Before.Manifests) > 0 && s.Before.Manifests[0].Branch != s.After.Branch
}

// setWarnings says if a generated Application's new manifests will not reach it without the user's help.
func (in inputs) setWarnings(s step, steps map[application.ID]*step) []finding.Finding {
	switch parent := s.newOwner.Parent(); {
	case argoapp.IsSetParent(parent.Name) && !in.Scope.Filter.Has(parent) && in.published.Find(parent) == nil:
		return []finding.Finding{finding.Warningf(ruleUnborn, "nothing syncs the Applications of the ApplicationSet %s until %s is published, which this run doesn't select", setName(s.newOwner), parent.Name).
			Fix("Once they all have manifests, run without filters, or with --cluster %s.", parent.Cluster)}
	case s.KeepFolder && s.newOwner.Set != "" && in.gatesOf(parent, steps[parent]).sets[s.newOwner.Set] == manual:
		return []finding.Finding{finding.Warningf(argoapp.RuleGate, "the ApplicationSet %s never updates an Application, so a live one stays in its old folder, and gets no more changes", setName(s.newOwner)).
			Fix("Set each live Application's source to the one that the set now lists for it on the branch.")}
	}
	return nil
}

// mustKeepFolder reports whether writing a child's manifests to the folder without a suffix may take a new spec past a gate.
func (in inputs) mustKeepFolder(s step, old placement, steps map[application.ID]*step) bool {
	current := cmp.Or(s.Before, in.published.KeptFolder(s.ID, s.After))
	// An Application that renders itself applies its own spec.
	rendersItself := slices.ContainsFunc(in.desired.Listings[ownership.Parent(s.ID)].Applications, func(app *application.Application) bool { return app.ID() == s.ID })
	if current == nil || rendersItself || in.gateOver(s.ID, steps) == noGate {
		return false
	}
	if old.spec() != "" {
		return true
	}
	// Nothing records the published spec, so any change of the manifests may come from a new one.
	if !in.parents[s.ID] {
		return !in.published.Snapshot.SameManifests(branch.Replacement{ID: s.ID, Before: current, After: s.After})
	}
	objects, _, err := in.newParentRewriter(s, steps).rewrite(s)
	in.read.fail(err)
	return !sameObjects(objects, in.publishedParent(s.ID).Objects)
}

// hasDeleteHooks reports whether Argo CD reads a published Application's folder while it deletes the Application.
func (in inputs) hasDeleteHooks(app *branch.Application) bool {
	return slices.ContainsFunc(in.presentObjects(app, ""), func(o object) bool {
		return manifest.NamesDeleteHook(in.read.annotations(o).hooks())
	})
}

// warnAboutHookFinalizers covers the children that Sluice itself lists in a parent of the user's. It can only warn, since the
// parent may have the setting from argocd-cm.
func (in inputs) warnAboutHookFinalizers(d draft) draft {
	for _, s := range d.steps {
		if s.isRemoval() || !s.After.State.DeleteHooks || len(s.After.Spec.ArgoCD.Finalizers) == 0 || !in.isListedBySluice(s) {
			continue
		}
		parent := in.syncedApplication(s.newOwner.Parent())
		if rendered := in.desired.Find(s.newOwner.Parent()); rendered != nil {
			parent = decodeApplication(rendered.ArgoApplication)
		}
		if parent != nil && !argoapp.KeepsHookFinalizers(parent.Spec.IgnoreDifferences, update.SyncOptions(string(parent.Spec.SyncPolicy))) {
			d = d.report(s.ID, finding.Warningf(argoapp.RuleGate, "each sync of the parent %s takes off the finalizers that run this Application's delete hooks", s.newOwner.Name).
				Fix("Give the parent the ignoreDifferences and the sync option that docs/gates.md shows under Delete hooks."))
		}
	}
	return d
}

// isListedBySluice reports whether a child is in its parent's manifests because its set is handed over, or because it is declared in HCL.
func (in inputs) isListedBySluice(s step) bool {
	return s.newOwner.HasParent() && s.newOwner.Parent() != s.ID && (in.desired.Listings[s.newOwner].HandedOver || s.After.Spec.ArgoCD.Manifest == nil)
}

// changesWithParentsSpec reports whether a step may carry a change to its parent's spec that has to wait for a gate, while the run
// leaves the parent in its folder.
func (in inputs) changesWithParentsSpec(s step, steps map[application.ID]*step) bool {
	parent := cmp.Or(s.newOwner, s.oldOwner).Parent()
	if steps[parent] != nil || in.published.Find(parent) == nil || !in.changesArgoApplication(s) || in.gateOver(parent, steps) == noGate {
		return false
	}
	return slices.ContainsFunc(in.desired.Listings[in.desired.Owners[parent]].Applications, func(app *application.Application) bool {
		return app.ID() == parent && specDigest(app) != in.placementOf(parent).spec()
	})
}

// wave returns an object's sync wave as it is written.
func (a annotations) wave() string {
	return cmp.Or(a["argocd.argoproj.io/sync-wave"], a["helm.sh/hook-weight"], "0")
}

// hooks returns the values of Helm's and Argo CD's hook annotations.
func (a annotations) hooks() (helm, argo string) {
	return a["helm.sh/hook"], a["argocd.argoproj.io/hook"]
}
