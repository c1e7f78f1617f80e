package ownership

// Graph records which Owner lists which Applications. Unlike the rendered Applications alone, it shows
// which ones a failure may have hidden, and which ones a filter left out.
type Graph map[Owner]Listing

// Add merges more into an Owner's Listing.
func (g Graph) Add(owner Owner, more Listing) {
	before := g[owner]
	g[owner] = Listing{
		Applications: append(before.Applications, more.Applications...), Skipped: append(before.Skipped, more.Skipped...),
		Failed: before.Failed || more.Failed, Partial: before.Partial || more.Partial,
		MayHideApplications: before.MayHideApplications || more.MayHideApplications, HandedOver: before.HandedOver || more.HandedOver, NeverDeletes: before.NeverDeletes || more.NeverDeletes,
	}
}
