package reuse

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// check is the record of a cluster that passed one task's checks.
type check struct {
	Reports []report `json:"reports,omitempty"`
	// Notes are what the task said to keep of each Application.
	Notes map[string]string `json:"notes,omitempty"`
}

type report struct {
	Application string            `json:"application,omitempty"`
	Findings    []finding.Finding `json:"findings"`
}

// Checks is a task.Run that spares a check the clusters that it passed before. The unit is the
// cluster because one Application's verdict can rest on another's objects, such as a CRD.
type Checks struct {
	task.Run
	memory      *Cache
	fingerprint string
	replay      func(item task.Item, note string)

	mu   sync.Mutex
	open map[string]*checking
}

// checking is a cluster that has not ended.
type checking struct {
	// waiting are Items whose objects may never be needed.
	waiting []task.Item
	items   []string
	// underway is whether the task has been given Items, and spoilt whether the result is not to be kept.
	underway, spoilt bool
	record           check
}

// Checks wraps run. fingerprint must name all that the task reads beside the Items; if it is empty,
// nothing is spared. replay is called in place of checking an Item, with what Keep was told of it.
func (m *Cache) Checks(run task.Run, fingerprint string, replay func(item task.Item, note string)) *Checks {
	if len(m.Filter.Names) > 0 || m.Context == "" {
		fingerprint = ""
	}
	return &Checks{Run: run, memory: m, fingerprint: fingerprint, replay: replay, open: map[string]*checking{}}
}

func (c *Checks) with(cluster string, edit func(*checking)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if open := c.open[cluster]; open != nil {
		edit(open)
	}
}

// Receive implements task.Run.
func (c *Checks) Receive(ctx context.Context, handle func(task.Event) error) error {
	if c.fingerprint == "" {
		return c.Run.Receive(ctx, handle)
	}
	// A check has one setting that Items come through.
	var input string
	release := func(open *checking) error {
		open.underway = true
		for len(open.waiting) > 0 {
			item := open.waiting[0].Loaded(ctx)
			open.waiting = open.waiting[1:]
			if err := handle(task.Event{Item: &item, Input: input}); err != nil {
				return err
			}
		}
		return nil
	}
	return c.ReceiveUnloaded(ctx, func(event task.Event) error {
		if event.End != nil {
			open := c.begin(event.End.Name)
			c.with(event.End.Name, func(open *checking) { open.spoilt = open.spoilt || event.End.Unreadable })
			if spared, err := c.spare(ctx, *event.End, open); err != nil {
				return err
			} else if !spared {
				if err := release(open); err != nil {
					return err
				}
			}
			return handle(event)
		}
		item := *event.Item
		open := c.begin(item.App.Cluster.Name)
		c.with(item.App.Cluster.Name, func(open *checking) { open.items = append(open.items, describe(item)) })
		open.waiting, input = append(open.waiting, item), event.Input
		if item.Stored == nil || item.Held || open.underway {
			return release(open)
		}
		return nil
	})
}

func (c *Checks) begin(cluster string) *checking {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[cluster] == nil {
		c.open[cluster] = &checking{record: check{Notes: map[string]string{}}}
	}
	return c.open[cluster]
}

// describe covers all that a check can see of an Item.
func describe(item task.Item) string {
	app, cluster := *item.App, *item.App.Cluster
	// The digest says what of the commit matters.
	app.Cluster, cluster.Commit = &cluster, ""
	hash := sha256.New()
	if item.Tree != nil {
		fmt.Fprintf(hash, "%q %q", item.InputDigest, item.Tree.Pin)
	}
	_ = json.NewEncoder(hash).Encode(app) // Its JSON fields were made by an encoder.
	return string(hash.Sum(nil))
}

func (c *Checks) key(open *checking) string {
	slices.Sort(open.items)
	return Digest(c.memory.Build, c.memory.Context, c.fingerprint, open.items)[:32]
}

// spare passes a cluster on as it was passed before, if it was.
func (c *Checks) spare(ctx context.Context, end task.ClusterEnd, open *checking) (bool, error) {
	if open.underway || end.Unreadable || c.memory.NoCache {
		return false, nil
	}
	key, b := c.key(open), c.memory.book(ClusterPage(end.Name))
	record := b.old.Checks[key]
	if record == nil {
		return false, nil
	}
	b.update(false, func(p *page) { p.Checks[key] = record })
	c.mu.Lock()
	delete(c.open, end.Name)
	c.mu.Unlock()
	for _, r := range record.Reports {
		c.Run.Report(application.ID{Cluster: end.Name, Name: r.Application}, r.Findings...)
	}
	for _, item := range open.waiting {
		c.replay(item, record.Notes[item.App.Name])
		if err := c.Run.Emit(ctx, item); err != nil {
			return true, err
		}
	}
	return true, nil
}

// Keep records what replay will need to know of an Application.
func (c *Checks) Keep(id application.ID, note string) {
	c.with(id.Cluster, func(open *checking) { open.record.Notes[id.Name] = note })
}

// Report implements task.Run.
func (c *Checks) Report(id application.ID, findings ...finding.Finding) bool {
	failed := c.Run.Report(id, findings...)
	c.with(id.Cluster, func(open *checking) {
		if open.spoilt = open.spoilt || failed; len(findings) > 0 {
			open.record.Reports = append(open.record.Reports, report{id.Name, redacted(findings)})
		}
	})
	return failed
}

// Emit implements task.Run. What holds an Application may be a passing fault, so its cluster is checked again next time.
func (c *Checks) Emit(ctx context.Context, item task.Item) error {
	c.with(item.App.Cluster.Name, func(open *checking) { open.spoilt = open.spoilt || item.Held || item.InputDigest == "" })
	return c.Run.Emit(ctx, item)
}

// EndCluster implements task.Run.
func (c *Checks) EndCluster(ctx context.Context, end task.ClusterEnd) error {
	c.mu.Lock()
	open := c.open[end.Name]
	delete(c.open, end.Name)
	c.mu.Unlock()
	if open != nil && !open.spoilt && len(open.items) > 0 {
		slices.SortStableFunc(open.record.Reports, func(a, b report) int { return cmp.Compare(a.Application, b.Application) })
		key := c.key(open)
		c.memory.book(ClusterPage(end.Name)).update(true, func(p *page) { p.Checks[key] = &open.record })
	}
	return c.Run.EndCluster(ctx, end)
}
