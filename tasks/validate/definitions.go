package validate

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// withDefinitions passes the task's CustomResourceDefinitions on with each Result, so that the plan can run their oldSelf rules.
type withDefinitions struct {
	task.Run
	schemas *schemaFinder
}

func (r withDefinitions) Emit(ctx context.Context, result task.Result) error {
	result.Definitions = r.schemas
	return r.Run.Emit(ctx, result)
}

// pulledKind is a kind in the pulled file with this id.
type pulledKind struct {
	file string
	kind schema.GroupKind
}

// Definition implements update.Definitions. It ignores a file that can't be read, which the check of the Application has reported.
func (f *schemaFinder) Definition(app *application.Application, kind schema.GroupKind) *manifest.Document {
	inFolders, _ := f.folders()
	if document := f.findCRD(kind, inFolders); document != nil {
		return document
	}
	file, _ := f.pulledFor(app)
	if file == nil {
		return nil
	}
	document, _ := f.pulledCRDs.Get(pulledKind{file.ID, kind}, func() (*manifest.Document, error) { return definitionFrom(file.Catalog, kind) })
	return document
}

// definitionFrom returns as much of a CustomResourceDefinition as a catalog has, or nil if the kind isn't in it.
func definitionFrom(schemas *catalog.Catalog, kind schema.GroupKind) (*manifest.Document, error) {
	var versions []any
	scope := "Cluster"
	for _, served := range schemas.Kinds() {
		gvk := schema.FromAPIVersionAndKind(served.APIVersion, served.Kind)
		if gvk.GroupKind() != kind || !served.Custom || served.Schema == "" {
			continue
		}
		if served.Namespaced {
			scope = "Namespaced"
		}
		var openAPI map[string]any
		if err := json.Unmarshal(schemas.CustomSchema(served), &openAPI); err != nil {
			return nil, err
		}
		versions = append(versions, map[string]any{"name": gvk.Version, "served": true, "schema": map[string]any{"openAPIV3Schema": openAPI}})
	}
	if versions == nil {
		return nil, nil
	}
	return manifest.New(map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"spec": map[string]any{"group": kind.Group, "names": map[string]any{"kind": kind.Kind}, "scope": scope, "versions": versions},
	})
}
