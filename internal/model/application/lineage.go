package application

import (
	"cmp"
	"maps"
	"sync"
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
func (o Owner) Parent() ID { return ID{o.Cluster, o.Name} }

// Compare orders by parent, then set.
func (o Owner) Compare(other Owner) int {
	return cmp.Or(o.Parent().Compare(other.Parent()), cmp.Compare(o.Set, other.Set))
}

// Listing is what one Owner gave.
type Listing struct {
	// Applications include those that are invalid or not selected.
	Applications []*Application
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

// Lineage records which Owner gave which Applications. It says what a stream of Applications can't: what a failure
// hid, and what a filter left out. It is safe for concurrent use, and the zero value is empty.
type Lineage struct {
	mu       sync.Mutex
	listings map[Owner]Listing
	nothing  error
}

// Record adds to an Owner's Listing.
func (l *Lineage) Record(owner Owner, more Listing) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listings == nil {
		l.listings = map[Owner]Listing{}
	}
	before := l.listings[owner]
	l.listings[owner] = Listing{
		Applications: append(before.Applications, more.Applications...), Skipped: append(before.Skipped, more.Skipped...),
		Failed: before.Failed || more.Failed, Partial: before.Partial || more.Partial,
		Suspect: before.Suspect || more.Suspect, HandedOver: before.HandedOver || more.HandedOver, NeverDeletes: before.NeverDeletes || more.NeverDeletes,
	}
}

// Listings returns all that has been recorded.
func (l *Lineage) Listings() map[Owner]Listing {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.listings)
}

// FoundNothing records why a search was in vain, which is an error unless another task gives Applications.
func (l *Lineage) FoundNothing(why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nothing = why
}

// Nothing returns what FoundNothing recorded, or nil.
func (l *Lineage) Nothing() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nothing
}
