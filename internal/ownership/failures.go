package ownership

import (
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Published is what a branch knows about ownership.
type Published struct {
	Owners Owners
	// Parents has the Applications that have children, on the branch or in this run. It has the zero ID if any
	// published Application has no parent.
	Parents map[application.ID]bool
	// IsRecorded reports whether the branch's state has a record of the Application.
	IsRecorded func(application.ID) bool
}

// Failures says which changes an Owner that failed, and not an edit, might have caused.
type Failures struct {
	graph     Graph
	published Published
	// incomplete is true if any Listing has Failed or BlocksRemovals set. hidesAny is true if any Application may have moved to an Owner that failed.
	incomplete, hidesAny bool
	// inFiles has the Applications that files list. It is empty unless a known parent failed.
	inFiles map[application.ID]bool
}

// Failures compares the failed listings of this run with what is published.
func (g Graph) Failures(published Published) Failures {
	f := Failures{graph: g, published: published, inFiles: map[application.ID]bool{}}
	parentFailed := false
	for owner, listing := range g {
		knownFailed := listing.Failed && published.Parents[owner.Parent()]
		f.incomplete = f.incomplete || listing.Failed || listing.BlocksRemovals
		f.hidesAny = f.hidesAny || listing.MayHideApplications || knownFailed
		parentFailed = parentFailed || knownFailed && owner.HasParent() && owner.Set == ""
	}
	for owner, listing := range g {
		if parentFailed && !owner.HasParent() {
			for _, app := range listing.Applications {
				f.inFiles[app.ID()] = true
			}
		}
	}
	return f
}

// MayExplainAddition reports whether a new Application with no parent might not be a real one: its file may be
// a Kustomize base that a failed parent would have included and renamed.
func (f Failures) MayExplainAddition(id application.ID) bool { return f.inFiles[id] }

// MayExplainRemoval reports whether a published Application that this run didn't find may still exist.
func (f Failures) MayExplainRemoval(id application.ID) bool { return f.hidesAny || f.mayHide(id, true) }

// MayExplainMove reports whether the old Owner of an Application that has a new one may still list it.
func (f Failures) MayExplainMove(id application.ID) bool { return f.mayHide(id, false) }

// mayHide reports whether a failure above a published Application may hide it. It walks up to the nearest Owner that has
// a Listing in this run. BlocksRemovals counts as a failure only if isMissing, that is, if the run didn't find start.
func (f Failures) mayHide(start application.ID, isMissing bool) bool {
	for id := range Ancestry(start, f.published.Owners.ParentOf) {
		owner := f.published.Owners[id]
		listing, listed := f.graph[owner]
		switch {
		case f.incomplete && !f.published.IsRecorded(id),
			listing.Failed || listing.BlocksRemovals && isMissing,
			id != start && f.graph.failedElsewhere(id, listing):
			return true
		case listed && owner != Owner{}:
			return false
		case !owner.HasParent():
			return f.graph[Owner{}].Failed
		}
		if listing, listed := f.graph[Parent(owner.Parent())]; listed {
			return listing.Failed
		}
	}
	return false
}

// failedElsewhere reports whether listing has an Application with parent's name, perhaps on another cluster, that failed to list its children.
func (g Graph) failedElsewhere(parent application.ID, listing Listing) bool {
	return slices.ContainsFunc(listing.Applications, func(app *application.Application) bool {
		return app.Name == parent.Name && g[Parent(app.ID())].Failed
	})
}

// MayHaveMissed reports whether g, the Graph of another commit, may lack an Application only because one of its
// Owners or their parents failed there. owners are those of the commit that has the Application.
func (g Graph) MayHaveMissed(id application.ID, owners Owners) bool {
	incomplete := func(owner Owner) bool { return g[owner].Failed || g[owner].BlocksRemovals }
	for id := range Ancestry(id, owners.ParentOf) {
		if owner, listed := owners[id]; listed && (incomplete(owner) || incomplete(Parent(owner.Parent()))) {
			return true
		}
	}
	return false
}

// IncompleteParents returns the parents whose own Listing, or that of one of their ApplicationSets, is incomplete.
func (g Graph) IncompleteParents() map[application.ID]bool {
	parents := map[application.ID]bool{}
	for owner, listing := range g {
		if listing.Failed || listing.BlocksRemovals {
			parents[owner.Parent()] = true
		}
	}
	return parents
}
