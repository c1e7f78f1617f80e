package branch

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/render/seal"
)

// Fleet is a set of Applications with their files: either those on the branch, or those that one run rendered.
// It holds blob ids and no content, and is never changed once it is made.
type Fleet struct {
	Clusters map[string]*Cluster
	// Hubs maps each cluster to its Argo CD instance, if that is known.
	Hubs   map[string]string
	Owners ownership.Owners
	// restored are the files of a published Fleet that Sluice had deleted, and that a person brought back.
	restored Files
	// kept has the kept folders of a published Fleet. They are no part of any Application.
	kept map[FilePath]*Application

	// The fields below are set only for a rendered Fleet.

	Layout   Layout
	Listings ownership.Graph
	// Definitions are those that the checks know.
	Definitions []update.Definitions
	// ByParent is Listings.ByParent().
	ByParent map[application.ID][]ownership.Owner
	// childBranches has the branch for the cluster of each listed child, rendered or not.
	childBranches map[*application.Cluster]string
	// hubNamespaces has the namespace of each hub with an Application that has no parent. otherNamespaces has the hubs with an
	// Application which implies another.
	hubNamespaces, otherNamespaces map[string]string
}

// Cluster is the part of a Fleet that goes to one cluster.
type Cluster struct {
	// Applications has nil for an Application that is held.
	Applications map[string]*Application
	// Held describes the Applications that are held.
	Held map[string]HeldApplication
	// unreadable is true if the run couldn't list the cluster's Applications.
	unreadable bool
	// pins maps each branch or tag that the run rendered from to its commit.
	pins map[string]string
}

// HeldApplication is what is known of an Application that failed.
type HeldApplication struct {
	Spec *application.Application
	// Objects are those that it would have. They are nil if it failed before it had any.
	Objects []ObjectKey
	// Files reads its source. It may be nil.
	Files func() SourceFiles
}

// SourceFiles are an Application's manifests or templates, as far as they can be read.
type SourceFiles struct {
	Contents [][]byte
	// Complete is true if it can have no object that Contents don't spell out.
	Complete bool
}

// Application is one Application's files.
type Application struct {
	// Manifests are the files that hold its objects.
	Manifests []File
	// Suffix follows the name of the folder that they are in. Most folders have none.
	Suffix string

	// The fields below are set only for a published Application.

	// paths has all its files in order, including its Argo CD Application file and hydrator.metadata.
	paths []FilePath
	// group numbers the folder of its Argo CD Application file. It is 0 if it has no such file.
	group int

	// The fields below are set only for a rendered Application.

	// Spec is what was rendered.
	Spec *application.Application
	// ArgoApplication is the Argo CD Application that syncs its folder.
	ArgoApplication *manifest.Document
	// State is what the branch's state will record about it.
	State ApplicationState
	// Empty is true if it renders no objects.
	Empty bool
	// ForPlugin is true if argocd-vault-plugin reads its folder.
	ForPlugin bool
	// Omitted are the rendered objects that a waiver keeps off the branch.
	Omitted []ObjectKey
	// Random are its waived random fields. If there are any, or Sealed is set, Templates has the template of each object.
	Random    []volatile.Field
	Templates []string
	// APIs are what its charts were told about CRDs.
	APIs application.APIUse
	// Sealed is set if its Secrets have just been sealed.
	Sealed *seal.Sealed
	// CompressionHint is the same for Applications that probably have similar manifests. See Store.PutWithHint.
	CompressionHint string
	// Branch is the branch that its manifests go to. commit is the source commit that it was rendered from.
	Branch, commit string
	// argoBlob is its Argo CD Application file, which is written only if it has no parent.
	argoBlob string
	argoSize int
}

// File is one file of manifests.
type File struct {
	FilePath
	Blob string
	// objects is nil unless the file was just encoded. It saves reading the blob back.
	objects []ObjectSummary
}

// HasArgoFile reports whether a published Application has a file in the argocd folder. A child has none.
func (a *Application) HasArgoFile() bool { return a.group > 0 }

// IsEmpty reports whether a published Application has no objects.
func (a *Application) IsEmpty(blobs Blobs) bool {
	isOnly := func(content string) bool {
		return len(a.Manifests) == 1 && a.Manifests[0].Blob == blobs.ID([]byte(content))
	}
	return len(a.Manifests) == 0 || isOnly(header+noObjects) || isOnly(pluginHeader+noObjects)
}

// Find returns nil for an Application that is held or absent.
func (f *Fleet) Find(id application.ID) *Application { return f.In(id.Cluster)[id.Name] }

// IsHeld reports whether the run saw the Application and held it.
func (f *Fleet) IsHeld(id application.ID) bool {
	app, seen := f.In(id.Cluster)[id.Name]
	return seen && app == nil
}

