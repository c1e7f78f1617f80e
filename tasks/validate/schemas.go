package validate

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// library finds the schema of each custom kind.
type library struct {
	// folders parses the files of the crds setting when an object first needs them.
	folders   func() ([]definition, error)
	pulled    *pulled.Files
	locations *locations
	// partial is whether --app may have left out the Application that renders a definition.
	partial bool
	// kinds holds what each CustomResourceDefinition defines, by its digest.
	kinds memo.Map[string, schema.GroupKind]
}

// definition is a CustomResourceDefinition, and the Application that rendered it if one did.
type definition struct {
	*manifest.Document
	owner application.ID
}

func (t *validate) openLibrary(tree *source.Tree) (*library, error) {
	folders, err := t.listFolders(tree)
	if err != nil {
		return nil, err
	}
	l := &library{
		folders:   sync.OnceValues(func() ([]definition, error) { return t.readFolders(tree, folders) }),
		pulled:    pulled.In(tree),
		partial:   len(t.deps.Filter.Names) > 0,
		locations: &locations{list: t.locations, tree: tree, cache: t.deps.Downloads},
	}
	l.kinds.Budget = 100_000
	return l, nil
}

// definitionsOf puts the last first, since of two repeated objects Argo CD applies the last.
func definitionsOf(item task.Result) (definitions []definition) {
	for _, object := range slices.Backward(item.Objects) {
		if custom.IsDefinition(object.APIVersion, object.Kind) {
			definitions = append(definitions, definition{object.Document, item.App.ID()})
		}
	}
	return definitions
}

func kindOf(object manifest.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
}

// needsOthers reports whether an Item has an object of a custom kind that it doesn't define itself.
func (l *library) needsOthers(item task.Result, own []definition) bool {
	return slices.ContainsFunc(item.Objects, func(object manifest.Object) bool {
		kind := kindOf(object).GroupKind()
		return !catalog.IsBuiltinGroup(kind.Group) && l.defining(kind, own) == nil
	})
}

// defining returns the first of the definitions that defines kind, or nil.
func (l *library) defining(kind schema.GroupKind, definitions []definition) *manifest.Document {
	for _, d := range definitions {
		// Its name gives the group away, which spares decoding most of them.
		if _, group, _ := strings.Cut(d.Name, "."); group != kind.Group {
			continue
		}
		defined, err := l.kinds.Get(d.Digest, func() (schema.GroupKind, error) {
			parsed, err := custom.ParseDefinition(d.JSON)
			if err != nil {
				return schema.GroupKind{}, err
			}
			return parsed.Kind, nil
		})
		if err == nil && defined == kind {
			return d.Document
		}
	}
	return nil
}

// gather describes an Item to a worker, and adds all that that needs to files.
func (l *library) gather(ctx context.Context, item task.Result, rendered []definition, files worker.Files, attempt int) (u unit, err error) {
	if u.Minor, err = catalog.ParseMinor(item.App.Cluster.KubeVersion); err != nil {
		return u, err
	}
	known, err := l.pulledFor(item.App)
	if err != nil {
		return u, err
	}
	if known != nil {
		u.Pulled, u.PulledMinor, files[known.ID] = known.ID, known.Catalog.Minor(), known.Data
	}
	s := search{l, item.App.Cluster.KubeVersion, u.Minor, rendered, known, files, attempt}
	for _, object := range item.Objects {
		kind := kindOf(object)
		found, err := s.schemaOf(ctx, kind)
		if err != nil {
			return u, err
		}
		doubtful := l.partial && !catalog.IsBuiltinGroup(kind.Group) && found.Origin != fromRender
		u.Subjects = append(u.Subjects, subject{addDocument(files, object.Document), found, doubtful})
	}
	return u, nil
}

// pulledFor prefers the destination's file: what builds a cluster, or governs it, goes to its hub.
func (l *library) pulledFor(app *application.Application) (*pulled.File, error) {
	if name := destinationOf(app).cluster; name != app.Cluster.Name && !strings.Contains(name, "/") {
		if known, err := l.pulled.Of(name); known != nil || err != nil {
			return known, err
		}
	}
	return l.pulled.Of(app.Cluster.Name)
}

func addDocument(files worker.Files, document *manifest.Document) string {
	id := document.Digest + ".json"
	files[id] = document.JSON
	return id
}

// search looks for the schemas of one Application.
type search struct {
	*library
	kubeVersion string
	minor       int
	rendered    []definition
	known       *pulled.File
	files       worker.Files
	attempt     int
}

// schemaOf tries the render, the folders, the pulled catalog and the locations, in that order.
func (s search) schemaOf(ctx context.Context, kind schema.GroupVersionKind) (schemaFile, error) {
	if catalog.IsBuiltinGroup(kind.Group) {
		// A cluster set to another version than it was pulled at, to try an upgrade, keeps only its custom kinds.
		if s.known != nil && s.known.Catalog.Minor() == s.minor {
			return schemaFile{ID: s.known.Catalog.Fingerprint(kind), Origin: fromPulled}, nil
		}
		return schemaFile{Origin: fromBuiltin}, nil
	}
	if crd := s.defining(kind.GroupKind(), s.rendered); crd != nil {
		return schemaFile{ID: addDocument(s.files, crd), Origin: fromRender}, nil
	}
	inFolders, err := s.folders()
	if err != nil {
		return schemaFile{}, err
	}
	if crd := s.defining(kind.GroupKind(), inFolders); crd != nil {
		return schemaFile{ID: addDocument(s.files, crd), Origin: fromFolder}, nil
	}
	if s.known != nil {
		if served, _ := s.known.Catalog.Kind(kind); served.Schema != "" {
			return schemaFile{ID: s.known.Catalog.Fingerprint(kind), Origin: fromPulled}, nil
		}
	}
	file, err := s.locations.find(ctx, kind, s.kubeVersion, s.attempt)
	if file == nil || err != nil {
		return schemaFile{}, err
	}
	s.files[file.ID] = file.Data
	return schemaFile{ID: file.ID, Origin: fromLocation, Name: file.Path}, nil
}
