package argocd

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	ruleCycle = "argocd-cycle"
	// A chart that renders Applications of itself under ever new names would never end.
	mostGenerations  = 32
	mostApplications = 100_000
)

// admit records and reports a batch, and returns its Items. parent is nil for a file or a root. d.mu is held.
func (d *discovery) admit(b *batch, parent *member) (items []task.Request) {
	owner := ownership.Owner{}
	if parent != nil {
		owner.Cluster, owner.Name = parent.app.Cluster.Name, parent.app.Name
	}
	listing := ownership.Listing{Failed: b.failure != nil, Suspect: b.failure != nil, Partial: b.isPartial}
	if b.set != nil {
		owner.Set, listing.HandedOver = argoapp.SetName(b.set.Document), d.handedOver.has(b.set.Name)
		listing.NeverDeletes = b.neverDeletes
		d.reportSet(b)
	}
	for _, m := range b.members {
		for _, file := range m.reach {
			d.taken[file] = true
		}
		if b.isSkipped {
			continue
		}
		if m.app == nil {
			listing.Partial = true
		} else {
			m.app.Parent, listing.Applications = owner.Name, append(listing.Applications, m.app)
		}
		if d.isKnown(m, parent) {
			continue
		}
		if item, exists := d.item(m); exists {
			item.Pins, items = b.pins, append(items, item)
		}
	}
	if !b.isSkipped {
		d.run.List(owner, listing)
	} else if parent == nil {
		d.run.List(ownership.Owner{}, ownership.Listing{Skipped: []string{cmp.Or(owner.Set, b.name)}})
	}
	return items
}

func (d *discovery) reportSet(b *batch) {
	findings := slices.Clone(b.warnings)
	if b.failure != nil {
		findings = append(findings, finding.From(b.failure, argoapp.RuleInvalid))
	}
	for _, f := range finding.Finalize(findings) {
		if f.File == "" {
			f = f.At(b.set.File, b.set.Line)
		}
		d.run.Report(application.ID{}, f.About(b.set.Label()))
	}
}

// isKnown ties m to its parent, and reports whether it is in the queue already: as that parent, or from a file.
func (d *discovery) isKnown(m, parent *member) bool {
	if m.parent = parent; m.app == nil {
		return false
	}
	if parent == nil {
		d.claimCluster(m)
		return false
	}
	if m.isSame(parent) {
		return true
	}
	key := name{instance: m.instance, name: m.app.Name}
	d.given[key] = true
	if twin := d.orphans[key]; twin != nil && rendersLike(twin.app, m.app) {
		twin.parent = parent
		delete(d.orphans, key)
		return true
	}
	return false
}

// isSame reports whether m, which other or one of its descendants renders, is other itself.
func (m *member) isSame(other *member) bool {
	return m.app.Name == other.app.Name && m.instance == other.instance || rendersLike(m.app, other.app)
}

// claimCluster refuses a second Argo CD for a cluster, whose folder of Applications only one can sync.
func (d *discovery) claimCluster(m *member) {
	if m.instance == "" || m.problem != nil {
		return
	}
	cluster := m.app.Cluster.Name
	if first := d.instanceOf[cluster]; first != "" && first != m.instance {
		m.problem = finding.Errorf(argoapp.RuleInvalid, "the instances %s and %s both have a root on the cluster %s", first, m.instance, cluster).
			Fix("Give the cluster another name in one of them.")
		return
	}
	d.instanceOf[cluster] = m.instance
}

// item reports an invalid member. One whose place on the branch isn't known has no Item.
func (d *discovery) item(m *member) (item task.Request, exists bool) {
	id, selected := application.ID{}, true
	if m.app != nil {
		id.Name = m.app.Name
		filter := d.deps.Filter
		selected = application.Filter{Names: filter.Names}.Has(id)
		if m.isPlaced {
			id = m.app.ID()
			selected = filter.Has(id)
		}
	}
	if m.problem != nil && selected {
		f := finding.From(m.problem, argoapp.RuleInvalid)
		if f.Final = true; f.File == "" {
			f = f.At(m.file, m.line)
		}
		d.run.Report(id, f)
	}
	if !m.isPlaced {
		if m.app != nil && d.parents.has(m.app.Name) {
			// It isn't rendered, so its children aren't known.
			d.run.List(ownership.Owner{Cluster: m.app.Cluster.Name, Name: m.app.Name}, ownership.Listing{Failed: true, Suspect: d.seemsParent(m)})
		}
		return item, false
	}
	d.admitted++
	item = task.Request{App: m.app, Tree: d.source.Tree, Held: m.problem != nil, Unselected: !selected}
	if d.parents.has(m.app.Name) {
		item.Expander = &expander{discovery: d, parent: m}
		d.rendering++
	}
	return item, true
}

