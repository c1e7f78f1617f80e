// Package validate is the task that judges manifests offline, as each cluster's API server would.
package validate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// Deps is what a validate task needs from the command that runs it.
type Deps struct {
	Filter application.Filter
	Cache  *reuse.Cache
	// Downloads keeps the schemas that were fetched from URLs.
	Downloads cache.Folder
}

// Kind returns the row for the table of task kinds.
func Kind(deps Deps) task.Kind {
	op := worker.NewOp("validate", newJudge().judge).Pure()
	return task.Kind{Name: "validate", Output: task.CheckedManifests, Ops: []worker.Handler{op}, Decode: func(s task.Settings) task.Task {
		s.Input("manifests", task.Manifests)
		t := &validate{
			deps:           deps,
			op:             op,
			crds:           s.Paths("crds", defaultCRDs),
			crdsAreDefault: !s.Has("crds"),
			locations:      parseLocations(s, hcl.Get[[]string](s.Settings, "schema_locations", nil)),
			missing:        s.OneOf("missing_schemas", "warning", "error", "ignore"),
		}
		t.file, t.line = s.Position("crds")
		return t
	}}
}

const defaultCRDs = "schemas/crds"

// validate is a decoded block.
type validate struct {
	deps Deps
	op   *worker.Op[unit, []verdict]

	crds           []string
	crdsAreDefault bool
	locations      []location
	missing        string
	// file and line are where crds is set.
	file string
	line int
}

func (t *validate) Run(ctx context.Context, run task.Run) error {
	sources := run.Sources()
	if len(sources) == 0 {
		return errors.New("there is no fetch task above this one to read schemas from")
	}
	schemas, err := t.openLibrary(sources[0].Tree)
	if err != nil {
		return err
	}
	c := &checker{settings: t, library: schemas, owners: newOwners(), clusters: map[string]*cluster{}, names: map[string]bool{}}
	c.CachedCheck = task.NewCachedCheck(run, t.deps.Cache, t.fingerprint(sources[0].Tree), c.replay)
	if err := task.Each(ctx, c, task.Handlers{Result: c.admit, EndCluster: c.endCluster}); err != nil {
		return err
	}
	c.owners.report(run)
	if t.deps.Filter.IsZero() {
		run.Report(application.ID{}, schemas.pulled.Strays(slices.Sorted(maps.Keys(c.names)))...)
	}
	run.Summarize("%s", c.summary())
	return nil
}

// checker is one run. It keeps back each Item that may need the
// CustomResourceDefinitions of another, until their cluster ends.
type checker struct {
	*task.CachedCheck
	settings *validate
	library  *library
	owners   *owners
	scales   scales

	mu       sync.Mutex
	clusters map[string]*cluster
	// names has every cluster and destination of the run.
	names map[string]bool

	checked, unchecked, held atomic.Int64
}

// cluster is what has arrived of a cluster that hasn't ended.
type cluster struct {
	definitions []definition
	waiting     []task.Result
	// incomplete is whether an Application failed before it had objects.
	incomplete bool
}

// admit checks an Item at once, if it holds all that it takes to judge it.
func (c *checker) admit(ctx context.Context, item task.Result) error {
	own := definitionsOf(item)
	waits := c.library.needsOthers(item, own)

	c.mu.Lock()
	name := item.App.Cluster.Name
	if c.clusters[name] == nil {
		c.clusters[name] = &cluster{}
	}
	c.names[destinationOf(item.App).cluster] = true
	open := c.clusters[name]
	open.definitions = append(open.definitions, own...)
	open.incomplete = open.incomplete || item.Held && len(item.Objects) == 0
	if waits {
		open.waiting = append(open.waiting, item)
	}
	c.mu.Unlock()

	if waits {
		return nil
	}
	if err := c.check(ctx, &item, own, false); err != nil {
		return err
	}
	return c.Emit(ctx, item)
}

func (c *checker) endCluster(ctx context.Context, end task.ClusterEnd) error {
	c.mu.Lock()
	ended := c.clusters[end.Name]
	delete(c.clusters, end.Name)
	c.names[end.Name] = true
	c.mu.Unlock()

	if ended != nil {
		if err := c.release(ctx, ended); err != nil {
			return err
		}
	}
	return c.EndCluster(ctx, end)
}

func (c *checker) release(ctx context.Context, ended *cluster) error {
	// Where two Applications define one kind, the choice must not depend on which rendered first.
	slices.SortStableFunc(ended.definitions, func(a, b definition) int { return a.owner.Compare(b.owner) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * c.Jobs())
	for _, item := range ended.waiting {
		group.Go(func() error {
			if err := c.check(ctx, &item, append(definitionsOf(item), ended.definitions...), ended.incomplete); err != nil {
				return err
			}
			return c.Emit(ctx, item)
		})
	}
	return group.Wait()
}

func (c *checker) summary() string {
	summary := words.Count(int(c.checked.Load()), "object") + " checked"
	if n := c.unchecked.Load(); n > 0 {
		summary += fmt.Sprintf(", %d without a schema", n)
	}
	if n := c.held.Load(); n > 0 {
		summary += fmt.Sprintf(", %d held", n)
	}
	return summary
}
