package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
)

// Removal is a removal block. It names at least one cluster, Application or object.
type Removal struct {
	Applications application.Filter
	// Objects are globs of KIND/NAME. If there are any, the block consents only to the loss of those objects.
	Objects application.Globs
	Reason  string
	// File and Line locate the block in the configuration, and Text is the block as it is written there.
	File, Text string
	Line       int
}

// block is a Removal, with what the branch knows of it.
type block struct {
	Removal
	id string
	// record is nil if the block has never been published.
	record *branch.RemovalState
}

// readBlocks identifies each block by its content, so that moving it changes nothing and editing it makes a new one.
// A second copy of a block is a new one too.
func readBlocks(rules Rules, from *branch.Snapshot) (blocks []block) {
	copies, last := map[string]int{}, cmp.Or(from.LastUnrecorded, from.State.BootstrapCommit)
	for _, r := range rules.Consent.Removals {
		content := fmt.Sprintf("%q %q %q %q", r.Applications.Clusters, r.Applications.Names, r.Objects, r.Reason)
		copies[content]++
		b := block{Removal: r, id: fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, content, copies[content])))}
		if record, known := from.State.Removals[b.id]; known {
			b.record = &record
		} else if read := rules.Consent.ReadFile; read != nil && last != "" && last != rules.Scope.SourceCommit && strings.Count(read(last, r.File), r.Text) >= copies[content] {
			// It was published by a release that kept no record, or the state was lost since.
			b.record = &branch.RemovalState{SourceCommit: last}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func stateName(id application.ID) string { return id.Cluster + "/" + id.Name }

func hasName(sorted []string, id application.ID) bool {
	_, found := slices.BinarySearch(sorted, stateName(id))
	return found
}

// isOpen reports whether a block still gives consent for an Application that it names.
func (in inputs) isOpen(b block, id application.ID) bool {
	return b.record == nil || hasName(b.record.Pending, id) ||
		b.record.SourceCommit == in.Scope.SourceCommit && (hasName(b.record.Unselected, id) || in.published.Find(id) == nil)
}

// hasGlobs is false if the block spells out the clusters or Applications that it is for.
func (r Removal) hasGlobs() bool {
	names := slices.Concat(r.Applications.Clusters, r.Applications.Names)
	return len(names) == 0 || strings.ContainsAny(strings.Join(names, ""), "*?[")
}

// nextRemovals records each block, and the Applications that it names and that have yet to be published with it.
// A glob may match more than its author meant, so it outlasts its commit only for a loss that the plan has seen.
func (in inputs) nextRemovals(d draft) map[string]branch.RemovalState {
	records := map[string]branch.RemovalState{}
	if in.Scope.State.BootstrapCommit != in.Scope.SourceCommit {
		// This run's configuration is not the newest.
		maps.Copy(records, in.published.Snapshot.State.Removals)
	}
	steps, losing := d.byID(), map[application.ID]bool{}
	for _, s := range d.heldSteps {
		losing[s.ID] = s.isRemoval() || len(s.leaving)+len(s.regenerated) > 0 || s.changesOwner() || in.published.Snapshot.IsEdited(s.Replacement)
	}
	for _, b := range in.blocks {
		next := branch.RemovalState{SourceCommit: in.Scope.SourceCommit}
		if b.record != nil {
			next.SourceCommit = b.record.SourceCommit
		}
		for id := range in.published.All {
			switch s := steps[id]; {
			case !b.Applications.Has(id) || !in.isOpen(b, id) || s != nil && !s.ManifestsOnly:
			case losing[id] || !b.hasGlobs() || b.record != nil && hasName(b.record.Pending, id):
				next.Pending = append(next.Pending, stateName(id))
			default:
				next.Unselected = append(next.Unselected, stateName(id))
			}
		}
		slices.Sort(next.Pending)
		slices.Sort(next.Unselected)
		records[b.id] = next
	}
	return records
}
