package task

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/reuse"
)

// CachedCheck is the Run of a check that skips the clusters which passed before with the same inputs.
// It caches whole clusters, because one Application's verdict can depend on another's objects, such as a CRD.
type CachedCheck struct {
	Run
	cache *reuse.Cache
	// inputs is empty if nothing is cached.
	inputs  string
	skipped func(result Result, note string)

	mu       sync.Mutex
	clusters map[string]*clusterCheck
}

// checkRecord is the cache record of a cluster that passed.
type checkRecord struct {
	// Findings are the warnings and waived errors, to be reported again. The key "" is for the cluster as a whole.
	Findings map[string][]finding.Finding `json:"findings,omitempty"`
	// Notes are what the check passed to Note. Both maps are keyed by Application name.
	Notes map[string]string `json:"notes,omitempty"`
}

// clusterCheck is the state of a cluster that has not ended.
type clusterCheck struct {
	// waiting are cached Results that the check hasn't seen. If the whole cluster is a hit, they are never loaded.
	waiting []Result
	digests []string
	// started is true once the check has seen a Result, and failed is true if the outcome must not be cached.
	started, failed bool
	record          checkRecord
}

// NewCachedCheck wraps run. inputs must identify all that the check reads besides the Results, or be empty to turn
// caching off. For each Result of a skipped cluster, skipped is called with what the check once passed to Note.
func NewCachedCheck(run Run, cache *reuse.Cache, inputs string, skipped func(result Result, note string)) *CachedCheck {
	// --app selects part of a cluster, whose verdict may differ from the whole's.
	if len(cache.Filter.Names) > 0 || cache.Waivers == "" {
		inputs = ""
	}
	return &CachedCheck{Run: run, cache: cache, inputs: inputs, skipped: skipped, clusters: map[string]*clusterCheck{}}
}

// Receive passes on the Results that need checking, loaded, and the end of every cluster.
func (c *CachedCheck) Receive(ctx context.Context, handle func(Event) error) error {
	if c.inputs == "" {
		return c.Run.Receive(ctx, handle)
	}
	start := func(cluster *clusterCheck) (err error) {
		for cluster.started = true; len(cluster.waiting) > 0 && err == nil; cluster.waiting = cluster.waiting[1:] {
			err = handle(Event{Result: new(cluster.waiting[0].Loaded(ctx))})
		}
		return err
	}
	return c.ReceiveUnloaded(ctx, func(event Event) error {
		if result := event.Result; result != nil {
			digest := checkDigest(*result)
			cluster := c.open(result.App.Cluster.Name, func(cluster *clusterCheck) { cluster.digests = append(cluster.digests, digest) })
			if cluster.waiting = append(cluster.waiting, *result); result.IsLoaded() || result.Held || cluster.started {
				return start(cluster)
			}
			return nil
		}
		cluster := c.open(event.End.Name, func(cluster *clusterCheck) { cluster.failed = cluster.failed || event.End.Unreadable })
		isHit, err := c.skip(ctx, *event.End, cluster)
		if !isHit {
			err = start(cluster)
		}
		if err != nil {
			return err
		}
		return handle(event)
	})
}

// skip passes a cluster on unchecked if the cache says that it passed before.
func (c *CachedCheck) skip(ctx context.Context, end ClusterEnd, cluster *clusterCheck) (isHit bool, err error) {
	if cluster.started || end.Unreadable {
		return false, nil
	}
	record, isHit := reuse.Get[checkRecord](c.cache, c.key(end.Name, cluster))
	if !isHit {
		return false, nil
	}
	c.close(end.Name)
	for name, findings := range record.Findings {
		c.Run.Report(application.ID{Cluster: end.Name, Name: name}, findings...)
	}
	for _, result := range cluster.waiting {
		c.skipped(result, record.Notes[result.App.Name])
		if err := c.Run.Emit(ctx, result); err != nil {
			return true, err
		}
	}
	return true, nil
}

// Note caches what the check needs to know of an Application in a later run that skips it.
func (c *CachedCheck) Note(id application.ID, note string) {
	c.update(id.Cluster, func(cluster *clusterCheck) { cluster.record.Notes[id.Name] = note })
}

// Report implements Run.
func (c *CachedCheck) Report(id application.ID, findings ...finding.Finding) bool {
	failed := c.Run.Report(id, findings...)
	c.update(id.Cluster, func(cluster *clusterCheck) {
		if cluster.failed = cluster.failed || failed; len(findings) > 0 {
			cluster.record.Findings[id.Name] = append(cluster.record.Findings[id.Name], reuse.Redacted(findings)...)
		}
	})
	return failed
}

// Emit implements Run. An Application may be held by a temporary fault, so its cluster is checked again next time.
func (c *CachedCheck) Emit(ctx context.Context, result Result) error {
	c.update(result.App.Cluster.Name, func(cluster *clusterCheck) {
		cluster.failed = cluster.failed || result.Held || result.InputDigest == ""
	})
	return c.Run.Emit(ctx, result)
}

// EndCluster implements Run, and caches a cluster that passed.
func (c *CachedCheck) EndCluster(ctx context.Context, end ClusterEnd) error {
	if cluster := c.close(end.Name); cluster != nil && !cluster.failed && len(cluster.digests) > 0 {
		reuse.Put(c.cache, c.key(end.Name, cluster), cluster.record)
	}
	return c.Run.EndCluster(ctx, end)
}

func (c *CachedCheck) key(name string, cluster *clusterCheck) reuse.Key {
	slices.Sort(cluster.digests)
	return reuse.OfCluster(name, "check", c.cache.Waivers, c.inputs, cluster.digests)
}

// checkDigest identifies all that a check can see of a Result.
func checkDigest(result Result) string {
	app, cluster := *result.App, *result.App.Cluster
	// The input digest covers the files of the commit that matter, and the APIs that charts see.
	app.Cluster, cluster.Commit, cluster.APIVersions = &cluster, "", nil
	hash := sha256.New()
	if result.Tree != nil {
		fmt.Fprintf(hash, "%q %q", result.InputDigest, result.Tree.Pin)
	}
	_ = json.NewEncoder(hash).Encode(app) // Its raw JSON fields were made by an encoder.
	return string(hash.Sum(nil))
}

// open is like update, but first creates the state of a new cluster.
func (c *CachedCheck) open(name string, edit func(*clusterCheck)) *clusterCheck {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clusters[name] == nil {
		c.clusters[name] = &clusterCheck{record: checkRecord{map[string][]finding.Finding{}, map[string]string{}}}
	}
	edit(c.clusters[name])
	return c.clusters[name]
}

func (c *CachedCheck) update(name string, edit func(*clusterCheck)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cluster := c.clusters[name]; cluster != nil {
		edit(cluster)
	}
}

func (c *CachedCheck) close(name string) *clusterCheck {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.clusters, name)
	return c.clusters[name]
}
