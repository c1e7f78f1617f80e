package branch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
)

// BootstrapSettings are the settings in the Argo CD Applications that Sluice itself adds.
type BootstrapSettings struct {
	RepoURL string `json:"repo_url"`
	// Namespace is the one that Argo CD runs in.
	Namespace string `json:"namespace"`
	// Project is the project of the bootstrap and root Applications.
	Project string `json:"project"`
}

const (
	generatePaths      = "argocd.argoproj.io/manifest-generate-paths"
	automatedSync      = `"automated":{"allowEmpty":true,"prune":true,"selfHeal":true}`
	applyOutOfSyncOnly = "ApplyOutOfSyncOnly=true"

	// An Application lists all that it owns in its status, which etcd limits to 1.5 MB.
	// This limit also leaves each file 10 kB of the 10 MB that Argo CD reads from one folder.
	maxGroupFiles = 1000
)

type argoApplication struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations"`
		Finalizers  []string          `json:"finalizers,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Project           string                  `json:"project"`
		Source            argoSource              `json:"source"`
		Destination       application.Destination `json:"destination"`
		SyncPolicy        json.RawMessage         `json:"syncPolicy,omitempty"`
		IgnoreDifferences json.RawMessage         `json:"ignoreDifferences,omitempty"`
	} `json:"spec"`
}

type argoSource struct {
	RepoURL        string          `json:"repoURL"`
	TargetRevision string          `json:"targetRevision"`
	Path           string          `json:"path"`
	Directory      json.RawMessage `json:"directory,omitempty"`
}

// Argo CD asks git which files changed, and git reports only the new name of a renamed file. So an
// Application whose files may move to another's folder must watch that folder too, or it never prunes.
const (
	watchOwnFolder    = "."
	watchManifests    = "/clusters"
	watchApplications = "/argocd"
)

func (s BootstrapSettings) application(name, branch, folder string) *argoApplication {
	a := &argoApplication{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}
	a.Metadata.Name, a.Metadata.Namespace, a.Metadata.Annotations = name, s.Namespace, map[string]string{generatePaths: watchApplications}
	a.Spec.Source = argoSource{RepoURL: s.RepoURL, TargetRevision: branch, Path: folder}
	return a
}

// parent returns an Application that syncs a folder of Applications.
func (s BootstrapSettings) parent(name, branch, folder string) *argoApplication {
	a := s.application(name, branch, folder)
	a.Spec.Project, a.Spec.Destination = s.Project, application.Destination{Server: application.LocalServer, Namespace: s.Namespace}
	a.Spec.SyncPolicy = json.RawMessage(`{` + automatedSync + `}`)
	return a
}

// keepHookFinalizers makes a parent leave alone the finalizers that Argo CD adds to a child with delete hooks. Applying the child
// takes them off, and without them its hooks don't run. RespectIgnoreDifferences would keep the child's whole live list, so
// that taking the resources finalizer out of git would have no effect.
func (a *argoApplication) keepHookFinalizers() {
	a.Spec.IgnoreDifferences = json.RawMessage(`[{"group":"argoproj.io","kind":"Application",` +
		`"jqPathExpressions":[".metadata.finalizers[]? | select(test(\"^(pre|post)-delete-finalizer\"))"]}]`)
	a.Spec.SyncPolicy = json.RawMessage(`{` + automatedSync + `,"syncOptions":["` + applyOutOfSyncOnly + `"]}`)
}

// bootstrapFile syncs the root files of one hub, or of all if hub is empty. It has no finalizer, so deleting it deletes nothing else.
func (s BootstrapSettings) bootstrapFile(branch, hub, comment string) ([]byte, error) {
	a := s.parent(parentName(branch), branch, path.Join(rootFolder, hub))
	a.Spec.Source.Directory = json.RawMessage(`{"recurse":true}`)
	return encodeApplications(comment, a)
}

// rootFile syncs a cluster's Argo CD Application files. Its finalizer deletes those Applications when the cluster is removed.
func (s BootstrapSettings) rootFile(branch, cluster string, groups []int, hasDeleteHooks bool) ([]byte, error) {
	var parents []*argoApplication
	for _, group := range groups {
		name := parentName(branch) + "." + portable(cluster, notInLabels, 32)
		if group > 1 {
			name += fmt.Sprintf(".%d", group)
		}
		a := s.parent(name, branch, groupFolder(cluster, group))
		a.Metadata.Finalizers = []string{application.ResourcesFinalizer}
		// Without this, Argo CD would run Kustomize if an Application were named kustomization.
		a.Spec.Source.Directory = json.RawMessage(`{"include":"*.yaml"}`)
		if hasDeleteHooks {
			a.keepHookFinalizers()
		}
		parents = append(parents, a)
	}
	return encodeApplications("", parents...)
}

// parentName leaves room for a cluster and a group within 63 characters, since Argo CD may track by label.
func parentName(branch string) string { return "sluice." + portable(branch, notInLabels, 20) }

func encodeApplications(comment string, applications ...*argoApplication) ([]byte, error) {
	out := bytes.NewBufferString(header + comment)
	for _, a := range applications {
		fields, err := fieldsOf(a)
		if err != nil {
			return nil, err
		}
		document, err := manifest.New(fields)
		if err != nil {
			return nil, err
		}
		out.WriteString(documentMarker)
		out.Write(document.YAML)
	}
	return out.Bytes(), nil
}

// fieldsOf converts a value to maps through JSON, and keeps its numbers exact.
func fieldsOf(value any) (fields map[string]any, err error) {
	asJSON, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	err = plainjson.Decode(asJSON, &fields)
	return fields, err
}

// Hydrator is the content of a hydrator.metadata file, in the format of Argo CD's source hydrator.
type Hydrator struct {
	RepoURL string `json:"repoURL,omitempty"`
	DrySHA  string `json:"drySha,omitempty"`
	Author  string `json:"author,omitempty"`
	Date    string `json:"date,omitempty"`
	Subject string `json:"subject,omitempty"`
	Body    string `json:"body,omitempty"`
}

func (h Hydrator) encode() ([]byte, error) { return plainjson.Indented(h) }

// PlaceholderURL is used when the repository's URL isn't known.
const PlaceholderURL = "https://example.invalid/set-repo_url.git"

// NoRepoURL is the warning that goes with PlaceholderURL.
func NoRepoURL() finding.Finding {
	return finding.Warningf("publish-repo-url", "the Argo CD Applications have a placeholder for the repository's URL").
		Fix("Add a remote named origin, or set the variable repo_url.")
}

// ArgoApplication returns the Argo CD Application that syncs app's folder of the branch.
func (l Layout) ArgoApplication(app *application.Application) (*manifest.Document, error) {
	return l.argoApplicationFor(app, l.Branch, "", false)
}

// ChildApplication returns the Argo CD Application for a child in f.Listings, as it goes in its parent's manifests.
// suffix is that of its folder.
func (f *Fleet) ChildApplication(app *application.Application, suffix string) (*manifest.Document, error) {
	managesItself := slices.ContainsFunc(f.ByParent[app.ID()], func(owner ownership.Owner) bool {
		return slices.ContainsFunc(f.Listings[owner].Applications, func(child *application.Application) bool { return child.ID() == app.ID() })
	})
	if rendered := f.Find(app.ID()); rendered != nil && rendered.ForPlugin {
		// The child was listed before it was rendered, and so before its plugin was known.
		app = new(*app)
		app.ArgoCD.Plugin = rendered.Spec.ArgoCD.Plugin
	}
	return f.Layout.argoApplicationFor(app, f.childBranches[app.Cluster], suffix, managesItself)
}

// ProjectOf returns the project that an Application is published in. The parent that Sluice adds for a set is in that of its own Applications.
func (l Layout) ProjectOf(app *application.Application) string {
	if argoapp.IsSetParent(app.Name) {
		return l.Project
	}
	return cmp.Or(app.ArgoCD.Project, "default")
}

// argoApplicationFor returns app as the user wrote it, with its folder of the branch as its source.
func (l Layout) argoApplicationFor(app *application.Application, branch, suffix string, managesItself bool) (*manifest.Document, error) {
	var written any = app.ArgoCD.Manifest
	if app.ArgoCD.Manifest == nil {
		a := l.application(app.Name, "", "")
		a.Metadata.Namespace, a.Metadata.Annotations = "", app.ArgoCD.Annotations
		a.Metadata.Labels, a.Metadata.Finalizers = app.ArgoCD.Labels, app.ArgoCD.Finalizers
		a.Spec.Project, a.Spec.Destination = l.ProjectOf(app), app.Destination
		a.Spec.SyncPolicy, a.Spec.IgnoreDifferences = app.ArgoCD.SyncPolicy, app.ArgoCD.IgnoreDifferences
		written = a
	}
	fields, err := fieldsOf(written)
	if err != nil {
		return nil, fmt.Errorf("writing the Argo CD Application %s: %w", app.Name, err)
	}
	if app.Parent == "" || managesItself {
		// Its parent is Sluice's own, which has selfHeal.
		argoapp.Normalize(fields)
	}
	namespace, _, _ := unstructured.NestedString(fields, "metadata", "namespace")
	ensureMap(fields, "metadata")["namespace"] = cmp.Or(namespace, app.ArgoCD.Namespace, l.NamespaceOf(app.Cluster))
	watched := watchOwnFolder
	if l.FilePerObject {
		watched = watchManifests
	}
	ensureMap(fields, "metadata", "annotations")[generatePaths] = watched
	spec := ensureMap(fields, "spec")
	spec["source"] = map[string]any{
		"repoURL": cmp.Or(app.ArgoCD.RepoURL, l.RepoURL), "targetRevision": cmp.Or(app.ArgoCD.Revision, branch), "path": manifestsFolder(app.ID(), suffix),
	}
	if app.ArgoCD.Plugin != nil {
		if ensureMap(spec, "source")["plugin"], err = fieldsOf(app.ArgoCD.Plugin); err != nil {
			return nil, err
		}
	} else {
		// Argo CD offers a source with no type to every discovery plugin, and takes an empty block for none.
		ensureMap(spec, "source", "directory")["include"] = "*"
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

// WithoutSourceType returns an Argo CD Application without the directory block of its source.
func WithoutSourceType(app *manifest.Document) (*manifest.Document, error) {
	fields, err := app.Fields()
	if err != nil {
		return nil, err
	}
	unstructured.RemoveNestedField(fields, "spec", "source", "directory")
	return manifest.New(fields)
}

// WithArgoApplication returns a rendered Application with another Argo CD Application, whose file it adds to pending.
func (a *Application) WithArgoApplication(app *manifest.Document, pending *PendingBlobs) *Application {
	if app == a.ArgoApplication {
		return a
	}
	changed := new(*a)
	changed.ArgoApplication, changed.argoBlob = app, pending.Add("", argoFileContent(app))
	return changed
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
