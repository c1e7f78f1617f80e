package validate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/argoschema"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// schemaFinder finds the schema for each kind.
type schemaFinder struct {
	// folders parses the files of the crds setting when an object first needs them.
	folders   func() ([]crd, error)
	pulled    *pulled.Files
	locations *locations
	vendored  *vendored.Store
	onMissing func(kind, kubeVersion string)
	argoCD    argoversion.Version
	// partial is true if --app may have left out the Application that renders a CRD.
	partial bool
	// kinds maps the digest of each CRD to the kind that it defines.
	kinds memo.Map[string, schema.GroupKind]
	// vendoredCopies checks the digest of each copy once.
	vendoredCopies memo.Map[string, *vendored.Schema]
	// pulledCRDs has the definitions that were made from pulled schemas.
	pulledCRDs memo.Map[pulledKind, *manifest.Document]
}

// crd is a CustomResourceDefinition. app is the Application that rendered it, if any.
type crd struct {
	*manifest.Document
	app application.ID
}

func (t *validateTask) newSchemaFinder(tree *source.Tree) (*schemaFinder, error) {
	folders, err := t.listFolders(tree)
	if err != nil {
		return nil, err
	}
	store, err := vendored.Open(tree)
	if err != nil {
		return nil, err
	}
	f := &schemaFinder{
		vendored:  store,
		onMissing: t.deps.OnMissing,
		folders:   sync.OnceValues(func() ([]crd, error) { return t.readFolders(tree, folders) }),
		pulled:    pulled.In(tree),
		argoCD:    t.deps.ArgoCD,
		partial:   len(t.deps.Filter.Names) > 0,
		locations: &locations{list: t.locations, tree: tree, cache: t.deps.Downloads},
	}
	f.kinds.Budget = 100_000
	return f, nil
}

// crdsOf returns an Application's CRDs in reverse order, because Argo CD applies the last of two duplicates.
func crdsOf(result task.Result) (crds []crd) {
	for _, object := range slices.Backward(result.Objects) {
		if custom.IsDefinition(object.APIVersion, object.Kind) {
			crds = append(crds, crd{object.Document, result.App.ID()})
		}
	}
	return crds
}

func kindOf(object manifest.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
}

// needsOtherCRDs reports whether an Application uses a custom kind that its own CRDs don't define.
func (f *schemaFinder) needsOtherCRDs(result task.Result, own []crd) bool {
	return slices.ContainsFunc(result.Objects, func(object manifest.Object) bool {
		kind := kindOf(object).GroupKind()
		return !catalog.IsBuiltinGroup(kind.Group) && f.findCRD(kind, own) == nil
	})
}

// isRefusedChild reports whether the argocd task has found a mistake in a child's fields. That holds the child, and the parent keeps
// the child's published manifest. An error here would hold the parent, and with it all the other children.
func (f *schemaFinder) isRefusedChild(result task.Result, object manifest.Object) bool {
	var fields map[string]any
	return result.Children[object.Label()] && json.Unmarshal(object.JSON, &fields) == nil &&
		slices.ContainsFunc(argoschema.Builtin(f.argoCD).Problems(fields), func(p argoschema.Problem) bool { return !p.MayBeNew })
}

