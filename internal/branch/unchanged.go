package branch

import (
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// undoesItsTwin reports whether the run would replace files that a run of the same commits and inputs wrote in the meantime.
// The two then differ in something that isn't recorded, and nothing says which is newer.
func (o *ordering) undoesItsTwin(id application.ID, ours, last RunVersion) bool {
	if !o.Overlapped || !ours.hasCommitsOf(last) || o.inputs.record(last.Inputs, true) != last.Inputs {
		return false
	}
	before := o.published.Find(id)
	return o.from.isChangedBy(Replacement{ID: id, Before: before, After: o.rendered.Find(id)}, o.rendered) &&
		!slices.Equal(o.atFirst().Find(id).blobsIn(o.First.Written), before.blobsIn(o.from.Written))
}

// isChangedBy reports whether r is sure to change an Application's files, whatever the plan does to its children, random fields and sealed values.
func (s *Snapshot) isChangedBy(r Replacement, rendered *Fleet) bool {
	if r.Before == nil || r.After == nil {
		return true
	}
	if r.Before.HasArgoFile() && s.Written[FilePath{rendered.Layout.Branch, argoFilePath(r.ID, r.Before.group)}] != r.After.argoBlob {
		return true
	}
	record, _ := s.State.Application(r.ID)
	isAsRendered := !record.ChildrenRewritten && len(record.Random) == 0 && record.Sealed == nil
	return !s.SameManifests(r) && (isAsRendered || record.InputDigest != r.After.State.InputDigest)
}

// wouldChange reports whether publishing an Application may change its files, its place, or its entry in its parent.
func (o *ordering) wouldChange(id application.ID) bool {
	r, owner := Replacement{ID: id, Before: o.published.Find(id), After: o.rendered.Find(id)}, o.published.Owners[id]
	hub := o.rendered.Hubs[id.Cluster]
	if o.from.isChangedBy(r, o.rendered) || owner != r.After.State.Owner || hub != "" && hub != o.published.Hubs[id.Cluster] {
		return true
	}
	if !owner.HasParent() {
		return false
	}
	parent, err := o.parents.Get(owner.Parent(), func() (ParentObjects, error) {
		if app := o.published.Find(owner.Parent()); app != nil {
			return ReadParent(o.Blobs, app.Manifests)
		}
		return ParentObjects{}, nil
	})
	before, found := parent.Child(id)
	if err != nil || !found {
		return true
	}
	after, err := o.rendered.ChildApplication(r.After.Spec, r.Before.Suffix)
	return err != nil || after.Digest != before.Digest
}
