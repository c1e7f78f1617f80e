package branch

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
)

// PlaceholderURL is used when the repository's URL isn't known.
const PlaceholderURL = "https://example.invalid/set-repo_url.git"

// NoRepoURL is the warning that goes with PlaceholderURL.
func NoRepoURL() finding.Finding {
	return finding.Warningf("publish-repo-url", "the Argo CD Applications have a placeholder for the repository's URL").
		Fix("Add a remote named origin, or set the variable repo_url.")
}

// ArgoApplication returns the Argo CD Application that syncs app's folder of the branch.
func (l Layout) ArgoApplication(app *application.Application) (*manifest.Document, error) {
	return l.argoApplicationFor(app, l.Branch, false)
}

// ChildApplication returns the Argo CD Application for a child in f.Listings, as it goes in its parent's manifests.
func (f *Fleet) ChildApplication(app *application.Application) (*manifest.Document, error) {
	managesItself := slices.ContainsFunc(f.ByParent[app.ID()], func(owner ownership.Owner) bool {
		return slices.ContainsFunc(f.Listings[owner].Applications, func(child *application.Application) bool { return child.ID() == app.ID() })
	})
	return f.Layout.argoApplicationFor(app, f.childBranches[app.Cluster], managesItself)
}

// argoApplicationFor returns app as the user wrote it, with its folder of the branch as its source.
func (l Layout) argoApplicationFor(app *application.Application, branch string, managesItself bool) (*manifest.Document, error) {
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
		return nil, fmt.Errorf("writing the Argo CD Application %s: %w", app.Name, err)
	}
	namespace, _, _ := unstructured.NestedString(fields, "metadata", "namespace")
	ensureMap(fields, "metadata")["namespace"] = cmp.Or(namespace, app.ArgoCD.Namespace, l.Namespace)
	watched := watchOwnFolder
	if l.FilePerObject {
		watched = watchManifests
	}
	ensureMap(fields, "metadata", "annotations")[generatePaths] = watched
	spec := ensureMap(fields, "spec")
	spec["source"] = map[string]any{
		"repoURL": cmp.Or(app.ArgoCD.RepoURL, l.RepoURL), "targetRevision": cmp.Or(app.ArgoCD.Revision, branch), "path": manifestsFolder(app.ID()),
	}
	if managesItself {
		// Two Applications apply this one. Without this, they would overwrite each other's tracking annotation for ever.
		ignored, _ := spec["ignoreDifferences"].([]any)
		spec["ignoreDifferences"] = append(ignored, map[string]any{
			"group": "argoproj.io", "kind": "Application", "name": app.Name,
			"jsonPointers": []any{"/metadata/annotations/argocd.argoproj.io~1tracking-id", "/metadata/labels/app.kubernetes.io~1instance"},
		})
	}
	return manifest.New(fields)
}

// ensureMap returns the map at a path, and creates it if it is missing.
func ensureMap(fields map[string]any, path ...string) map[string]any {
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

func argoFileContent(app *manifest.Document) []byte {
	return slices.Concat([]byte(header+documentMarker), app.YAML)
}