// WithHeld returns a copy of a rendered Fleet in which more Applications are held.
func (f *Fleet) WithHeld(ids []application.ID, blobs Reader) (*Fleet, error) {
	held := *f
	held.Clusters = map[string]*Cluster{}
	for name, c := range f.Clusters {
		held.Clusters[name] = &Cluster{maps.Clone(c.Applications), maps.Clone(c.Held), c.unreadable, c.pins}
	}
	for _, id := range ids {
		app := f.Find(id)
		if app == nil {
			continue
		}
		keys := []ObjectKey{}
		for _, file := range app.Manifests {
			content, err := blobs.Get(file.Blob)
			if err != nil {
				return nil, err
			}
			for _, object := range file.Objects(func() [][]byte { return SplitObjects(content) }) {
				keys = append(keys, object.Key.Value())
			}
		}
		c := held.Clusters[id.Cluster]
		c.Applications[id.Name], c.Held[id.Name] = nil, HeldApplication{Spec: app.Spec, Objects: keys}
	}
	return &held, nil
}

// In returns a cluster's Applications by name, or nil if the Fleet lacks the cluster.
func (f *Fleet) In(cluster string) map[string]*Application {
	if c := f.Clusters[cluster]; c != nil {
		return c.Applications
	}
	return nil
}

// All yields every Application, in no order. It yields nil for one that is held.
func (f *Fleet) All(yield func(application.ID, *Application) bool) {
	for cluster, c := range f.Clusters {
		for name, app := range c.Applications {
			if !yield(application.ID{Cluster: cluster, Name: name}, app) {
				return
			}
		}
	}
}

// Branches lists the branches that a rendered Fleet has files for, the main one first.
func (f *Fleet) Branches() []string {
	others := map[string]bool{}
	for _, app := range f.All {
		if app != nil && app.Branch != f.Layout.Branch {
			others[app.Branch] = true
		}
	}
	return append([]string{f.Layout.Branch}, slices.Sorted(maps.Keys(others))...)
}

// Failed reports whether an Application is held, or some could not be listed.
func (f *Fleet) Failed() bool {
	for _, c := range f.Clusters {
		if c.unreadable || slices.Contains(slices.Collect(maps.Values(c.Applications)), nil) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(f.Listings)), func(l ownership.Listing) bool { return l.MayHideApplications })
}

func (f *Fleet) ensureCluster(name string) *Cluster {
	if f.Clusters[name] == nil {
		f.Clusters[name] = &Cluster{Applications: map[string]*Application{}, Held: map[string]HeldApplication{}, pins: map[string]string{}}
	}
	return f.Clusters[name]
}

// Fleet groups Sluice's files by Application. It reads blobs only if the state lacks the owner of a child.
func (s *Snapshot) Fleet(blobs Reader) (f *Fleet, err error) {
	restored, err := s.restoredFiles(blobs)
	if err != nil {
		return nil, err
	}
	files := s.Written
	if len(restored) > 0 {
		files = maps.Clone(files)
		maps.Copy(files, restored)
	}
	f = groupFiles(files, s.Present)
	f.restored = restored
	var fromFiles ownership.Owners
	for id, app := range f.All {
		record, _ := s.State.Application(id)
		if f.Owners[id] = record.Owner; app.HasArgoFile() || record.Owner.HasParent() {
			continue
		}
		if fromFiles == nil {
			if fromFiles, err = readOwners(blobs, s.presentOf(s.withoutKept(files))); err != nil {
				return nil, err
			}
		}
		f.Owners[id] = fromFiles[id]
	}
	return f, nil
}

func groupFiles(written, present Files) *Fleet {
	f := &Fleet{Clusters: map[string]*Cluster{}, Hubs: map[string]string{}, Owners: ownership.Owners{}, kept: map[FilePath]*Application{}}
	kept := keptFolders(written, present)
	// reverted has the manifests in the kept folders that a person has put back in use.
	reverted := map[*Application][]File{}
	for _, at := range written.Paths() {
		l := locate(at.Path)
		if !l.belongsToApplication() {
			if l.id.Cluster != "" {
				f.Hubs[l.id.Cluster] = l.hub
			}
			continue
		}
		folder, app := folderOf(at), f.Find(l.id)
		isKept, hasMarker := kept[folder]
		if isKept {
			app = cmp.Or(f.kept[folder], &Application{})
			f.kept[folder] = app
		} else if app == nil {
			app = &Application{}
			f.ensureCluster(l.id.Cluster).Applications[l.id.Name] = app
		}
		app.paths, app.group = append(app.paths, at), max(app.group, l.group)
		switch file, name := (File{FilePath: at, Blob: written[at]}), path.Base(at.Path); {
		case l.role != manifestFile || name == metadataName || name == keptName:
		case hasMarker && !isKept:
			reverted[app] = append(reverted[app], file)
		default:
			app.Manifests, app.Suffix = append(app.Manifests, file), l.suffix
		}
	}
	for app, files := range reverted {
		if app.Manifests == nil {
			app.Manifests, app.Suffix = files, locate(files[0].Path).suffix
		}
	}
	return f
}
