package plan

import (
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// A stored branch may have Argo CD Applications whose source has no type. Each gets one with its next change. Changing all
// at once would leave every parent that is synced by hand out of sync, for no change of the user's.

// keepUntypedSources leaves alone the Argo CD Applications that would only get a source type.
func (in inputs) keepUntypedSources(d draft) draft {
	d.steps = slices.Clone(d.steps)
	for i, s := range d.steps {
		if s.Before != nil && !s.isRemoval() && s.oldOwner == s.newOwner && in.changesArgoApplication(s) {
			d.steps[i].After = s.After.WithArgoApplication(in.unlessOnlyTyped(s.ID, s.After.ArgoApplication), in.pending)
		}
	}
	return d
}

// unlessOnlyTyped returns the published Argo CD Application if that only lacks next's source type, and otherwise next.
func (in inputs) unlessOnlyTyped(id application.ID, next *manifest.Document) *manifest.Document {
	published := in.syncedApplication(id)
	if in.NoCache || published == nil || published.digest == next.Digest {
		return next
	}
	untyped, err := branch.WithoutSourceType(next)
	if in.read.fail(err); err == nil && untyped.Digest == published.digest {
		return untyped
	}
	return next
}
