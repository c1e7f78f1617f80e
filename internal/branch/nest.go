package branch

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
)

// nest puts each child's pointer in its parent's files. A pointer is the child's wherever it stands:
// it changes with the child's manifests and not otherwise, whether or not the run publishes the parent.
func (p *planner) nest(ctx context.Context) error {
	steps, parents := p.stepsByID(), map[application.ID]bool{}
	for _, s := range p.steps {
		parents[s.id], parents[p.owners[s.id].Parent()] = parents[s.id] || p.parents[s.id], true
		if s.next != nil {
			parents[s.next.state.Owner.Parent()] = true
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(parents), application.ID.Compare) {
		n := &nesting{planner: p, steps: steps, id: id, own: steps[id], pointers: map[string]pointer{}, gone: map[string]bool{}}
		if !parents[id] || n.own == nil && p.index.find(id) == nil || n.own != nil && n.own.next == nil {
			continue
		}
		if err := n.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// nesting makes one parent's files.
type nesting struct {
	*planner
	steps map[application.ID]*step
	id    application.ID
	// own is nil if the run doesn't publish the parent. Then its published objects stand in for rendered ones.
	own *step
	old *brood

	// pointers are those that it is to hold and have no place yet, by name. No other object may have a name in gone.
	pointers map[string]pointer
	gone     map[string]bool
}

func (n *nesting) run(ctx context.Context) (err error) {
	if n.old, err = n.broodOf(n.index.find(n.id)); err != nil {
		return err
	}
	base := n.old.objects
	if n.own != nil {
		var ids []string
		for _, f := range n.own.files {
			ids = append(ids, f.id)
		}
		if base, err = n.fleet.parse(ids); err != nil {
			return err
		}
	}
	n.keepOld()
	if err := n.addListed(); err != nil {
		return err
	}
	objects, err := n.place(base)
	if err != nil || slices.EqualFunc(objects, base, func(a, b manifest.Object) bool { return a.Digest == b.Digest }) {
		return err
	}
	files, err := n.fleet.put(ctx, &rendered{family: n.id.Name}, objects)
	if n.own != nil {
		n.own.files, n.own.repointed = files, true
	} else if err == nil {
		n.amend(files)
	}
	return err
}

// amend changes the files of a parent that the run otherwise leaves alone.
func (n *nesting) amend(files []file) {
	old, next := (&step{old: n.index.find(n.id)}).manifests(), Files{}
	for _, f := range files {
		next[Place{old[0].Branch, manifestsFolder(n.id) + "/" + f.name}] = f.id
	}
	n.Changes = append(n.Changes, Change{ID: n.id, Verb: Updated, Branches: n.replace(n.id, old, next)})
	if record, known := n.from.State.application(n.id); known {
		record.Repointed = true
		n.State.Clusters[n.id.Cluster].Applications[n.id.Name] = record
	}
}

func (n *nesting) listing(set string) (ownership.Listing, bool) {
	listing, listed := n.fleet.listings[ownership.Owner{Cluster: n.id.Cluster, Name: n.id.Name, Set: set}]
	return listing, listed
}

// keepOld takes over the published pointers of the children that the run doesn't publish.
func (n *nesting) keepOld() {
	for _, e := range n.old.pointers {
		s, owner := n.steps[e.target], n.owners[e.target]
		keep := false
		switch {
		case n.own == nil:
			keep = s == nil || s.next != nil && s.next.state.Owner.Parent() == n.id
			n.gone[e.Name] = !keep
		case s != nil:
		case owner.Parent() == n.id:
			keep, e.set = true, n.holder(owner.Set, e.set)
		default:
			keep = n.keepsUnpublished(e)
		}
		if keep {
			n.pointers[e.Name] = e
		}
	}
}

// keepsUnpublished is for a pointer that leads nowhere yet. Its Application may be live all the same.
func (n *nesting) keepsUnpublished(e pointer) bool {
	if e.set == "" {
		return slices.ContainsFunc(n.fleet.ownersIn[n.id], func(o ownership.Owner) bool {
			return n.fleet.listings[o].Failed && n.fleet.listings[o].HandedOver
		})
	}
	_, listed := n.listing(e.set)
	return !listed && !n.Consents(e.target)
}

// holder is the set that is to list the Applications which set gives, or nothing if they stand alone. was is how it has been.
func (n *nesting) holder(set, was string) string {
	listing, listed := n.listing(set)
	switch {
	case !listed || listing.Failed:
		return was
	case n.own == nil && n.old.sets[set] != nil:
		return set
	case listing.HandedOver:
		return ""
	}
	return set
}

// addListed writes the pointers of the children that the run publishes, and of those that have none.
func (n *nesting) addListed() error {
	for _, owner := range n.fleet.ownersIn[n.id] {
		for _, app := range n.fleet.listings[owner].Applications {
			id := app.ID()
			_, has := n.pointers[app.Name]
			n.gone[app.Name] = n.gone[app.Name] || n.own != nil
			switch s := n.steps[id]; {
			case s != nil && s.next != nil && (id == n.id || s.next.state.Owner == owner):
			case n.own == nil || has || s != nil:
				continue
			case n.index.find(id) == nil:
				n.note(n.id, finding.Warningf("publish-unborn", "a parent points at children that have no manifests yet, so Argo CD shows an error for them and changes nothing").
					About("Application/"+app.Name).Fix("Publish them, or leave them to Argo CD with skip in the argocd task."))
			case n.owners[id].Parent() != n.id && !n.isLoose(id):
				// Something else still syncs it.
				continue
			}
			document, err := n.fleet.pointerTo(app)
			if err != nil {
				return err
			}
			n.pointers[app.Name] = pointer{document, id, n.holder(owner.Set, "")}
		}
	}
	return nil
}

// pointerTo is for an Application of the lineage.
func (f *Fleet) pointerTo(app *application.Application) (*manifest.Document, error) {
	managesItself := slices.ContainsFunc(f.ownersIn[app.ID()], func(owner ownership.Owner) bool {
		return slices.ContainsFunc(f.listings[owner].Applications, func(child *application.Application) bool { return child.ID() == app.ID() })
	})
	return f.layout.pointer(app, f.branchOf(app.Cluster), managesItself)
}

// take removes and returns the pointers that a set is to list, or those that stand alone, in order of name.
func (n *nesting) take(set string) (taken []pointer) {
	for _, name := range slices.Sorted(maps.Keys(n.pointers)) {
		if e := n.pointers[name]; e.set == set {
			taken = append(taken, e)
			delete(n.pointers, name)
		}
	}
	return taken
}

// place returns base with the pointers in it, each where its Application or set stood, or else at the end.
func (n *nesting) place(base []manifest.Object) (objects []manifest.Object, err error) {
	// A later object of one name is the one that counts, and the only one that was listed.
	last := map[string]int{}
	for i, object := range base {
		if argoapp.IsSet(object.Document) {
			last[argoapp.SetName(object.Document)] = i
		}
	}
	for i, object := range base {
		switch set := argoapp.SetName(object.Document); {
		case argoapp.IsApplication(object.Document):
			object.Document = n.placeApplication(object.Document)
		case argoapp.IsSet(object.Document) && last[set] != i:
			continue
		case argoapp.IsSet(object.Document):
			if object.Document, err = n.placeSet(object.Document); err != nil {
				return nil, err
			}
		}
		if object.Document != nil {
			objects = append(objects, object)
		}
	}
	for _, e := range n.take("") {
		objects = append(objects, manifest.Object{Document: e.Document})
	}
	for i, old := range n.old.objects {
		set := argoapp.SetName(old.Document)
		if _, placed := last[set]; placed || !argoapp.IsSet(old.Document) {
			continue
		}
		last[set] = i
		document, err := n.retainSet(set)
		if err != nil {
			return nil, err
		}
		if document != nil {
			// It stays where it stood, so that holding it makes no commit.
			objects = slices.Insert(objects, min(i, len(objects)), manifest.Object{Document: document})
		}
	}
	return objects, nil
}

func (n *nesting) placeApplication(rendered *manifest.Document) *manifest.Document {
	if e, exists := n.pointers[rendered.Name]; exists && e.set == "" {
		delete(n.pointers, e.Name)
		n.gone[e.Name] = true
		return e.Document
	}
	if n.gone[rendered.Name] {
		return nil
	}
	return rendered
}

func (n *nesting) placeSet(set *manifest.Document) (*manifest.Document, error) {
	name := argoapp.SetName(set)
	given, listed := n.listing(name)
	switch old := n.old.sets[name]; {
	case n.own == nil && listsPointers(set):
	case n.own == nil || !listed:
		return set, nil
	case given.Failed && (old != nil || given.HandedOver):
		return old, nil
	case given.Failed:
		return halted(set)
	case given.HandedOver:
		return nil, nil
	}
	document, err := listing(set, n.take(name))
	// kubectl's way of applying keeps a copy of the object in an annotation.
	const largestApplied = 256 << 10
	if err == nil && len(document.JSON) > largestApplied {
		n.note(n.id, finding.Warningf("publish-too-large", "an ApplicationSet lists so many Applications that it is over the 256 KiB which a client-side apply takes").
			About(set.Label()).Fix("Hand it over as the migration guide says, or give it the sync option ServerSideApply=true."))
	}
	return document, err
}

// retainSet is for a set that the parent no longer renders. It stays for as long as any of its Applications does.
func (n *nesting) retainSet(name string) (*manifest.Document, error) {
	old, staying := n.old.sets[name], n.take(name)
	isUnknown := !listsPointers(old) && !n.Consents(n.id)
	if isUnknown || slices.ContainsFunc(staying, func(e pointer) bool { return n.index.find(e.target) == nil }) {
		n.note(n.id, finding.Errorf(ruleRemoval, "an ApplicationSet leaves its parent's output, and pruning it deletes all its Applications, which needs consent").
			About(old.Label()).Fix("If that is meant, run with --allow-removal."))
	}
	switch {
	case isUnknown:
		return old, nil
	case len(staying) == 0:
		return nil, nil
	}
	return listing(old, staying)
}
