package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/appproject"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// Manifests wait in memory until their cluster's checks are done, so that nothing a check refuses, such as a Secret, is
// stored even as an unreferenced blob. Beyond this many bytes they are stored without waiting.
const maxWaitingBytes = 64 << 20

// collector turns the task's inputs into a Fleet.
type collector struct {
	run      task.Run
	settings *settings
	builder  *branch.Builder
	// reusable has the files of Applications that were not rendered again.
	reusable branch.Reusable
	// noChecks is true for `diff` and `render --out`, which ignore the verdicts of checks, so a Result from any other input counts as manifests.
	// oneBranch puts all clusters on the main branch.
	noChecks, oneBranch bool
	// observe, if set, is called with each Result.
	observe func(task.Result)
	secrets *changedSecrets
	// projects is nil if no Argo CD will sync the result.
	projects *projectGate

	waiting     map[string][]task.Result
	waitingSize int
	// seen has what came through the manifests setting, for the clusters that haven't ended.
	seen map[string]map[string]fingerprint
	// pins maps revisions, as written, to commits.
	pins map[string]string
}

type fingerprint struct {
	app     *application.Application
	objects [sha256.Size]byte
}

// equals allows for the copy of its Application that each render for argocd-vault-plugin makes.
func (f fingerprint) equals(other fingerprint) bool {
	return f.objects == other.objects && (f.app == other.app || f.app.ArgoCD.Plugin != nil && reflect.DeepEqual(f.app, other.app))
}

func newCollector(run task.Run, s *settings, builder *branch.Builder, reusable branch.Reusable) *collector {
	return &collector{
		run: run, settings: s, builder: builder, reusable: reusable,
		waiting: map[string][]task.Result{}, seen: map[string]map[string]fingerprint{}, pins: map[string]string{},
	}
}

func (c *collector) collect(ctx context.Context) (*branch.Fleet, error) {
	err := c.run.ReceiveUnloaded(ctx, func(event task.Event) error {
		if event.End != nil {
			c.builder.EndCluster(event.End.Name, event.End.Unreadable)
			delete(c.seen, event.End.Name)
			return c.store(ctx, event.End.Name)
		}
		c.projects.add(ctx, event, c.noChecks)
		if c.builder.AddDefinitions(event.Result.Definitions); c.noChecks && event.Input == requireSetting {
			return nil
		}
		if c.observe != nil {
			c.observe(*event.Result)
		}
		c.receive(ctx, *event.Result, c.noChecks || event.Input == manifestsSetting)
		if c.waitingSize <= maxWaitingBytes {
			return nil
		}
		return c.store(ctx, slices.Collect(maps.Keys(c.waiting))...)
	})
	if err != nil {
		return nil, err
	}
	fleet, err := c.builder.Finish(ctx, c.run.Listings(), func(cluster *application.Cluster) string {
		if name, err := c.settings.branchOf(cluster); err == nil {
			return name
		}
		// cluster_branch is invalid for this cluster, so the child can't be published, and it doesn't matter where its parent points.
		return c.settings.layout.Branch
	})
	if err == nil && c.projects != nil {
		err = c.projects.finish(ctx, &fleet.Layout)
	}
	return fleet, err
}

func rendered(r task.Result) branch.Rendered {
	app, trees, projectsFor := r.App, r.Trees(), ""
	if r.HasProjects() {
		projectsFor = appproject.InstanceOfObjects(app)
	}
	return branch.Rendered{
		App: app, Trees: trees, InputDigest: r.InputDigest, ValuesDigest: r.ValuesDigest, ProjectsFor: projectsFor,
		Count: r.Count(), Objects: r.Objects, Omitted: r.Omitted, Random: r.RandomFields, APIs: r.APIs,
		Files: func() branch.SourceFiles { return sourceFiles(app, trees) },
	}
}

func (c *collector) receive(ctx context.Context, result task.Result, isManifests bool) {
	for _, tree := range result.Trees() {
		if tree.Pin != "" {
			c.pins[tree.Pin] = tree.Commit
		}
	}
	if isManifests {
		c.secrets.add(ctx, result)
	}
	if result.Held {
		// Its objects show whether something moves to it.
		c.builder.Hold(rendered(result.Loaded(ctx)))
	}
	if result.Held || !isManifests {
		return
	}
	digest, cluster := sha256.New(), result.App.Cluster.Name
	if fmt.Fprintln(digest, result.InputDigest); result.InputDigest == "" {
		for _, object := range result.Objects {
			fmt.Fprintln(digest, object.Digest)
		}
	}
	current := fingerprint{result.App, [sha256.Size]byte(digest.Sum(nil))}
	if first, again := c.seen[cluster][result.App.Name]; again {
		if !first.equals(current) {
			c.hold(result, finding.Errorf("publish-repeated", "two tasks return different Applications or manifests for the same folder of the branch").At(result.App.File, 0).
				Fix("Rename one, or list only one of the tasks in manifests."))
		}
		return
	}
	if c.seen[cluster] == nil {
		c.seen[cluster] = map[string]fingerprint{}
	}
	c.seen[cluster][result.App.Name] = current
	c.waiting[cluster] = append(c.waiting[cluster], result)
	c.waitingSize += manifest.Size(result.Objects)
}

func (c *collector) hold(result task.Result, cause error) {
	c.run.Report(result.App.ID(), finding.From(cause, ruleFailed))
	c.run.SetStatus(result.App.ID(), task.Held)
	c.builder.Hold(rendered(result))
}

func (c *collector) store(ctx context.Context, clusters ...string) error {
	for _, cluster := range clusters {
		for _, result := range c.waiting[cluster] {
			c.waitingSize -= manifest.Size(result.Objects)
			name, err := c.settings.branchOf(result.App.Cluster)
			if err == nil && result.App.Parent == "" {
				_, err = c.settings.namespace(result.App.Cluster.Instance)
			}
			if err = cmp.Or(err, branch.CheckNames(result.App)); err != nil {
				c.hold(result, err)
				continue
			}
			if err := c.add(ctx, result, name); err != nil {
				return err
			}
		}
		delete(c.waiting, cluster)
	}
	return nil
}

func (c *collector) add(ctx context.Context, result task.Result, name string) error {
	if !result.IsLoaded() || !result.IsComplete() {
		if reused, err := c.builder.Reuse(ctx, rendered(result), c.reusable, name); reused {
			return err
		}
	}
	if result = result.Complete(ctx); result.Held {
		c.run.SetStatus(result.App.ID(), task.Held)
		c.builder.Hold(rendered(result))
		return nil
	}
	// This comes before anything is stored, so that no Secret is even an unreferenced blob.
	sealed, err := result.Seal()
	if err != nil {
		c.hold(result, err)
		return nil
	}
	r := rendered(result)
	if r.Objects, r.Random, r.Sealed = sealed.Objects, sealed.Random, sealed.Sealed; c.oneBranch {
		return c.builder.Add(ctx, r, name, c.settings.layout.Branch)
	}
	return c.builder.Add(ctx, r, name, name)
}
