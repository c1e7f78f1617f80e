package argocd

import (
	"cmp"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

// enqueue records the owner of a definition's Applications, reports their errors, and returns their Requests.
// parent is nil for a file or a root. The caller holds d.mu.
func (d *discovery) enqueue(def *definition, parent *foundApp) (requests []task.Request) {
	owner := ownership.Owner{}
	if parent != nil {
		owner, def.described.Parent = ownership.Parent(parent.app.ID()), parent.lineage
	} else if def.setParent != nil {
		owner, requests = ownership.Parent(def.setParent.app.ID()), d.enqueueSetParent(def)
	}
	listing := ownership.Listing{Failed: def.failure != nil, MayHideApplications: def.failure != nil, BlocksRemovals: def.blocksRemovals}
	if def.set != nil {
		owner.Set, listing.HandedOver = argoapp.SetName(def.set.Document), d.handedOver.Match(def.set.Name)
		listing.NeverDeletes = def.neverDeletes
		d.reportSet(def)
	}
	for _, found := range def.apps {
		for _, file := range found.includes {
			d.includedFiles[file] = true
		}
		if def.isSkipped {
			d.listSkipped(found)
			continue
		}
		if def.set != nil && found.app != nil {
			if !owner.HasParent() && d.skip.Match(found.app.Name) {
				d.run.List(ownership.Owner{}, ownership.Listing{Skipped: []string{found.app.Name}})
				d.listSkipped(found)
				continue
			}
			found.invalid = cmp.Or(found.invalid, d.checkGenerated(def, found))
		}
		if found.app == nil {
			listing.BlocksRemovals = true
		} else {
			found.findings = append(found.findings, checkOwner(def, found, parent)...)
			found.app.Parent, listing.Applications = owner.Name, append(listing.Applications, found.app)
		}
		if d.setParent(found, parent) {
			continue
		}
		if request, ok := d.newRequest(found); ok {
			request.Pins, request.Definition = def.pins, def.described
			found.lineage, requests = &task.Parent{App: found.app, Definition: def.described}, append(requests, request)
		}
	}
	if def.isSkipped && def.set != nil {
		d.run.List(ownership.Owner{}, ownership.Listing{MayHaveChildren: true})
	}
	if !def.isSkipped {
		d.run.List(owner, listing)
	} else if parent == nil {
		d.run.List(ownership.Owner{}, ownership.Listing{Skipped: []string{cmp.Or(owner.Set, def.name)}})
	}
	return requests
}

// listSkipped records an Application that is left to Argo CD, and so is not checked.
func (d *discovery) listSkipped(found *foundApp) {
	if found.app != nil {
		d.run.List(ownership.Owner{}, ownership.Listing{Unrendered: []string{found.app.Name}, MayHaveChildren: d.mayBeParent(found)})
	}
}

func (d *discovery) reportSet(def *definition) {
	findings := slices.Clone(def.warnings)
	if def.failure != nil {
		findings = append(findings, finding.From(def.failure, argoapp.RuleInvalid))
	}
	for _, f := range finding.Finalize(findings) {
		if f.File == "" {
			f = f.At(def.set.File, def.set.Line)
		}
		d.run.Report(application.ID{}, f.About(def.set.Label()))
	}
}

// setParent records an Application's parent. It returns true if the Application is already queued, as its own parent or from a file.
func (d *discovery) setParent(found, parent *foundApp) (isQueued bool) {
	if found.parent = parent; found.app == nil {
		return false
	}
	if parent == nil {
		d.checkOneInstance(found)
		return false
	}
	if found.isSame(parent) {
		return true
	}
	key := objectKey{instance: found.instance, name: found.app.Name}
	d.inParents[key] = true
	if fromFile := d.parentless[key]; fromFile != nil && isEquivalent(fromFile.app, found.app) {
		fromFile.parent = parent
		delete(d.parentless, key)
		return true
	}
	return false
}

// isSame reports whether f is the same Application as other, which is one of its ancestors.
func (f *foundApp) isSame(other *foundApp) bool {
	return f.app.Name == other.app.Name && f.instance == other.instance || isEquivalent(f.app, other.app)
}

// checkOneInstance rejects a second Argo CD instance for a cluster, because only one can sync the cluster's folder of Applications.
func (d *discovery) checkOneInstance(found *foundApp) {
	if found.instance == "" || found.invalid != nil {
		return
	}
	cluster := found.app.Cluster.Name
	if first := d.instanceOf[cluster]; first != "" && first != found.instance {
		found.invalid = finding.Errorf(argoapp.RuleInvalid, "the instances %s and %s both have a root on the cluster %s", first, found.instance, cluster).
			Fix("Rename the cluster in one of the two instances.")
		return
	}
	d.instanceOf[cluster] = found.instance
}

// newRequest reports the error of an invalid Application. ok is false if its cluster is unknown, since it then has no folder on the branch.
func (d *discovery) newRequest(found *foundApp) (request task.Request, ok bool) {
	id, selected := application.ID{}, true
	if found.app != nil {
		id.Name = found.app.Name
		selected = application.Filter{Names: d.deps.Filter.Names}.Has(id)
		if found.hasCluster {
			id = found.app.ID()
			selected = d.deps.Filter.Has(id)
		}
	}
	if found.invalid != nil && selected {
		f := finding.From(found.invalid, argoapp.RuleInvalid)
		if f.Final = true; f.File == "" {
			f = f.At(found.file, found.line)
		}
		d.run.Report(id, f)
	}
	if !found.hasCluster {
		if found.app != nil && d.parents.Match(found.app.Name) {
			// It isn't rendered, so its children aren't known.
			d.run.List(ownership.Parent(found.app.ID()), ownership.Listing{Failed: true, MayHideApplications: d.looksLikeParent(found), MayHaveChildren: d.mayBeParent(found)})
			d.noteOutcome(found, false, false)
		}
		return request, false
	}
	d.queued++
	request = task.Request{App: found.app, Tree: d.source.Tree, Held: found.invalid != nil, Unselected: !selected}
	if selected && d.run.Report(id, found.findings...) {
		request.Held = true
	}
	if d.parents.Match(found.app.Name) && !argoapp.IsSetParent(found.app.Name) {
		request.Expander = &expander{discovery: d, parent: found}
		request.RendersChild = func(name string) bool { return !d.skip.Match(name) }
		request.Preview = d.previewOf(found)
		d.openExpanders++
	}
	return request, true
}
