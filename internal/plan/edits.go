package plan

import (
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// overwrittenEdits returns an objection for each step that would undo a person's change to the branch without consent.
// The steps must have their final manifests.
func (in inputs) overwrittenEdits(steps []step) objections {
	from, open := in.published.Snapshot, objections{}
	for _, s := range steps {
		var kept *branch.Application
		if !s.isRemoval() {
			kept = in.published.KeptFolder(s.ID, s.After)
		}
		if !from.IsEdited(s.Replacement) && kept == nil {
			continue
		}
		var manifests, argoFile []string
		if !s.isRemoval() {
			manifests = in.digests(in.pending, s.After.Manifests)
			if !s.ManifestsOnly && !s.newOwner.HasParent() {
				argoFile = []string{s.After.ArgoApplication.Digest}
			}
		}
		var all []objection
		check := func(files []branch.File, edited bool, rendered []string) {
			// A file that isn't valid has no objects, and is not the same as a missing one.
			present := in.digests(in.published.Blobs, files)
			if edited && (!slices.Equal(present, rendered) || s.isRemoval() && len(files) > 0) {
				all = []objection{editObjection()}
			}
		}
		if kept != nil {
			// It is no edit to delete a kept folder.
			files, edited := from.PresentManifests(kept)
			check(files, edited && len(files) > 0, manifests)
		}
		if s.Before != nil {
			files, edited := from.PresentManifests(s.Before)
			if check(files, edited, manifests); !s.ManifestsOnly {
				files, edited = from.PresentArgoFile(s.Before)
				check(files, edited, argoFile)
			}
		}
		if all = in.withoutConsent(s.ID, all); len(all) > 0 {
			open[s.ID] = all
		}
	}
	return open
}

func editObjection() objection {
	return objection{finding.Errorf(branch.RuleEdited, "an Application was changed by hand on the branch, and publishing it would undo that").Fix("Make the same change in the source."), theApplication}
}

// isTakenOutByHand reports whether a person has deleted a child's manifests, and its entry in its parent.
func (in inputs) isTakenOutByHand(id application.ID) bool {
	app := in.published.Find(id)
	if app == nil || app.HasArgoFile() {
		return false
	}
	files, edited := in.published.Snapshot.PresentManifests(app)
	return edited && len(files) == 0 && in.syncedApplication(id) == nil
}

// digests identifies the objects in files, whatever their formatting and order.
func (in inputs) digests(blobs branch.Reader, files []branch.File) (digests []string) {
	for _, o := range in.read.parsedObjects(blobs, files, "") {
		digests = append(digests, o.document.Digest)
	}
	slices.Sort(digests)
	return digests
}

// holdEdited holds the Applications whose hand edits must stay.
func (d draft) holdEdited(edits objections) draft {
	findings := edits.findings()
	d = d.holdFiles(findings)
	d.edited = append(d.edited, slices.SortedFunc(maps.Keys(findings), application.ID.Compare)...)
	return d
}