// expander finds one Application's children, once however many tasks render it.
type expander struct {
	*discovery
	parent *member

	found, ended sync.Once
	isListed     bool
	items, later []task.Request
	err          error
}

// Children implements task.Expander.
func (o *expander) Children(ctx context.Context, objects []manifest.Object) ([]task.Request, error) {
	o.found.Do(func() {
		// Applications that go to another cluster are for an Argo CD there.
		in := scope{instance: o.parent.app.Cluster.Name, namespace: o.parent.app.Destination.Namespace}
		if o.parent.isLocal {
			in.instance = o.parent.instance
		}
		var batches []*batch
		for _, object := range lastOfEach(objects, in.namespace) {
			batches = append(batches, o.read(ctx, argoapp.Manifest{Document: object.Document, File: object.File}, in))
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.err = o.check(batches); o.err != nil {
			return
		}
		for _, b := range batches {
			if b.set != nil {
				o.given[name{in.instance, b.set.Name, true}] = true
			}
			o.items = append(o.items, o.admit(b, o.parent)...)
		}
		o.isListed = true
	})
	return o.items, o.err
}

// lastOfEach picks the Applications and sets. Of two that are one object, Argo CD applies the last.
func lastOfEach(objects []manifest.Object, namespace string) (picked []manifest.Object) {
	seen := map[[3]string]bool{}
	for _, object := range slices.Backward(objects) {
		key := [3]string{object.Kind, object.Namespace, object.Name}
		if object.Namespace == "" {
			key[1] = namespace
		}
		if argoapp.Gives(object) && !seen[key] {
			seen[key], picked = true, append(picked, object)
		}
	}
	slices.Reverse(picked)
	return picked
}

// check finds what fails the parent, because no output of it would be safe.
func (o *expander) check(batches []*batch) error {
	var line []*member
	for m := o.parent; m != nil; m = m.parent {
		line = append(line, m)
	}
	for _, b := range batches {
		for _, m := range b.members {
			switch {
			case b.isSkipped || m.app == nil && b.set != nil:
			case m.app == nil:
				return finding.From(m.problem, argoapp.RuleInvalid).At(m.file, m.line)
			case len(line) == mostGenerations || o.admitted >= mostApplications:
				return finding.Errorf(ruleCycle, "Applications give Applications past the limit of %d generations, or of %d in all", mostGenerations, mostApplications).
					At(m.file, m.line).Fix("Look for a chart that renders an Application of itself under a new name.")
			default:
				if at := slices.IndexFunc(line, m.isSame); at > 0 || at == 0 && m.app.ID() != o.parent.app.ID() {
					return cycle(line[:at+1]).At(m.file, m.line)
				}
			}
		}
	}
	return nil
}

// cycle takes the members from the last descendant up to the one that it gives again.
func cycle(line []*member) finding.Finding {
	var names []string
	for _, m := range slices.Backward(line) {
		names = append(names, m.app.Name)
	}
	return finding.Errorf(ruleCycle, "Applications give each other in a cycle: %s -> %s", strings.Join(names, " -> "), names[0]).
		Fix("Take %s out of what %s renders. Only an Application's own output may hold it again, with the same destination.", names[0], names[len(names)-1])
}

// Finish implements task.Expander.
func (o *expander) Finish(unreported []finding.Finding) []task.Request {
	o.ended.Do(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		app := o.parent.app
		listing := ownership.Listing{Failed: !o.isListed, Suspect: !o.isListed && (o.err != nil || o.seemsParent(o.parent))}
		o.run.List(ownership.Owner{Cluster: app.Cluster.Name, Name: app.Name}, listing)
		if listing.Suspect && len(unreported) > 0 {
			f := unreported[0]
			f.Message = "the Applications that " + app.Name + " gives can't be found: " + f.Message
			o.run.Report(application.ID{}, f)
		}
		o.rendering--
		o.later = o.release()
	})
	return o.later
}
