package plan

import (
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
)

// rewriteParents points the children in each parent's manifests at their folders of the branch. A child's Argo CD
// Application changes exactly when the run publishes the child, whether or not the run publishes the parent.
func (in inputs) rewriteParents(d draft) (draft, error) {
	steps, parents := d.byID(), map[application.ID]bool{}
	for _, s := range d.steps {
		if parents[s.oldOwner.Parent()], parents[s.newOwner.Parent()] = true, true; in.parents[s.ID] {
			parents[s.ID] = true
		}
	}
	rewritten := map[application.ID]step{}
	var unselected []step
	for _, id := range slices.SortedFunc(maps.Keys(parents), application.ID.Compare) {
		s, published := steps[id], in.published.Find(id)
		if s == nil && published != nil && !d.fixedChildren[id] && len(published.Manifests) > 0 {
			// The run doesn't publish this parent, so it starts from the published manifests.
			after := &branch.Application{Manifests: published.Manifests, Suffix: published.Suffix, Branch: published.Manifests[0].Branch, CompressionHint: id.Name, ForPlugin: in.publishedParent(id).ForPlugin}
			s = &step{Replacement: branch.Replacement{ID: id, Before: published, After: after, ManifestsOnly: true}}
		}
		if s == nil || s.isRemoval() {
			continue
		}
		r := in.newParentRewriter(*s, steps)
		objects, changed, err := r.rewrite(*s)
		if err != nil {
			return d, err
		}
		if d = d.report(id, r.findings...); !changed {
			continue
		}
		next, err := in.withObjects(*s, objects)
		if err != nil {
			return d, err
		}
		if next.childrenRewritten = true; s.ManifestsOnly {
			unselected = append(unselected, next)
		} else {
			rewritten[id] = next
		}
	}
	d.steps = slices.Concat(unselected, d.steps)
	for i, s := range d.steps {
		if next, changed := rewritten[s.ID]; changed {
			d.steps[i] = next
		}
	}
	return d, nil
}

// parentRewriter makes the new manifests of one parent.
type parentRewriter struct {
	inputs
	steps map[application.ID]*step
	id    application.ID
	// rendered is true if the run publishes the parent itself, and not only some of its children.
	rendered bool
	old      branch.ParentObjects

	// children are the Argo CD Applications that still have to be put in the manifests, by name.
	children map[string]branch.Child
	// drop has the names of Applications to remove from the manifests, unless children has a replacement.
	drop map[string]bool

	findings []finding.Finding
}

func (in inputs) newParentRewriter(s step, steps map[application.ID]*step) *parentRewriter {
	return &parentRewriter{inputs: in, steps: steps, id: s.ID, rendered: !s.ManifestsOnly, children: map[string]branch.Child{}, drop: map[string]bool{}}
}

func sameObjects(a, b []manifest.Object) bool {
	return slices.EqualFunc(a, b, func(a, b manifest.Object) bool { return a.Digest == b.Digest })
}

func (r *parentRewriter) rewrite(s step) (objects []manifest.Object, changed bool, err error) {
	r.old = r.publishedParent(r.id)
	base := r.old.Objects
	if r.rendered {
		if base, err = branch.ParseFiles(r.pending, s.After.Manifests); err != nil {
			return nil, false, err
		}
	}
	r.keepPublishedChildren()
	if err := r.addListedChildren(); err != nil {
		return nil, false, err
	}
	objects, err = r.insertChildren(base)
	return objects, !sameObjects(objects, base), err
}

// listing returns what one of the parent's ApplicationSets listed in this run.
func (r *parentRewriter) listing(set string) (ownership.Listing, bool) {
	listing, listed := r.desired.Listings[ownership.Owner{Cluster: r.id.Cluster, Name: r.id.Name, Set: set}]
	return listing, listed
}

