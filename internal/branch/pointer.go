package branch

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// pointer is app as Argo CD had it, but for where its manifests come from.
func (l Layout) pointer(app *application.Application, branch string, managesItself bool) (*manifest.Document, error) {
	fields, err := l.pointerFields(app, branch)
	if err != nil {
		return nil, fmt.Errorf("writing the Argo CD Application %s: %w", app.Name, err)
	}
	if managesItself {
		// Two Applications then apply this one. Each would see the other's mark on it, and sync for ever.
		spec := child(fields, "spec")
		ignored, _ := spec["ignoreDifferences"].([]any)
		spec["ignoreDifferences"] = append(ignored, map[string]any{
			"group": "argoproj.io", "kind": "Application", "name": app.Name,
			"jsonPointers": []any{"/metadata/annotations/argocd.argoproj.io~1tracking-id", "/metadata/labels/app.kubernetes.io~1instance"},
		})
	}
	return manifest.New(fields)
}

func (l Layout) pointerFields(app *application.Application, branch string) (map[string]any, error) {
	var written any = app.ArgoCD.Manifest
	if app.ArgoCD.Manifest == nil {
		a := l.application(app.Name, "", "")
		a.Metadata.Namespace, a.Metadata.Annotations = "", app.ArgoCD.Annotations
		a.Metadata.Labels, a.Metadata.Finalizers = app.ArgoCD.Labels, app.ArgoCD.Finalizers
		a.Spec.Project, a.Spec.Destination = cmp.Or(app.ArgoCD.Project, "default"), app.Destination
		a.Spec.SyncPolicy, a.Spec.IgnoreDifferences = app.ArgoCD.SyncPolicy, app.ArgoCD.IgnoreDifferences
		written = a
	}
	fields, err := fieldsOf(written)
	if err != nil {
		return nil, err
	}
	namespace, _, _ := unstructured.NestedString(fields, "metadata", "namespace")
	child(fields, "metadata")["namespace"] = cmp.Or(namespace, app.ArgoCD.Namespace, l.Namespace)
	watched := watchOwnFolder
	if l.FilePerObject {
		watched = watchManifests
	}
	child(fields, "metadata", "annotations")[generatePaths] = watched
	child(fields, "spec")["source"] = map[string]any{
		"repoURL": cmp.Or(app.ArgoCD.RepoURL, l.RepoURL), "targetRevision": cmp.Or(app.ArgoCD.Revision, branch), "path": manifestsFolder(app.ID()),
	}
	return fields, nil
}

// child returns the map at a path, which it makes if need be.
func child(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		next, isMap := fields[key].(map[string]any)
		if !isMap {
			next = map[string]any{}
			fields[key] = next
		}
		fields = next
	}
	return fields
}

func pointerContent(pointer *manifest.Document) []byte {
	return slices.Concat([]byte(header+"---\n"), pointer.YAML)
}
