package plan

import (
	"fmt"

	"github.com/sluice-run/sluice/internal/model/application"
)

// losesAllObjects is true if the Application is removed, or had objects and now has none.
func (s step) losesAllObjects() bool {
	if s.isRemoval() {
		return !s.keepsParent && !s.deletedByHand
	}
	return s.After.Empty && s.hadObjects
}

// removalCounts counts the Applications that a source commit removes or empties without consent.
type removalCounts struct {
	// total includes earlier, which are those that filtered runs of the same commit have already published.
	total, earlier int
	// The shares leave out parents and empty Applications, which are no workloads, and those that go with consent.
	repository share
	clusters   map[string]share
	counted    map[application.ID]bool
}

// share is how many Applications go, out of how many.
type share struct{ gone, of int }

func (s share) isMost() bool { return 2*s.gone > s.of }

func (in inputs) countRemovals(steps []step) removalCounts {
	c := removalCounts{clusters: map[string]share{}, counted: map[application.ID]bool{}}
	add := func(cluster string, gone, of int) {
		c.repository = share{c.repository.gone + gone, c.repository.of + of}
		c.clusters[cluster] = share{c.clusters[cluster].gone + gone, c.clusters[cluster].of + of}
	}
	consented := map[application.ID]bool{}
	for _, s := range steps {
		if s.losesAllObjects() {
			if consented[s.ID] = in.hasConsent(s.ID); !consented[s.ID] {
				c.total++
			}
		}
	}
	if c.total == 0 {
		return c
	}
	for name, cluster := range in.published.Snapshot.State.Clusters {
		if used := cluster.RemovalsWithoutConsent; used.SourceCommit == in.Scope.SourceCommit {
			c.total, c.earlier = c.total+used.Count, c.earlier+used.Count
			add(name, used.Count, used.Count)
		}
	}
	for id, app := range in.published.All {
		hasConsent, goes := consented[id]
		switch {
		case hasConsent || in.parents[id] || app.IsEmpty(in.published.Blobs):
		case goes:
			c.counted[id] = true
			add(id.Cluster, 1, 1)
		default:
			add(id.Cluster, 0, 1)
		}
	}
	return c
}

// objection says why a step that loses all its objects is one too many, or returns "".
func (c removalCounts) objection(s step, limit int) string {
	switch {
	case c.total > limit:
		return fmt.Sprintf("removing or emptying %d Applications in one commit needs consent, as the limit is %d", c.total, limit)
	case c.counted[s.ID] && c.repository.isMost():
		return "removing or emptying all or most of the repository's Applications needs consent"
	case c.counted[s.ID] && c.clusters[s.ID.Cluster].isMost():
		return "removing or emptying all or most of a cluster's Applications needs consent"
	}
	return ""
}