// keepPublishedChildren keeps the published Argo CD Applications of the children that the run doesn't publish.
func (r *parentRewriter) keepPublishedChildren() {
	for _, child := range r.old.Children {
		s, owner := r.steps[child.ID], r.published.Owners[child.ID]
		keep := false
		switch {
		case !r.rendered:
			keep = s == nil || s.newOwner.Parent() == r.id
			r.drop[child.Name] = !keep
		case s != nil:
		case owner.Parent() == r.id:
			keep, child.Set = true, r.setFor(owner.Set, child.Set)
		case child.Set == "":
			// This child has no manifests yet, but may be live. It may come from a handed-over ApplicationSet that failed.
			keep = slices.ContainsFunc(r.desired.ByParent[r.id], func(o ownership.Owner) bool {
				return r.desired.Listings[o].Failed && r.desired.Listings[o].HandedOver
			})
		default:
			// This child may be live too, so dropping it with its ApplicationSet needs consent.
			_, listed := r.listing(child.Set)
			keep = !listed && !r.hasConsent(child.ID)
		}
		if keep && (s != nil || !r.isTakenOutByHand(child.ID)) {
			r.children[child.Name] = child
		}
	}
}

// setFor returns the value of Child.Set for the Applications that set generates: set, or "" if it is handed over.
// If this run didn't list the ApplicationSet, or it failed, they keep the published value.
func (r *parentRewriter) setFor(set, published string) string {
	listing, listed := r.listing(set)
	switch {
	case !listed || listing.Failed:
		return published
	case listing.HandedOver && (r.rendered || r.old.Sets[set] == nil):
		return ""
	}
	return set
}

// addListedChildren makes the Argo CD Applications of the children that the run publishes, and of those that have none yet.
func (r *parentRewriter) addListedChildren() error {
	for _, owner := range r.desired.ByParent[r.id] {
		for _, app := range r.desired.Listings[owner].Applications {
			id := app.ID()
			_, stays := r.children[app.Name]
			_, wasChild := r.old.Child(id)
			r.drop[app.Name] = r.drop[app.Name] || r.rendered
			suffix := r.placementOf(id).suffix
			switch s, published, oldOwner := r.steps[id], r.published.Find(id), r.published.Owners[id]; {
			case s != nil && !s.isRemoval() && (id == r.id || s.newOwner == owner):
				suffix = s.After.Suffix
			case !r.rendered || stays || s != nil || r.isTakenOutByHand(id):
				continue
			case published == nil && !r.FilesOnly && !wasChild:
				// A new child joins its parent once it has a folder.
				continue
			case published == nil:
				// It may be live, so it stays although it has no folder.
				r.findings = append(r.findings, finding.Warningf(ruleUnborn, "a parent points at children that have no manifests yet, so Argo CD shows an error for them and changes nothing").
					About("Application/"+app.Name).Fix("Publish them, or leave them to Argo CD with skip in the argocd task."))
			case oldOwner.Parent() != r.id && (oldOwner.HasParent() || published.HasArgoFile()):
				// Another parent, or the argocd folder, still syncs it.
				continue
			}
			document, err := r.desired.ChildApplication(app, suffix)
			if err != nil {
				return err
			}
			r.children[app.Name] = branch.Child{Document: r.unlessOnlyTyped(id, document), ID: id, Set: r.setFor(owner.Set, "")}
		}
	}
	return nil
}

// takeChildren removes and returns the children of an ApplicationSet, or those of none if set is "", in order of name.
func (r *parentRewriter) takeChildren(set string) (taken []branch.Child) {
	for _, name := range slices.Sorted(maps.Keys(r.children)) {
		if child := r.children[name]; child.Set == set {
			taken = append(taken, child)
			delete(r.children, name)
		}
	}
	return taken
}

