package branch

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// Unasked is how much of max_removals the shards of one source commit have spent.
type Unasked struct {
	Source string `json:"source"`
	Count  int    `json:"count"`
}

// orderShard keeps for a shard what State.Source keeps for the fleet: the order of clusters that the branch has never had.
func (p *planner) orderShard(ctx context.Context) (err error) {
	p.State.Shards = map[application.Shard]string{}
	for shard, commit := range p.from.State.Shards {
		stands := true
		if p.Filter.IsZero() {
			if stands, err = p.newer(ctx, commit); err != nil {
				return err
			}
		}
		if stands {
			p.State.Shards[shard] = commit
		}
	}
	if shard := p.Filter.Shard; !shard.IsWhole() && !p.Filter.HasGlobs() {
		p.State.Shards[shard], err = p.newest(ctx, p.State.Shards[shard])
	}
	return err
}

// shardFloors are the recorded runs of every shard that has the cluster.
func (p *planner) shardFloors(cluster string) (floors []Stamp) {
	commits := map[string]bool{}
	for shard, commit := range p.from.State.Shards {
		if shard.Has(cluster) {
			commits[commit] = true
		}
	}
	for _, commit := range slices.Sorted(maps.Keys(commits)) {
		floors = append(floors, Stamp{Source: commit})
	}
	return floors
}

// unaskedByShards makes the shards of a commit share one limit, which would otherwise grow with their number.
func (p *planner) unaskedByShards() (count int) {
	if p.Filter.Shard.IsWhole() {
		return 0
	}
	for _, cluster := range p.from.State.Clusters {
		if cluster.Unasked.Source == p.Source {
			count += cluster.Unasked.Count
		}
	}
	return count
}

func (p *planner) countUnasked(s *step) {
	if p.Filter.Shard.IsWhole() || !s.loss.everything || p.Consents(s.id) {
		return
	}
	state := p.State.Clusters[s.id.Cluster]
	if state.Unasked.Source != p.Source {
		state.Unasked = Unasked{Source: p.Source}
	}
	state.Unasked.Count++
	p.State.Clusters[s.id.Cluster] = state
}
