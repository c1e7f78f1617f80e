// Package validate is the task that checks manifests against schemas offline, as each cluster's API server would.
package validate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// Deps is what a validate task needs from the command that runs it.
type Deps struct {
	Filter application.Filter
	Cache  *reuse.Cache
	// ArgoCD is the version whose kinds are built in.
	ArgoCD argoversion.Version
	// Downloads keeps the schemas that were fetched from URLs.
	Downloads cache.Folder
	// OnMissing, if set, replaces the checks. It is called with each "group/version/Kind" that only a vendored schema could cover.
	OnMissing func(kind, kubeVersion string)
}

// Kind returns the entry for the table of task kinds.
func Kind(deps Deps) task.Kind {
	op := worker.NewOp("validate", newObjectChecker().checkAll).Pure()
	return task.Kind{Name: "validate", Output: task.CheckedManifests, Ops: []worker.Handler{op}, Decode: func(s task.Settings) task.Task {
		s.Input("manifests", task.Manifests)
		t := &validateTask{
			deps:           deps,
			op:             op,
			crdPaths:       s.Paths("crds", defaultCRDs),
			crdsAreDefault: !s.Has("crds"),
			locations:      parseLocations(s, hcl.Get[[]string](s.Settings, "schema_locations", nil)),
			missing:        s.OneOf("missing_schemas", "warning", "error", "ignore"),
		}
		t.file, t.line = s.Position("crds")
		return t
	}}
}

const defaultCRDs = custom.Folder

// validateTask is a decoded validate block.
type validateTask struct {
	deps Deps
	op   *worker.Op[checkRequest, []kube.Result]

	crdPaths       []string
	crdsAreDefault bool
	locations      []location
	// missing is the missing_schemas setting.
	missing string
	// file and line are where crds is set.
	file string
	line int
}

func (t *validateTask) Run(ctx context.Context, run task.Run) error {
	sources := run.Sources()
	if len(sources) == 0 {
		return errors.New("this task has no upstream fetch task to read schemas from")
	}
	schemas, err := t.newSchemaFinder(sources[0].Tree)
	if err != nil {
		return err
	}
	c := &checker{settings: t, schemas: schemas, shared: newSharedObjects(), clusters: map[string]*openCluster{}, names: map[string]bool{}}
	c.CachedCheck = task.NewCachedCheck(withDefinitions{run, schemas}, t.deps.Cache, t.cacheKey(sources[0].Tree, schemas.vendored.Schemas()), c.addToTotals)
	if err := task.Each(ctx, c, task.Handlers{Result: c.handle, EndCluster: c.endCluster}); err != nil {
		return err
	}
	c.shared.report(run)
	if t.deps.Filter.IsZero() {
		run.Report(application.ID{}, schemas.pulled.WarnUnused(slices.Sorted(maps.Keys(c.names)))...)
	}
	run.Summarize("%s", c.summary())
	return nil
}

// checker is one run of the task. An Application that may need another Application's CRDs waits until their cluster ends.
type checker struct {
	*task.CachedCheck
	settings *validateTask
	schemas  *schemaFinder
	shared   *sharedObjects
	sizes    sizeChecker

	mu       sync.Mutex
	clusters map[string]*openCluster
	// names has every cluster and destination of the run.
	names map[string]bool

	checked, unchecked, held atomic.Int64
}

// openCluster is the state of a cluster that hasn't ended.
type openCluster struct {
	crds    []crd
	waiting []task.Result
	// incomplete is true if an Application failed before it had objects, so that CRDs may be missing.
	incomplete bool
}

// handle checks an Application at once, unless it uses a custom kind that it doesn't define.
func (c *checker) handle(ctx context.Context, result task.Result) error {
	own := crdsOf(result)
	waits := c.schemas.needsOtherCRDs(result, own)

	c.mu.Lock()
	name := result.App.Cluster.Name
	if c.clusters[name] == nil {
		c.clusters[name] = &openCluster{}
	}
	c.names[destinationOf(result.App).cluster] = true
	open := c.clusters[name]
	open.crds = append(open.crds, own...)
	open.incomplete = open.incomplete || result.Held && len(result.Objects) == 0
	if waits {
		open.waiting = append(open.waiting, result)
	}
	c.mu.Unlock()

	if waits {
		return nil
	}
	if err := c.check(ctx, &result, own, false); err != nil {
		return err
	}
	return c.Emit(ctx, result)
}

