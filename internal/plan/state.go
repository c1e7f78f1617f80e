package plan

import (
	"cmp"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// nextState returns the state after the steps.
func (in inputs) nextState(d draft, files branch.Update) branch.State {
	removals := map[string]int{}
	for _, s := range d.steps {
		// A run of the whole fleet sees all of its commit's removals at once, so it has no count to pass on.
		if s.losesAllObjects() && !in.hasConsent(s.ID) && !in.Scope.Filter.IsZero() {
			removals[s.ID.Cluster]++
		}
	}
	state := in.Scope.State
	// BootstrapCommit is that of the newest run, whatever its filter.
	if state.BootstrapCommit == in.Scope.SourceCommit {
		state.Strays = in.nextStrays(d)
	}
	state.Removals, state.Kept = in.nextRemovals(d), files.Kept
	state.Clusters = map[string]branch.ClusterState{}
	for name, cluster := range in.Scope.State.Clusters {
		records, published := map[string]branch.ApplicationState{}, in.published.In(name)
		for app, record := range cluster.Applications {
			if published[app] != nil {
				records[app] = record
			}
		}
		if used := &cluster.RemovalsWithoutConsent; removals[name] > 0 {
			if used.SourceCommit != in.Scope.SourceCommit {
				*used = branch.RemovalsWithoutConsent{SourceCommit: in.Scope.SourceCommit}
			}
			used.Count += removals[name]
		}
		cluster.Applications = records
		state.Clusters[name] = cluster
	}
	for _, id := range d.removalsHeld {
		if record, known := state.Application(id); known {
			record.RemovalHeld = true
			state.Clusters[id.Cluster].Applications[id.Name] = record
		}
	}
	for _, s := range d.steps {
		records := state.Clusters[s.ID.Cluster].Applications
		record, known := records[s.ID.Name]
		if s.isRemoval() {
			delete(records, s.ID.Name)
		} else if known || !s.ManifestsOnly {
			if !s.ManifestsOnly {
				notPruned := in.notPruned(s, record.NotPruned)
				record = s.After.State
				record.NotPruned, record.File = notPruned, in.fileOf(s)
				if record.Sealed != nil {
					// All Applications name the newest commit, so that a later run has few commits to render.
					record.SealedFrom = in.Scope.SourceCommit
				}
			}
			record.ChildrenRewritten = s.childrenRewritten
			records[s.ID.Name] = record
		}
	}
	for name, cluster := range state.Clusters {
		// A removed cluster needs no record once State.SourceCommit alone stops an older run from bringing it back.
		if in.desired.Clusters[name] == nil && len(cluster.Applications)+len(cluster.LaterRuns) == 0 && state.Covers(cluster) {
			delete(state.Clusters, name)
		}
	}
	return state
}

// nextStrays returns the manifests that must stay out even when the repository no longer has a root.
func (in inputs) nextStrays(d draft) []branch.Stray {
	strays, files := slices.Clone(in.topLevel.strays), in.desired.Listings[ownership.Owner{}]
	for _, old := range in.Scope.State.Strays {
		// A file that can't be read isn't gone.
		if files.Failed || slices.ContainsFunc(files.Opaque, func(f finding.Finding) bool { return f.File == old.File }) {
			strays = append(strays, old)
		}
	}
	strays = append(strays, d.notAdded...)
	slices.SortFunc(strays, func(a, b branch.Stray) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Name, b.Name)) })
	return slices.Compact(strays)
}
