package branch

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

const (
	ruleFamily           = "publish-family"
	unpublishedSuccessor = "it is still given, with a destination that isn't published"
)

// lineage is which owner gave which Applications in this run.
type lineage struct {
	listings map[ownership.Owner]ownership.Listing
	// ownersIn has, for each parent that gave anything, itself and its sets, in order.
	ownersIn map[application.ID][]ownership.Owner
	branchOf func(*application.Cluster) string
	// failed is whether any listing did, and suspect whether one that may well hide an Application.
	failed, suspect bool
}

// Trace tells the Fleet who gave what, once every Application has been added.
func (f *Fleet) Trace(ctx context.Context, listings map[ownership.Owner]ownership.Listing, branchOf func(*application.Cluster) string) error {
	f.lineage = lineage{listings: listings, ownersIn: map[application.ID][]ownership.Owner{}, branchOf: branchOf}
	// Owners with no parent come first, so that an Application from a file ends up as that of a parent which renders it too.
	for _, owner := range slices.SortedFunc(maps.Keys(listings), ownership.Owner.Compare) {
		listing := listings[owner]
		f.failed, f.suspect = f.failed || listing.Failed || listing.Partial, f.suspect || listing.Suspect
		if owner.Name != "" && (owner.Set != "" || len(listing.Applications) > 0) {
			f.ownersIn[owner.Parent()] = append(f.ownersIn[owner.Parent()], owner)
		}
		for _, app := range listing.Applications {
			if r, _ := f.find(app.ID()); r != nil && app.ID() != owner.Parent() {
				r.state.Owner = owner
			} else if r != nil {
				// Argo CD ends up with the Application as it renders itself.
				pointer, err := f.pointerTo(app)
				if err != nil {
					return err
				}
				if r.pointer, err = f.store.Put(ctx, pointerContent(pointer)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// find returns nil and true for an Application that is held.
func (f *Fleet) find(id application.ID) (r *rendered, seen bool) {
	if c := f.clusters[id.Cluster]; c != nil {
		r, seen = c.applications[id.Name]
	}
	return r, seen
}

func describe(owner ownership.Owner) string {
	switch {
	case owner.Name == "":
		return "the branch's argocd folder"
	case owner.Set == "":
		return "the parent " + owner.Name
	}
	return "the ApplicationSet " + setLabel(owner.Set) + " of " + owner.Name
}

// recall finds the owner of each published Application: in the state, or else in the parents' files.
func (p *planner) recall() error {
	p.owners, p.parents = map[application.ID]ownership.Owner{}, map[application.ID]bool{}
	var inFiles map[application.ID]ownership.Owner
	for cluster, applications := range p.index.applications {
		for name, a := range applications {
			id := application.ID{Cluster: cluster, Name: name}
			record, _ := p.from.State.application(id)
			if a.group == 0 && record.Owner.Name == "" {
				if inFiles == nil {
					var err error
					if inFiles, err = ownersIn(p.fleet.store, p.from.Written); err != nil {
						return err
					}
				}
				record.Owner = inFiles[id]
			}
			p.owners[id], p.parents[record.Owner.Parent()] = record.Owner, true
			p.parents[id] = p.parents[id] || record.Repointed
		}
	}
	for parent := range p.fleet.ownersIn {
		p.parents[parent] = true
	}
	return nil
}

// moves reports whether a step takes an Application from what syncs it to something else. A set in a file syncs nothing.
func (p *planner) moves(s *step) bool {
	if s.old == nil || s.next == nil {
		return false
	}
	from, to := p.owners[s.id], s.next.state.Owner
	return from != to && from.Name+to.Name != "" && !p.isLoose(s.id)
}

// isLoose reports whether nothing points at a published Application.
func (p *planner) isLoose(id application.ID) bool {
	return p.index.find(id).group == 0 && p.owners[id].Name == ""
}

func (p *planner) setLeaves(owner ownership.Owner) bool {
	_, listed := p.fleet.listings[owner]
	return owner.Name != "" && owner.Set != "" && !listed
}

// isSkipped reports whether a published Application, or its set, is in a file and is now left to Argo CD.
func (p *planner) isSkipped(id application.ID) bool {
	owner := p.owners[id]
	return owner.Name == "" && slices.Contains(p.fleet.listings[ownership.Owner{}].Skipped, cmp.Or(owner.Set, id.Name))
}

// hold drops the steps for which why gives a reason, and reports whether there were any.
func (p *planner) hold(why func(*step) string) bool {
	before := len(p.steps)
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool {
		reason := why(s)
		if reason != "" {
			p.note(s.id, finding.Errorf(ruleFamily, "an Application keeps what it last published, because %s", reason).Fix("Mend that, and run again."))
			p.Held = append(p.Held, s.id)
		}
		return reason != ""
	})
	return len(p.steps) < before
}

// shelter keeps a failure from being taken for a removal or a move.
func (p *planner) shelter(context.Context) error {
	if err := p.recall(); err != nil {
		return err
	}
	// An Application that seems gone may have moved to an owner that failed.
	steps, blind := p.stepsByID(), p.fleet.suspect
	// And one that seems new in a file may be a base, which a parent that failed would have taken in and renamed.
	parentFailed, inFiles := false, map[application.ID]bool{}
	for owner, listing := range p.fleet.listings {
		blind = blind || listing.Failed && p.parents[owner.Parent()]
		if owner.Name == "" {
			for _, app := range listing.Applications {
				inFiles[app.ID()] = true
			}
		} else if listing.Failed && owner.Set == "" && p.parents[owner.Parent()] {
			parentFailed = true
		}
	}
	p.hold(func(s *step) string {
		if parentFailed && s.old == nil && inFiles[s.id] && s.next.state.Owner.Name == "" {
			return "its file may belong to a parent that has failed"
		}
		if s.next == nil && blind || (s.next == nil || p.moves(s)) && p.mayBeHidden(s) {
			return "a parent, an ApplicationSet or a file that may give it has failed"
		}
		if s.next == nil && p.successorWaits(s.id, steps) {
			return unpublishedSuccessor
		}
		return ""
	})
	return nil
}

// mayBeHidden goes up from an Application to the first of its owners that this run has heard of.
func (p *planner) mayBeHidden(s *step) bool {
	f := p.fleet
	for id, above := s.id, map[application.ID]bool{}; !above[id]; {
		above[id] = true
		if _, known := p.from.State.application(id); !known && f.failed {
			return true
		}
		owner := p.owners[id]
		listing, listed := f.listings[owner]
		switch {
		case listing.Failed || listing.Partial && s.next == nil:
			return true
		case id != s.id && f.failsElsewhere(id, listing):
			return true
		case listed && owner != ownership.Owner{}:
			return false
		case owner.Name == "":
			return f.listings[ownership.Owner{}].Failed
		}
		id = owner.Parent()
		if listing, listed := f.listings[ownership.Owner{Cluster: id.Cluster, Name: id.Name}]; listed {
			return listing.Failed
		}
	}
	return false
}

// failsElsewhere reports whether a parent is still given, with another destination or none, and has failed there.
func (f *Fleet) failsElsewhere(parent application.ID, given ownership.Listing) bool {
	return slices.ContainsFunc(given.Applications, func(app *application.Application) bool {
		return app.Name == parent.Name && f.listings[ownership.Owner{Cluster: app.Cluster.Name, Name: app.Name}].Failed
	})
}

func (p *planner) stepsByID() map[application.ID]*step {
	steps := make(map[application.ID]*step, len(p.steps))
	for _, s := range p.steps {
		steps[s.id] = s
	}
	return steps
}

// keepFamilies drops the steps that can't go without one that was dropped, until none is left to drop.
func (p *planner) keepFamilies(context.Context) error {
	for again := true; again; {
		steps, held, staying := p.stepsByID(), map[application.ID]bool{}, map[application.ID]bool{}
		for _, id := range p.Held {
			held[id] = true
		}
		for id, owner := range p.owners {
			if s := steps[id]; s == nil {
				staying[owner.Parent()] = true
			}
		}
		again = p.hold(func(s *step) string {
			if parent := p.heldAbove(s, held); parent != "" {
				return parent + ", which gives it, is held"
			}
			switch {
			case s.next == nil && staying[s.id]:
				return "removing it would delete children of it that stay"
			case s.next == nil && p.successorWaits(s.id, steps):
				return unpublishedSuccessor
			case p.moves(s) && s.next.state.Owner.Name != "" && steps[s.next.state.Owner.Parent()] == nil:
				return "it moves to a parent that this run doesn't publish"
			}
			return ""
		})
	}
	return nil
}

// heldAbove names a held Application that a step's own descends from, or did until now.
func (p *planner) heldAbove(s *step, held map[application.ID]bool) string {
	above := []application.ID{p.owners[s.id].Parent()}
	if s.next != nil {
		above = append(above, s.next.state.Owner.Parent())
	}
	for i := 0; i < len(above); i++ {
		id, next := above[i], p.owners[above[i]].Parent()
		r, seen := p.fleet.find(id)
		if held[id] || seen && r == nil {
			return id.Name
		}
		if r != nil {
			next = r.state.Owner.Parent()
		}
		if !slices.Contains(above, next) {
			above = append(above, next)
		}
	}
	return ""
}

// successorWaits reports whether an Application's owner gives its name for another cluster, where it has no manifests.
// To Argo CD the two are one.
func (p *planner) successorWaits(id application.ID, steps map[application.ID]*step) bool {
	return slices.ContainsFunc(p.fleet.listings[p.owners[id]].Applications, func(app *application.Application) bool {
		return app.Name == id.Name && steps[app.ID()] == nil && p.index.find(app.ID()) == nil
	})
}

// handOver holds a parent in whose output a set and its Applications would change places unasked.
func (p *planner) handOver(context.Context) (err error) {
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool {
		if err != nil || s.next == nil || s.old == nil || len(p.fleet.ownersIn[s.id]) == 0 || p.Consents(s.id) {
			return false
		}
		var old *brood
		if old, err = p.broodOf(s.old); err != nil {
			return false
		}
		for _, owner := range p.fleet.ownersIn[s.id] {
			listing, change := p.fleet.listings[owner], ""
			switch {
			case owner.Set == "" || listing.Failed:
				continue
			case listing.HandedOver && old.sets[owner.Set] != nil:
				change = "gives way to its Applications in its parent's output, and pruning it would delete them"
			case !listing.HandedOver && slices.ContainsFunc(old.pointers, func(e pointer) bool { return e.set == "" && p.owners[e.target] == owner }):
				change = "takes the place of its Applications in its parent's output, and the parent would prune them"
			default:
				continue
			}
			p.note(s.id, finding.Errorf(ruleRemoval, "an ApplicationSet %s", change).About("ApplicationSet/"+setLabel(owner.Set)).
				Fix("Follow the migration guide, which says when to run with --allow-removal."))
			p.Held = append(p.Held, s.id)
			return true
		}
		return false
	})
	return err
}