func (c *checker) endCluster(ctx context.Context, end task.ClusterEnd) error {
	c.mu.Lock()
	ended := c.clusters[end.Name]
	delete(c.clusters, end.Name)
	c.names[end.Name] = true
	c.mu.Unlock()

	if ended != nil {
		if err := c.checkWaiting(ctx, ended); err != nil {
			return err
		}
	}
	return c.EndCluster(ctx, end)
}

func (c *checker) checkWaiting(ctx context.Context, ended *openCluster) error {
	// If two Applications define the same kind, the choice must not depend on which was rendered first.
	slices.SortStableFunc(ended.crds, func(a, b crd) int { return a.app.Compare(b.app) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * c.Jobs())
	for _, result := range ended.waiting {
		group.Go(func() error {
			if err := c.check(ctx, &result, append(crdsOf(result), ended.crds...), ended.incomplete); err != nil {
				return err
			}
			return c.Emit(ctx, result)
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

// cacheKey identifies the settings and every file that may contain a schema. It assumes that a URL's content never changes.
func (t *validateTask) cacheKey(tree *source.Tree, copies []vendored.Schema) string {
	if t.deps.OnMissing != nil {
		return ""
	}
	roots, texts := append([]string{path.Dir(pulled.Path(""))}, t.crdPaths...), []string{t.missing, t.deps.ArgoCD.String(), strconv.FormatBool(t.crdsAreDefault)}
	for _, l := range t.locations {
		if texts = append(texts, l.text); !isURL(l.text) {
			fixed, _, _ := strings.Cut(l.text, "{{")
			roots = append(roots, path.Dir(fixed))
		}
	}
	for _, schema := range copies {
		roots, texts = append(roots, schema.File), append(texts, schema.Kind, schema.Chart)
	}
	reader := tree.Reader()
	for _, root := range roots {
		// reader.Reads records the error, but not the files that the error hid, so nothing can be cached.
		if _, err := reader.Walk(root, nil); err != nil && reader.Reads[root] != source.Absent {
			return ""
		}
	}
	return reuse.Digest("validate", texts, roots, reader.Reads.Digest())
}

// encodeNote encodes what addToTotals needs to know of an Application, so that a cache hit doesn't load its objects.
func encodeNote(result task.Result, keys []objectKey, unchecked int) string {
	fields := []string{strconv.Itoa(unchecked)}
	for i, key := range keys {
		for _, field := range []string{key.group, key.kind, key.namespace, key.name, result.Objects[i].File} {
			fields = append(fields, strings.ReplaceAll(field, "\t", " "))
		}
	}
	return strings.Join(fields, "\t")
}

// notedObject is what a note says of one object.
type notedObject struct {
	objectKey
	template string
}

func decodeNote(note string) (objects []notedObject, unchecked int) {
	fields := strings.Split(note, "\t")
	unchecked, _ = strconv.Atoi(fields[0])
	objects = make([]notedObject, 0, len(fields)/5)
	for f := fields[1:]; len(f) >= 5; f = f[5:] {
		objects = append(objects, notedObject{objectKey{f[0], f[1], f[2], f[3]}, f[4]})
	}
	return objects, unchecked
}

// addToTotals adds an Application to the summary and to sharedObjects, whether it was checked now or in an earlier run.
func (c *checker) addToTotals(result task.Result, note string) {
	c.mu.Lock()
	c.names[destinationOf(result.App).cluster] = true
	c.mu.Unlock()

	objects, unchecked := decodeNote(note)
	c.unchecked.Add(int64(unchecked))
	c.checked.Add(int64(len(objects) - unchecked))
	c.shared.add(result, note, objects)
}
