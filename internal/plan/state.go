package plan

import "github.com/sluice-run/sluice/internal/branch"

// nextState returns the state after the steps. removals counts, by cluster, the removals without consent.
func (in inputs) nextState(steps []step, removals map[string]int) branch.State {
	state := in.Order.State
	state.Clusters = map[string]branch.ClusterState{}
	for name, cluster := range in.Order.State.Clusters {
		records, published := map[string]branch.ApplicationState{}, in.published.In(name)
		for app, record := range cluster.Applications {
			if published[app] != nil {
				records[app] = record
			}
		}
		if used := &cluster.RemovalsWithoutConsent; removals[name] > 0 && !in.Order.Filter.Shard.IsWhole() {
			if used.Source != in.Order.Source {
				*used = branch.RemovalsWithoutConsent{Source: in.Order.Source}
			}
			used.Count += removals[name]
		}
		cluster.Applications = records
		state.Clusters[name] = cluster
	}
	for _, s := range steps {
		records := state.Clusters[s.ID.Cluster].Applications
		record, known := records[s.ID.Name]
		if s.isRemoval() {
			delete(records, s.ID.Name)
		} else if known || !s.ManifestsOnly {
			if !s.ManifestsOnly {
				record = s.After.State
			}
			record.ChildrenRewritten = s.childrenRewritten
			records[s.ID.Name] = record
		}
	}
	for name, cluster := range state.Clusters {
		// A removed cluster needs no record once State.Source alone stops an older run from bringing it back.
		if in.desired.Clusters[name] == nil && len(cluster.Applications)+len(cluster.Partial) == 0 && cluster.Order.Source == state.Source {
			delete(state.Clusters, name)
		}
	}
	return state
}
