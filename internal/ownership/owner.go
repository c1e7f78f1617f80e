// Package ownership says which parent Application, ApplicationSet or file lists each Application. It does no I/O.
package ownership

import (
	"cmp"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Owner is what gives an Application: a parent, an ApplicationSet, or a set in a parent's output.
// The zero Owner is the repository's files. It is part of the branch's state.
type Owner struct {
	// Cluster and Name are the parent's.
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name,omitempty"`
	// Set is an ApplicationSet, as NAMESPACE/NAME with the namespace as it was written.
	Set string `json:"set,omitempty"`
}

// Parent is zero for an Owner that has none.
func (o Owner) Parent() application.ID { return application.ID{Cluster: o.Cluster, Name: o.Name} }

// Compare orders by parent, then set.
func (o Owner) Compare(other Owner) int {
	return cmp.Or(o.Parent().Compare(other.Parent()), cmp.Compare(o.Set, other.Set))
}

// Listing is what one Owner gave.
type Listing struct {
	// Applications include those that are invalid or not selected.
	Applications []*application.Application
	// Failed is whether it may have others. Then one that isn't listed is not gone.
	Failed bool
	// Partial is whether it gave one that Kubernetes would refuse, which may be an old one under a new name.
	// Those listed go out, and one that isn't is not gone.
	Partial bool
	// Suspect is whether, having failed, it may well hide an Application that another Owner used to give.
	Suspect bool
	// HandedOver is whether the parent's output is to have a set's Applications in place of the set.
	HandedOver bool
	// NeverDeletes is whether a set's own policy keeps the Applications that it no longer generates.
	NeverDeletes bool
	// Skipped names the Applications and sets in files that are left to Argo CD. Only the zero Owner has any.
	Skipped []string
}

