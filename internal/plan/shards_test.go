package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

func (w *world) runShard(rules options, shard application.Shard, items []result) Plan {
	w.Helper()
	rules.Filter.Shard = shard
	return w.run(rules, slices.DeleteFunc(slices.Clone(items), func(i result) bool { return !rules.Filter.Has(i.App.ID()) })...)
}

// Each commit is split in its own way, and clusters come and go.
func TestShardsOfSeveralCommitsInAnyOrderPublishTheNewestTree(t *testing.T) {
	const newest = 3
	for seed := range uint64(100) {
		random, sharded, whole := rand.New(rand.NewPCG(seed, 0)), newWorld(t), newWorld(t)
		var runs []func()
		for n := 1; n <= newest; n++ {
			var items []result
			for _, id := range []string{"a/x", "a/y", "b/x", "b/y", "c/x", "d/x"} {
				if value := random.IntN(3); value > 0 {
					items = append(items, rendered(id, configMap(value)))
				}
			}
			for number, of := uint64(1), 1+random.Uint64N(4); number <= of; number++ {
				runs = append(runs, func() { sharded.runShard(from(n).consenting(), application.Shard{Number: number, Of: of}, items) })
			}
			if n == newest {
				whole.run(from(n), items...)
			}
		}
		for _, i := range random.Perm(len(runs)) {
			runs[i]()
		}
		if !maps.Equal(sharded.Present, whole.Present) {
			t.Fatalf("seed %d: shards give %v, want %v", seed, sharded.Present, whole.Present)
		}
	}
}

func TestShardsShareTheLimitOnRemovals(t *testing.T) {
	shards := []application.Shard{{Number: 1, Of: 2}, {Number: 2, Of: 2}}
	fleet := func(each int) (items []result) {
		for _, cluster := range []string{"a", "d"} {
			for i := range each {
				items = append(items, rendered(fmt.Sprint(cluster, "/app", i), configMap(1)))
			}
		}
		return items
	}
	w := newWorld(t)
	w.run(from(1), fleet(9)...)
	expect := func(plan Plan, removed, held int) {
		t.Helper()
		if len(plan.Applications) != removed || len(plan.Held) != held {
			t.Errorf("%d removed and %d held, want %d and %d", len(plan.Applications), len(plan.Held), removed, held)
		}
	}
	for _, shard := range shards {
		expect(w.runShard(from(2), shard, fleet(7)), 2, 0)
	}
	expect(w.runShard(from(3), shards[0], fleet(4)), 3, 0)
	expect(w.runShard(from(3), shards[1], fleet(4)), 0, 3)
	// Neither running the matrix again nor the next commit is consent.
	expect(w.runShard(from(3), shards[0], fleet(4)), 0, 0)
	expect(w.runShard(from(3), shards[1], fleet(4)), 0, 3)
	expect(w.run(from(4), fleet(4)...), 0, 3)
	expect(w.runShard(from(4).consenting(), shards[1], fleet(4)), 3, 0)
}
