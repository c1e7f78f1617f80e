// Package ownership says which parent Application, ApplicationSet or file lists each Application. It does no I/O.
package ownership

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// Owner is what lists an Application: a parent, an ApplicationSet, or an ApplicationSet that a parent renders.
// The zero Owner stands for the repository's files, whose Applications are published in the branch's argocd folder.
// Owner is stored in the branch's state.
type Owner struct {
	// Cluster and Name identify the parent. They are empty if there is none.
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name,omitempty"`
	// Set is an ApplicationSet, as NAMESPACE/NAME with the namespace as it was written.
	Set string `json:"set,omitempty"`
}

// Parent returns the Owner of the Applications that a parent renders directly, outside any ApplicationSet.
func Parent(id application.ID) Owner { return Owner{Cluster: id.Cluster, Name: id.Name} }

// Parent returns the parent's ID, or the zero ID if there is no parent.
func (o Owner) Parent() application.ID { return application.ID{Cluster: o.Cluster, Name: o.Name} }

// HasParent is false for the repository's files, and for an ApplicationSet in one of them.
func (o Owner) HasParent() bool { return o.Name != "" }

// Compare orders by parent, then by ApplicationSet.
func (o Owner) Compare(other Owner) int {
	return cmp.Or(o.Parent().Compare(other.Parent()), cmp.Compare(o.Set, other.Set))
}

// Listing is what one Owner listed in this run.
type Listing struct {
	// Applications include those that are invalid or not selected.
	Applications []*application.Application
	// Failed is true if the list may be incomplete. An Application that is missing from it must not be removed.
	Failed bool
	// BlocksRemovals is true if the Owner listed an Application that Kubernetes would refuse, which may be an old one under
	// a new name. The listed Applications are published, but a missing one must not be removed.
	BlocksRemovals bool
	// MayHideApplications is true if the Owner failed and is likely to list Applications, so any Application may have moved to it.
	MayHideApplications bool
	// MayHaveChildren is true unless it is certain that the Owner, if it Failed, or else the Unrendered manifests, list no Applications.
	// It and Unrendered only keep waivers from being called unused, so a Graph doesn't have them.
	MayHaveChildren bool
	// Unrendered names the Applications that the Owner leaves to Argo CD.
	Unrendered []string
	// HandedOver is true if an ApplicationSet's Applications replace the ApplicationSet in its parent's manifests.
	HandedOver bool
	// NeverDeletes is true if an ApplicationSet's policy keeps the Applications that it no longer generates.
	NeverDeletes bool
	// Skipped names the Applications and ApplicationSets in files that are left to Argo CD. Only the zero Owner has any.
	Skipped []string
	// Opaque has an error for each file that can't be read, and that nothing shows to hold Applications which are in use.
	// It matters only if an Application goes missing that the file may hold. Only the zero Owner has any.
	Opaque []finding.Finding
	// CheckIntact fails if a file that once held an Application is damaged. Only the zero Owner may have it.
	CheckIntact func(file string) error
	// TopLevel has the manifests in files that no parent renders. Only the zero Owner has any.
	TopLevel []TopLevel
	// ProjectFiles is what the repository's files say about AppProjects. Only the zero Owner may have it.
	ProjectFiles outline.Files
	// Unselected is set if the Owner is an Application that was rendered although the run doesn't select it.
	Unselected *outline.Rendered
}

// Owners maps each Application to its one Owner.
type Owners map[application.ID]Owner

// ParentOf returns the ID of an Application's parent, or the zero ID if it has none.
func (o Owners) ParentOf(id application.ID) application.ID { return o[id].Parent() }

// Owners picks one Owner for each listed Application. Where several list it, the last in Compare order wins, so a
// parent wins over a file. An Application that renders itself is not its own Owner.
func (g Graph) Owners() Owners {
	owners := Owners{}
	for _, owner := range slices.SortedFunc(maps.Keys(g), Owner.Compare) {
		for _, app := range g[owner].Applications {
			if app.ID() != owner.Parent() {
				owners[app.ID()] = owner
			}
		}
	}
	return owners
}

// ByParent groups Owners under their parent, in order: the parent itself if it lists anything, then its ApplicationSets.
func (g Graph) ByParent() map[application.ID][]Owner {
	grouped := map[application.ID][]Owner{}
	for _, owner := range slices.SortedFunc(maps.Keys(g), Owner.Compare) {
		if owner.HasParent() && (owner.Set != "" || len(g[owner].Applications) > 0) {
			grouped[owner.Parent()] = append(grouped[owner.Parent()], owner)
		}
	}
	return grouped
}

// Ancestry yields start, its parent, its grandparent and so on. It stops at the zero value, and before it would repeat.
func Ancestry[T comparable](start T, parentOf func(T) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		var none T
		for next, seen := start, map[T]bool{}; next != none && !seen[next] && yield(next); next = parentOf(next) {
			seen[next] = true
		}
	}
}

// Graph records which Owner lists which Applications. Unlike the rendered Applications alone, it shows
// which ones a failure may have hidden, and which ones a filter left out.
type Graph map[Owner]Listing

// Add merges more into an Owner's Listing.
func (g Graph) Add(owner Owner, more Listing) {
	before := g[owner]
	if more.CheckIntact == nil {
		more.CheckIntact = before.CheckIntact
	}
	g[owner] = Listing{
		Applications: append(before.Applications, more.Applications...), Skipped: append(before.Skipped, more.Skipped...),
		Opaque: append(before.Opaque, more.Opaque...), TopLevel: append(before.TopLevel, more.TopLevel...), CheckIntact: more.CheckIntact,
		ProjectFiles: cmp.Or(before.ProjectFiles, more.ProjectFiles), Unselected: cmp.Or(before.Unselected, more.Unselected),
		Failed: before.Failed || more.Failed, BlocksRemovals: before.BlocksRemovals || more.BlocksRemovals,
		MayHideApplications: before.MayHideApplications || more.MayHideApplications, HandedOver: before.HandedOver || more.HandedOver, NeverDeletes: before.NeverDeletes || more.NeverDeletes,
	}
}
