package ownership

import (
	"maps"
	"sync"
)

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
