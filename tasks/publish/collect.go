package publish

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// Manifests wait for their cluster's verdicts, so that what a check refuses, a
// Secret say, is not stored even as garbage. Past this many bytes they don't.
const mostWaiting = 64 << 20

// collector turns a stream of Items into a Fleet.
type collector struct {
	run      task.Run
	settings *settings
	fleet    *branch.Fleet
	// intact has the files of Applications that were not rendered again.
	intact branch.Intact
	// toFolder is whether all Items are manifests, and all files go to one place.
	toFolder bool

	waiting     map[string][]task.Result
	waitingSize int
	// seen has what came through manifests, for the clusters that are open.
	seen map[string]map[string]fingerprint
	// pins maps revisions, as written, to commits.
	pins map[string]string
}

type fingerprint struct {
	app     *application.Application
	objects [sha256.Size]byte
}

func (c *collector) collect(ctx context.Context) error {
	c.waiting, c.seen, c.pins = map[string][]task.Result{}, map[string]map[string]fingerprint{}, map[string]string{}
	err := c.run.ReceiveUnloaded(ctx, func(event task.Event) error {
		if event.End != nil {
			c.fleet.EndCluster(*event.End)
			delete(c.seen, event.End.Name)
			return c.store(ctx, event.End.Name)
		}
		c.take(*event.Result, c.toFolder || event.Input == manifestsSetting)
		if c.waitingSize <= mostWaiting {
			return nil
		}
		return c.store(ctx, slices.Collect(maps.Keys(c.waiting))...)
	})
	if err != nil {
		return err
	}
	return c.fleet.Trace(ctx, c.run.Owners(), func(cluster *application.Cluster) string {
		// A child whose branch can't be told is held, or will be once it is selected. Its pointer only has to lead nowhere.
		if name, err := c.settings.branchOf(cluster); err == nil {
			return name
		}
		return c.settings.layout.Branch
	})
}

func (c *collector) take(item task.Result, isManifests bool) {
	for _, tree := range item.Trees() {
		if tree.Pin != "" {
			c.pins[tree.Pin] = tree.Commit
		}
	}
	if item.Held {
		c.fleet.Hold(item)
	}
	if item.Held || !isManifests {
		return
	}
	digest, cluster := sha256.New(), item.App.Cluster.Name
	if fmt.Fprintln(digest, item.InputDigest); item.InputDigest == "" {
		for _, object := range item.Objects {
			fmt.Fprintln(digest, object.Digest)
		}
	}
	this := fingerprint{item.App, [sha256.Size]byte(digest.Sum(nil))}
	if first, again := c.seen[cluster][item.App.Name]; again {
		if first != this {
			c.hold(item, finding.Errorf("publish-repeated", "two tasks give different Applications or manifests for one folder").At(item.App.File, 0).
				Fix("Rename one, or list only one of the tasks in manifests."))
		}
		return
	}
	if c.seen[cluster] == nil {
		c.seen[cluster] = map[string]fingerprint{}
	}
	c.seen[cluster][item.App.Name] = this
	c.waiting[cluster] = append(c.waiting[cluster], item)
	c.waitingSize += manifest.Size(item.Objects)
}

func (c *collector) hold(item task.Result, cause error) {
	c.run.Report(item.App.ID(), finding.From(cause, ruleFailed))
	c.run.SetStatus(item.App.ID(), task.Held)
	c.fleet.Hold(item)
}

func (c *collector) store(ctx context.Context, clusters ...string) error {
	for _, cluster := range clusters {
		for _, item := range c.waiting[cluster] {
			c.waitingSize -= manifest.Size(item.Objects)
			name, err := c.settings.branchOf(item.App.Cluster)
			if err == nil {
				err = branch.CheckNames(item.App)
			}
			if err != nil {
				c.hold(item, err)
				continue
			}
			if err := c.add(ctx, item, name); err != nil {
				return err
			}
		}
		delete(c.waiting, cluster)
	}
	return nil
}

func (c *collector) add(ctx context.Context, item task.Result, name string) error {
	if !item.IsLoaded() || !item.IsComplete() {
		if reused, err := c.fleet.Reuse(ctx, item, c.intact, name); reused {
			return err
		}
	}
	if item = item.Complete(ctx); item.Held {
		c.run.SetStatus(item.App.ID(), task.Held)
		c.fleet.Hold(item)
		return nil
	}
	if c.toFolder {
		return c.fleet.Add(ctx, item, name, c.settings.layout.Branch)
	}
	return c.fleet.Add(ctx, item, name, name)
}
