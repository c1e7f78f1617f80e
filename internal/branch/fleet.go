package branch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

// Layout is the choices that shape the files.
type Layout struct {
	Site
	// Branch holds the argocd folder, and the manifests of clusters that have no branch of their own.
	Branch string
	// FilePerObject splits each manifest.yaml.
	FilePerObject bool
}

// Fleet is what one run rendered. Content goes to a Store as it comes, and only ids stay here.
type Fleet struct {
	layout   Layout
	store    Store
	clusters map[string]*cluster
	lineage
	// home is a namespace that an Application takes for Argo CD's own, and the layout doesn't.
	home string
	// scratch holds one file at a time.
	scratch bytes.Buffer
}

type cluster struct {
	hub        string
	unreadable bool
	pins       map[string]string
	// applications has nil for one that is held.
	applications map[string]*rendered
}

// rendered is one Application, ready to publish.
type rendered struct {
	state     ApplicationState
	branch    string
	namespace string
	// family is shared with its twins on other clusters.
	family string
	// commit is what it was rendered from.
	commit      string
	pointer     string
	pointerSize int
	// files are in the order of their objects.
	files   []file
	isEmpty bool
	// reused is whether files are an earlier run's, so that holdingData has not been worked out.
	reused bool

	holdingData, omitted []identity
	volatile             []volatile.Field
	// templates has each object's File, if any field is volatile.
	templates []string
}

type file struct{ name, id string }

// NewFleet returns a Fleet with no clusters.
func NewFleet(layout Layout, store Store) *Fleet {
	return &Fleet{layout: layout, store: store, clusters: map[string]*cluster{}}
}

func (f *Fleet) cluster(name string) *cluster {
	if f.clusters[name] == nil {
		f.clusters[name] = &cluster{pins: map[string]string{}, applications: map[string]*rendered{}}
	}
	return f.clusters[name]
}

// EndCluster records that a cluster exists, even one with no Applications.
func (f *Fleet) EndCluster(end task.ClusterEnd) { f.cluster(end.Name).unreadable = end.Unreadable }

// Hold makes an Application keep what it has, whether it was added before or is later.
func (f *Fleet) Hold(item task.Result) { f.observe(item).applications[item.App.Name] = nil }

func (f *Fleet) observe(item task.Result) *cluster {
	c := f.cluster(item.App.Cluster.Name)
	for _, tree := range item.Trees() {
		if tree.Ref != "" {
			c.pins[tree.Ref] = tree.Commit
		}
	}
	return c
}

// CheckNames finds a name that can't be a path on the branch.
func CheckNames(app *application.Application) error {
	names := []string{app.Cluster.Name, app.Name}
	if app.Cluster.Instance != "" {
		names = append(names, app.Cluster.Instance)
	}
	for _, name := range names {
		if !validSegment(name) {
			return finding.Errorf("publish-name", "%q can't be the name of a folder", name).At(app.File, 0).
				Fix(`Start it with a letter or digit, keep it to 250 bytes, and leave out / \ : * ? " < > | and ~.`)
		}
	}
	return nil
}

// Add stores an Application's files. Its pointer names branch, and its manifests go to onto.
func (f *Fleet) Add(ctx context.Context, item task.Result, branch, onto string) error {
	r, err := f.begin(ctx, item, branch, onto)
	if r == nil {
		return err
	}
	for _, object := range item.Objects {
		if id := identify(object.Document); id.holdsData() {
			r.holdingData = append(r.holdingData, id.within(r.namespace))
		}
		if r.volatile != nil {
			r.templates = append(r.templates, object.File)
		}
	}
	for _, object := range item.Omitted {
		r.omitted = append(r.omitted, identify(object.Document).within(r.namespace))
	}
	r.files, err = f.put(ctx, r, item.Objects)
	return err
}

// begin adds an Application with all but its files. It returns nil for one that is held.
func (f *Fleet) begin(ctx context.Context, item task.Result, branch, onto string) (*rendered, error) {
	app, c := item.App, f.observe(item)
	if r, seen := c.applications[app.Name]; seen && r == nil {
		return nil, nil
	}
	document, err := f.layout.pointer(app, branch, false)
	if err != nil {
		return nil, err
	}
	if app.ArgoCD.Namespace == "" && document.Namespace != f.layout.Namespace {
		f.home = max(f.home, document.Namespace)
	}
	pointer := pointerContent(document)
	r := &rendered{
		state:  ApplicationState{InputDigest: item.InputDigest, Lifecycle: app.Lifecycle, Random: volatile.Marks(item.RandomFields)},
		branch: onto, namespace: app.Destination.Namespace, commit: app.Cluster.Commit, volatile: item.RandomFields,
		family: cmp.Or(app.Element, app.Name), pointerSize: len(pointer), isEmpty: item.Count() == 0,
	}
	if app.Parent != "" {
		r.state.Owner = ownership.Owner{Cluster: app.Cluster.Name, Name: app.Parent}
	}
	if r.pointer, err = f.store.Put(ctx, pointer); err != nil {
		return nil, err
	}
	if c.applications[app.Name] = r; app.Parent == "" {
		c.hub = cmp.Or(app.Cluster.Instance, c.hub)
	}
	return r, nil
}