// insertChildren returns base with each child where its Application or ApplicationSet was, or else at the end.
func (r *parentRewriter) insertChildren(base []manifest.Object) (objects []manifest.Object, err error) {
	// Of two ApplicationSets with one name, Argo CD applies the last, and only that one was listed.
	last := map[string]int{}
	for i, object := range base {
		if argoapp.IsSet(object.Document) {
			last[argoapp.SetName(object.Document)] = i
		}
	}
	for i, object := range base {
		switch set := argoapp.SetName(object.Document); {
		case argoapp.IsApplication(object.Document):
			object.Document = r.rewriteApplication(object.Document)
		case argoapp.IsSet(object.Document) && last[set] != i, argoapp.IsMisspelt(object.Document):
			continue
		case argoapp.IsSet(object.Document):
			if object.Document, err = r.rewriteSet(object.Document); err != nil {
				return nil, err
			}
		}
		if object.Document != nil {
			objects = append(objects, object)
		}
	}
	for _, child := range r.takeChildren("") {
		objects = append(objects, manifest.Object{Document: child.Document})
	}
	for i, old := range r.old.Objects {
		set := argoapp.SetName(old.Document)
		if _, present := last[set]; present || !argoapp.IsSet(old.Document) {
			continue
		}
		last[set] = i
		document, err := r.keepRemovedSet(set)
		if err != nil {
			return nil, err
		}
		if document != nil {
			// It keeps its position, so that holding it causes no commit.
			objects = slices.Insert(objects, min(i, len(objects)), manifest.Object{Document: document})
		}
	}
	return objects, nil
}

// rewriteApplication returns what replaces an Application in the manifests, or nil to drop it.
func (r *parentRewriter) rewriteApplication(app *manifest.Document) *manifest.Document {
	if child, exists := r.children[app.Name]; exists && child.Set == "" {
		delete(r.children, child.Name)
		r.drop[child.Name] = true
		return child.Document
	}
	if r.drop[app.Name] {
		return nil
	}
	return app
}

// rewriteSet returns what replaces an ApplicationSet in the manifests, or nil to drop it.
func (r *parentRewriter) rewriteSet(set *manifest.Document) (*manifest.Document, error) {
	name := argoapp.SetName(set)
	listing, listed := r.listing(name)
	switch old := r.old.Sets[name]; {
	case !r.rendered && branch.IsRewrittenSet(set):
	case !r.rendered || !listed:
		return set, nil
	case listing.Failed && (old != nil || listing.HandedOver):
		return old, nil
	case listing.Failed:
		return branch.WithFailingTemplate(set)
	case listing.HandedOver:
		return nil, nil
	}
	document, err := branch.WithListGenerator(set, r.takeChildren(name))
	// A client-side apply keeps a copy of the object in an annotation.
	const maxAppliedBytes = 256 << 10
	if err == nil && len(document.JSON) > maxAppliedBytes {
		r.findings = append(r.findings, finding.Warningf("publish-too-large", "an ApplicationSet lists so many Applications that it is over the 256 KiB which a client-side apply takes").
			About(set.Label()).Fix("Hand it over as the migration guide says, or add the sync option ServerSideApply=true."))
	}
	return document, err
}

// keepRemovedSet handles an ApplicationSet that the parent no longer renders. It stays while any of its Applications does.
func (r *parentRewriter) keepRemovedSet(name string) (*manifest.Document, error) {
	old, staying := r.old.Sets[name], r.takeChildren(name)
	// Sluice doesn't know the Applications of an ApplicationSet that it didn't rewrite.
	given, _ := r.consentFor(r.id, old.Label())
	keepWhole := !branch.IsRewrittenSet(old) && !given
	var block removalBlock
	if keepWhole {
		block.add(r.id, "", theApplication)
	}
	for _, child := range staying {
		if r.published.Find(child.ID) == nil {
			block.add(child.ID, "", theApplication)
		}
	}
	if len(block.applications) > 0 {
		r.findings = append(r.findings, finding.Errorf(ruleRemoval, setRemoved).About(old.Label()).Fix("%s", block.advice()))
	}
	switch {
	case keepWhole:
		return old, nil
	case len(staying) == 0:
		return nil, nil
	}
	return branch.WithListGenerator(old, staying)
}
