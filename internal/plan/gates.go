package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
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
		return o.wave() != objects[0].wave() || o.hasHook("PreSync", "pre-install", "pre-upgrade")
	})
}

// parentGates says which of a parent's children may get a new spec later than the branch does: all, or those of some ApplicationSets.
type parentGates struct {
	all  bool
	sets map[string]bool
}

func (in inputs) addGates(gates *parentGates, app *argoApplication, objects []object) {
	all := make([]annotations, len(objects))
	for i, o := range objects {
		if all[i] = in.read.annotations(o); !isArgoKind(o.key, "ApplicationSet") {
			continue
		}
		if set := in.read.parse(o); set != nil && argoapp.ReadSetPolicy(set).DelaysChanges() {
			gates.sets[argoapp.SetName(set)] = true
		}
	}
	gates.all = gates.all || app.waitsForAPerson() || areOrdered(all) || in.HasSyncWindows != nil && in.HasSyncWindows(app.Spec.Project)
}

// gatesOf counts both the published and the new version of a parent, since either may be the one that is live.
func (in inputs) gatesOf(id application.ID, s *step) parentGates {
	return once(in.read.gates, id, func() parentGates {
		gates := parentGates{sets: map[string]bool{}}
		if app := in.syncedApplication(id); app != nil {
			in.addGates(&gates, app, in.presentObjects(in.published.Find(id), ""))
		}
		if s != nil && !s.isRemoval() {
			in.addGates(&gates, decodeApplication(s.After.ArgoApplication), in.read.objects(in.pending, s.After.Manifests, ""))
		}
		return gates
	})
}

// isGated looks at all that is above an Application, since a parent's own spec may be what changes its children's.
func (in inputs) isGated(id application.ID, steps map[application.ID]*step) bool {
	for _, owners := range []ownership.Owners{in.published.Owners, in.desired.Owners} {
		for below := range ownership.Ancestry(id, owners.ParentOf) {
			if owner := owners[below]; owner.HasParent() {
				if gates := in.gatesOf(owner.Parent(), steps[owner.Parent()]); gates.all || gates.sets[owner.Set] {
					return true
				}
			}
		}
	}
	return false
}

// specDigest identifies the parts of an Application's spec that its manifests are rendered from.
func specDigest(app *application.Application) string {
	sources, _ := json.Marshal(app.Sources) // They were decoded from JSON.
	return fmt.Sprintf("%.6x", sha256.Sum256(append(sources, app.Destination.Namespace...)))
}

// placement is where a child's manifests are. A folder with a version is named after the digest of the spec that it is for.
type placement struct {
	version string
	// plainSpec is the digest of the spec that the folder without a version is for, or "" if that isn't known.
	plainSpec string
}

func (p placement) spec() string { return cmp.Or(p.version, p.plainSpec) }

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
		p = placement{app.Version, record.SpecDigest}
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
			s.KeepFolder = in.hasDeleteHooks(s.Before)
		case s.newOwner.HasParent() && s.After.Spec.ArgoCD.Manifest != nil:
			children, depths[s.ID] = append(children, s), len(slices.Collect(ownership.Ancestry(s.ID, in.desired.Owners.ParentOf)))
		}
	}
	// A parent's manifests name its children's folders, so those are chosen first.
	slices.SortStableFunc(children, func(a, b *step) int { return depths[b.ID] - depths[a.ID] })
	for _, s := range children {
		old, spec := in.placementOf(s.ID), specDigest(s.After.Spec)
		next := old.next(spec, spec != old.spec() && in.mustKeepFolder(*s, old, steps))
		moved, err := s.After.InFolder(next.version)
		if err != nil {
			return d, err
		}
		s.After, s.KeepFolder = new(*moved), next.version != old.version
		s.After.State.SpecDigest = next.plainSpec
	}
	return d, nil
}

// mustKeepFolder reports whether writing a child's manifests to the folder without a version may take a new spec past a gate.
func (in inputs) mustKeepFolder(s step, old placement, steps map[application.ID]*step) bool {
	current := cmp.Or(s.Before, in.published.KeptFolder(s.ID, s.After))
	// An Application that renders itself applies its own spec.
	rendersItself := slices.ContainsFunc(in.desired.Listings[ownership.Parent(s.ID)].Applications, func(app *application.Application) bool { return app.ID() == s.ID })
	if current == nil || rendersItself || !in.isGated(s.ID, steps) {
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
		return in.read.annotations(o).hasHook("PreDelete", "PostDelete", "pre-delete", "post-delete")
	})
}

// changesWithParentsSpec reports whether a step may carry a change to its parent's spec that has to wait for a gate, while the run
// leaves the parent in its folder.
func (in inputs) changesWithParentsSpec(s step, steps map[application.ID]*step) bool {
	parent := cmp.Or(s.newOwner, s.oldOwner).Parent()
	published := in.placementOf(parent).spec()
	if steps[parent] != nil || published == "" || !in.changesArgoApplication(s) || !in.isGated(parent, steps) {
		return false
	}
	return slices.ContainsFunc(in.desired.Listings[in.desired.Owners[parent]].Applications, func(app *application.Application) bool {
		return app.ID() == parent && specDigest(app) != published
	})
}

// wave returns an object's sync wave as it is written.
func (a annotations) wave() string {
	return cmp.Or(a["argocd.argoproj.io/sync-wave"], a["helm.sh/hook-weight"], "0")
}

// hasHook reports whether an object is a hook of one of these types, Argo CD's or Helm's.
func (a annotations) hasHook(types ...string) bool {
	return slices.ContainsFunc(strings.Split(a["argocd.argoproj.io/hook"]+","+a["helm.sh/hook"], ","), func(hook string) bool {
		return slices.Contains(types, strings.TrimSpace(hook))
	})
}