func (f *Fleet) put(ctx context.Context, r *rendered, objects []manifest.Object) ([]file, error) {
	if len(objects) == 0 {
		id, err := f.store.Put(ctx, []byte(emptyManifest))
		return []file{{manifestName, id}}, err
	}
	names, perFile := []string{manifestName}, len(objects)
	if f.layout.FilePerObject {
		names, perFile = objectFileNames(objects), 1
	}
	var files []file
	for chunk := range slices.Chunk(objects, perFile) {
		content := &f.scratch
		content.Reset()
		content.WriteString(header)
		if err := manifest.Write(content, chunk); err != nil {
			return nil, err
		}
		id, err := f.store.PutLike(ctx, r.family, content.Bytes())
		if err != nil {
			return nil, err
		}
		files = append(files, file{names[len(files)], id})
	}
	return files, nil
}

// carried returns a step's files with its waived random fields as they stand in the published files.
func (p *planner) carried(ctx context.Context, s *step, published []string) ([]file, error) {
	f, r := p.fleet, s.next
	if r.volatile == nil || len(published) == 0 {
		return r.files, nil
	}
	var ids []string
	for _, file := range r.files {
		ids = append(ids, file.id)
	}
	objects, err := f.parse(ids)
	if err != nil {
		return nil, err
	}
	if len(objects) != len(r.templates) {
		return nil, fmt.Errorf("%d rendered objects read back as %d", len(r.templates), len(objects))
	}
	for i := range objects {
		objects[i].File = r.templates[i]
	}
	before, err := f.parse(published)
	if err != nil {
		return nil, err
	}
	was, _ := p.from.State.application(s.id)
	if len(was.Random) == 0 && was.InputDigest == "" {
		p.note(s.id, finding.Warningf("publish-state", "there is no record of what the waived random fields were made from, so an edit to the same line or to an argument doesn't go out").
			Fix("If you made one in this commit, change the field again."))
	}
	objects, renewed := volatile.Carry(r.volatile, objects, before, was.Random)
	for _, field := range renewed {
		p.note(s.id, finding.Warningf("publish-renewed", "%s has a new random value, because what it is made from has changed", field.Place()).
			At(field.Template, 0).About(field.Label()).Fix("Update whatever else holds the old value, or give the value in a layer."))
	}
	return f.put(ctx, r, objects)
}

func (f *Fleet) parse(ids []string) (objects []manifest.Object, err error) {
	for _, id := range ids {
		content, err := f.store.Get(id)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parseObjects(content)...)
	}
	return objects, nil
}

func parseObjects(content []byte) (objects []manifest.Object) {
	// Only a file that was adopted with a hand edit in it can fail to parse, and that has nothing to carry.
	documents, _ := manifest.ParseStream(content)
	for _, document := range documents {
		objects = append(objects, manifest.Object{Document: document})
	}
	return objects
}

// Branches lists the branches that the run has files for, the main one first.
func (f *Fleet) Branches() []string {
	others := map[string]bool{}
	for _, c := range f.clusters {
		for _, r := range c.applications {
			if r != nil && r.branch != f.layout.Branch {
				others[r.branch] = true
			}
		}
	}
	return append([]string{f.layout.Branch}, slices.Sorted(maps.Keys(others))...)
}

// Failed reports whether an Application is held, or some could not be listed.
func (f *Fleet) Failed() bool {
	if f.suspect {
		return true
	}
	for _, c := range f.clusters {
		if c.unreadable || slices.Contains(slices.Collect(maps.Values(c.applications)), nil) {
			return true
		}
	}
	return false
}

// IDs lists the Applications that the run saw.
func (f *Fleet) IDs() (ids []application.ID) {
	for cluster, c := range f.clusters {
		for name := range c.applications {
			ids = append(ids, application.ID{Cluster: cluster, Name: name})
		}
	}
	return ids
}