// findCRD returns the first of crds that defines kind, or nil.
func (f *schemaFinder) findCRD(kind schema.GroupKind, crds []crd) *manifest.Document {
	for _, d := range crds {
		// A CRD's name ends with its group, so most CRDs can be skipped without decoding them.
		if _, group, _ := strings.Cut(d.Name, "."); group != kind.Group {
			continue
		}
		defined, err := f.kinds.Get(d.Digest, func() (schema.GroupKind, error) {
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

// newRequest builds the worker's request for an Application, and adds its objects and their schemas to files.
func (f *schemaFinder) newRequest(ctx context.Context, result task.Result, rendered []crd, files worker.Files, attempt int) (request checkRequest, err error) {
	if request.Minor, err = catalog.ParseMinor(result.App.Cluster.KubeVersion); err != nil {
		return request, err
	}
	pulledFile, err := f.pulledFor(result.App)
	if err != nil {
		return request, err
	}
	if pulledFile != nil {
		request.Pulled, request.PulledMinor, files[pulledFile.ID] = pulledFile.ID, pulledFile.Catalog.Minor(), pulledFile.Data
	}
	s := schemaSearch{f, result.App.Cluster.KubeVersion, request.Minor, rendered, pulledFile, files, attempt}
	for _, object := range result.Objects {
		kind := kindOf(object)
		found, err := s.schemaOf(ctx, kind)
		if err != nil {
			return request, err
		}
		mayBeOutdated := f.partial && !catalog.IsBuiltinGroup(kind.Group) && found.Origin != fromRender
		request.Objects = append(request.Objects, objectCheck{addDocument(files, object.Document), found, mayBeOutdated})
	}
	return request, nil
}

// pulledFor prefers the destination's catalog, because an Application that builds or manages a cluster deploys to its hub.
func (f *schemaFinder) pulledFor(app *application.Application) (*pulled.File, error) {
	if name := destinationOf(app).cluster; name != app.Cluster.Name && !strings.Contains(name, "/") {
		if pulledFile, err := f.pulled.Of(name); pulledFile != nil || err != nil {
			return pulledFile, err
		}
	}
	return f.pulled.Of(app.Cluster.Name)
}

func addDocument(files worker.Files, document *manifest.Document) string {
	id := document.Digest + ".json"
	files[id] = document.JSON
	return id
}

// schemaSearch looks for the schemas of one Application.
type schemaSearch struct {
	*schemaFinder
	kubeVersion string
	minor       int
	rendered    []crd
	pulledFile  *pulled.File
	files       worker.Files
	attempt     int
}

// schemaOf tries rendered CRDs, the crds folders, the pulled catalog, Argo CD's built-in kinds, schema_locations and the lock file, in that order.
func (s schemaSearch) schemaOf(ctx context.Context, kind schema.GroupVersionKind) (schemaFile, error) {
	if catalog.IsBuiltinGroup(kind.Group) {
		// If the cluster's version differs from the pulled one, as when trying an upgrade, only custom kinds use the pulled catalog.
		if s.pulledFile != nil && s.pulledFile.Catalog.Minor() == s.minor {
			return schemaFile{ID: s.pulledFile.Catalog.Fingerprint(kind), Origin: fromPulled}, nil
		}
		return schemaFile{Origin: fromBuiltin}, nil
	}
	if document := s.findCRD(kind.GroupKind(), s.rendered); document != nil {
		return schemaFile{ID: addDocument(s.files, document), Origin: fromRender}, nil
	}
	inFolders, err := s.folders()
	if err != nil {
		return schemaFile{}, err
	}
	if document := s.findCRD(kind.GroupKind(), inFolders); document != nil {
		return schemaFile{ID: addDocument(s.files, document), Origin: fromFolder}, nil
	}
	if s.pulledFile != nil {
		if served, _ := s.pulledFile.Catalog.Kind(kind); served.Schema != "" {
			return schemaFile{ID: s.pulledFile.Catalog.Fingerprint(kind), Origin: fromPulled}, nil
		}
	}
	if argoschema.Has(kind) {
		return schemaFile{ID: s.argoCD.String(), Origin: fromArgoCD}, nil
	}
	file, err := s.locations.find(ctx, kind, s.kubeVersion, s.attempt)
	if err != nil {
		return schemaFile{}, err
	}
	if file == nil {
		return s.vendoredSchema(kind)
	}
	s.files[file.ID] = file.Data
	return schemaFile{ID: file.ID, Origin: fromLocation, Name: file.Path}, nil
}

// crdFolder is an entry of the crds setting. It may also be a single file.
type crdFolder struct {
	path  string
	files []string
}

func (t *validateTask) listFolders(tree *source.Tree) ([]crdFolder, error) {
	var folders []crdFolder
	for _, root := range t.crdPaths {
		files, err := tree.Reader().Walk(root, func(name string, isDir bool) bool {
			return !isDir && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
		})
		switch {
		case errors.Is(err, fs.ErrNotExist) && t.crdsAreDefault:
		case errors.Is(err, fs.ErrNotExist):
			return nil, finding.Errorf(pulled.RuleUnreadable, "crds names %s, which is not in the repository", root).At(t.file, t.line).
				Fix("Correct the path, or commit the folder.")
		case err != nil:
			return nil, err
		default:
			folders = append(folders, crdFolder{root, files})
		}
	}
	return folders, nil
}

func (t *validateTask) readFolders(tree *source.Tree, folders []crdFolder) ([]crd, error) {
	var all []crd
	for _, f := range folders {
		before := len(all)
		for _, name := range f.files {
			content, err := tree.Reader().ReadFile(name)
			if err != nil {
				return nil, err
			}
			crds, err := parseCRDs(content)
			if err != nil {
				return nil, err
			}
			all = append(all, crds...)
		}
		if len(all) == before && !t.crdsAreDefault {
			return nil, finding.Errorf(pulled.RuleUnreadable, "%s contains no apiextensions.k8s.io/v1 CustomResourceDefinition", f.path).At(t.file, t.line).
				Fix("Correct the path. JSON schemas belong in schema_locations.")
		}
	}
	return all, nil
}

// parseCRDs skips other objects, so that an operator's whole install file can be used.
func parseCRDs(file source.Content) (crds []crd, err error) {
	text := bytes.ReplaceAll(file.Data, []byte("\r\n"), []byte("\n"))
	texts, err := manifest.Split(text)
	if err != nil {
		return nil, yamlfile.SyntaxError(file.Path, err)
	}
	offset := 0
	for _, document := range texts {
		offset += max(0, bytes.Index(text[offset:], bytes.TrimSuffix(document, []byte("\n"))))
		linesAbove := bytes.Count(text[:offset], []byte("\n"))
		parsed, err := manifest.Parse(document)
		if err != nil {
			f := yamlfile.SyntaxError(file.Path, err)
			return nil, f.At(file.Path, linesAbove+max(f.Line, 1))
		}
		for _, d := range parsed.Documents {
			if !custom.IsDefinition(d.APIVersion, d.Kind) {
				continue
			}
			if _, err := custom.ParseDefinition(d.JSON); err != nil {
				return nil, finding.Errorf(pulled.RuleUnreadable, "%s can't be read: %v", d.Label(), err).At(file.Path, linesAbove+1).
					Fix("Replace it with the definition that the cluster has.")
			}
			crds = append(crds, crd{Document: d})
		}
	}
	return crds, nil
}
