package branch

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/render/seal"
)

// Rendered is the result of rendering one Application.
type Rendered struct {
	App *application.Application
	// Trees are the revisions that it was rendered from.
	Trees                                  []*source.Tree
	InputDigest, ValuesDigest, ProjectsFor string
	// Count is the number of objects. It is set even if Objects are not loaded.
	Count            int
	Objects, Omitted []manifest.Object
	Random           []volatile.Field
	APIs             application.APIUse
	// Sealed is set if Objects have been sealed.
	Sealed *seal.Sealed
	// Files reads its source. It is called only if the Application failed before it had objects.
	Files func() SourceFiles
}

// Builder makes the Fleet of one run. It stores each Application's files at once, so that they don't pile up in memory.
type Builder struct {
	fleet  *Fleet
	store  Store
	buffer bytes.Buffer
}

// NewBuilder returns a Builder with no clusters.
func NewBuilder(layout Layout, store Store) *Builder {
	return &Builder{store: store, fleet: &Fleet{
		Layout: layout, Clusters: map[string]*Cluster{}, Hubs: map[string]string{}, hubNamespaces: map[string]string{}, otherNamespaces: map[string]string{},
	}}
}

// AddDefinitions makes the definitions that a check knows available to the plan.
func (b *Builder) AddDefinitions(definitions update.Definitions) {
	if definitions != nil && !slices.Contains(b.fleet.Definitions, definitions) {
		b.fleet.Definitions = append(b.fleet.Definitions, definitions)
	}
}

// EndCluster records that a cluster exists, even if it has no Applications.
func (b *Builder) EndCluster(name string, unreadable bool) {
	b.fleet.ensureCluster(name).unreadable = unreadable
}

// Hold makes an Application keep what it last published, even if Add is called for it before or after.
func (b *Builder) Hold(r Rendered) {
	c := b.recordPins(r)
	if c.Applications[r.App.Name] = nil; c.Held[r.App.Name].Objects == nil {
		c.Held[r.App.Name] = HeldApplication{r.App, keysOf(r.Objects), r.Files}
	}
}

func (b *Builder) recordPins(r Rendered) *Cluster {
	c := b.fleet.ensureCluster(r.App.Cluster.Name)
	for _, tree := range r.Trees {
		if tree.Ref != "" {
			c.pins[tree.Ref] = tree.Commit
		}
	}
	return c
}

// Add stores an Application's files on branch. target is the targetRevision of its Argo CD Application.
// The two differ only for `render --out`, which puts all branches in one folder.
func (b *Builder) Add(ctx context.Context, r Rendered, target, branch string) error {
	app, err := b.register(ctx, r, target, branch)
	if app == nil {
		return err
	}
	for i := 0; (app.Random != nil || r.Sealed != nil) && i < len(r.Objects); i++ {
		app.Templates = append(app.Templates, r.Objects[i].File)
	}
	app.Omitted, app.Sealed = keysOf(r.Omitted), r.Sealed
	app.State.DeleteHooks = slices.ContainsFunc(r.Objects, manifest.Object.IsDeleteHook)
	app.Manifests, err = b.fleet.Layout.EncodeManifests(r.App.ID(), app, r.Objects, &b.buffer, func(content []byte) (string, error) {
		return b.store.PutWithHint(ctx, app.CompressionHint, content)
	})
	return err
}

// Reuse is Add for an Application whose objects are not loaded. It returns false, and adds nothing, unless the branch
// has files from the same inputs in the layout that is wanted.
func (b *Builder) Reuse(ctx context.Context, r Rendered, from Reusable, branch string) (bool, error) {
	id := r.App.ID()
	old := from[id]
	if old == nil || old.InputDigest != r.InputDigest || r.Count > 0 && b.fleet.Layout.FilePerObject == (old.names[0] == manifestName) {
		return false, nil
	}
	app, err := b.register(ctx, r, branch, branch)
	if app != nil {
		app.State.Random, app.State.Sealed, app.State.DeleteHooks = old.Random, old.Sealed, old.DeleteHooks
		for i, name := range old.names {
			app.Manifests = append(app.Manifests, File{FilePath: fileIn(app.folder(id), name), Blob: old.blobs[i]})
		}
	}
	return true, err
}

// register adds an Application without its manifests. It returns nil for one that is held.
func (b *Builder) register(ctx context.Context, r Rendered, target, branch string) (*Application, error) {
	f, c, spec := b.fleet, b.recordPins(r), r.App
	if f.IsHeld(spec.ID()) {
		return nil, nil
	}
	document, err := f.Layout.argoApplicationFor(spec, target, "", false)
	if err != nil {
		return nil, err
	}
	f.noteNamespace(spec, document.Namespace)
	content := argoFileContent(document)
	app := &Application{
		Spec: spec, ArgoApplication: document, State: ApplicationState{InputDigest: r.InputDigest, ValuesDigest: r.ValuesDigest, ProjectsFor: r.ProjectsFor, Lifecycle: spec.Lifecycle, Random: volatile.Fingerprints(r.Random), APIs: r.APIs.Shown},
		Empty: r.Count == 0, ForPlugin: spec.ArgoCD.Plugin != nil, Random: r.Random, APIs: r.APIs, CompressionHint: cmp.Or(spec.Element, spec.Name),
		Branch: branch, commit: spec.Cluster.Commit, argoSize: len(content),
	}
	if app.argoBlob, err = b.store.PutWithHint(ctx, "", content); err != nil {
		return nil, err
	}
	if c.Applications[spec.Name] = app; spec.Parent != "" {
		app.State.Owner = ownership.Owner{Cluster: spec.Cluster.Name, Name: spec.Parent}
	} else {
		f.Hubs[spec.Cluster.Name] = cmp.Or(spec.Cluster.Instance, f.Hubs[spec.Cluster.Name])
	}
	return app, nil
}

// Finish records who lists which Application, and returns the Fleet. Call it after the last Application is added.
func (b *Builder) Finish(ctx context.Context, listings ownership.Graph, branchOf func(*application.Cluster) string) (*Fleet, error) {
	f := b.fleet
	f.Listings, f.Owners, f.ByParent, f.childBranches = listings, listings.Owners(), listings.ByParent(), map[*application.Cluster]string{}
	for id, owner := range f.Owners {
		if app := f.Find(id); app != nil {
			app.State.Owner = owner
		}
	}
	for _, parent := range slices.SortedFunc(maps.Keys(f.ByParent), application.ID.Compare) {
		for _, owner := range f.ByParent[parent] {
			for _, child := range listings[owner].Applications {
				if f.childBranches[child.Cluster] == "" {
					f.childBranches[child.Cluster] = branchOf(child.Cluster)
				}
				if app := f.Find(parent); app != nil && child.ID() == parent {
					// An Application that renders itself ends up in Argo CD as it renders itself, so its file must match.
					document, err := f.ChildApplication(child, "")
					if err != nil {
						return nil, err
					}
					app.ArgoApplication = document
					if app.argoBlob, err = b.store.PutWithHint(ctx, "", argoFileContent(document)); err != nil {
						return nil, err
					}
				}
			}
		}
	}
	return f, nil
}
