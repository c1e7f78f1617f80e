// Package application defines what every source of Applications yields.
// Nothing downstream knows where one came from.
package application

import (
	"cmp"
	"encoding/json"
)

// ID is an Application's place on the branch.
type ID struct {
	Cluster, Name string
}

// Compare orders by cluster, then name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Name, other.Name))
}

// Cluster is what is known of a cluster. Its Applications share one.
type Cluster struct {
	Name   string
	Labels map[string]string
	// Instance names the Argo CD instance that manages it, and is empty if that isn't known.
	Instance string
	// File is its fleet file, if it has one, and Layers are the values files that this lists, as written there.
	File   string
	Layers []string

	KubeVersion string
	APIVersions []string

	// Revision is the pin as written, and Commit what that resolved to.
	Revision, Commit string
}

// Application is one thing that Argo CD syncs.
type Application struct {
	Name    string
	Cluster *Cluster
	// Element is the name that it shares with its twins on other clusters.
	Element string
	// Lifecycle is whether it builds its cluster, so that removing it destroys that.
	Lifecycle bool
	// File is the file that declares it. Line is that of its block, if it is declared in HCL.
	File        string
	Line        int
	Description string
	// Parent names the Application whose output holds this one's Argo CD Application. Without one, the branch's argocd folder does.
	Parent string

	// Sources are rendered one by one, and joined in order. Overlays then merge over the result.
	Sources     []Source
	Overlays    []Overlay
	Destination Destination
	ArgoCD      ArgoCD
}

// ID returns its place on the branch.
func (a *Application) ID() ID { return ID{a.Cluster.Name, a.Name} }

// Chart returns the first source with Helm settings. If none has any, they are empty.
func (a *Application) Chart() (string, *Helm) {
	for _, source := range a.Sources {
		if source.Helm != nil {
			return source.Name(), source.Helm
		}
	}
	return a.Origin(), &Helm{}
}

// Origin names what it is made from.
func (a *Application) Origin() string {
	for _, source := range a.Sources {
		if source.Path != "" || source.Chart != "" {
			return source.Name()
		}
	}
	return a.File
}

// Destination is a cluster, by name or by server, and the namespace of objects that name none.
type Destination struct {
	Name      string `json:"name,omitempty"`
	Server    string `json:"server,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// ArgoCD is what passes unchanged into the generated Application.
type ArgoCD struct {
	// Namespace is that of the Application itself, and is empty if that is Argo CD's own.
	Namespace   string
	Project     string
	Labels      map[string]string
	Annotations map[string]string
	Finalizers  []string
	// RepoURL and Revision are where Argo CD finds the branch, if that isn't where it is published.
	RepoURL, Revision string
	// SyncPolicy and IgnoreDifferences are JSON in Argo CD's own shape, or empty.
	SyncPolicy        json.RawMessage
	IgnoreDifferences json.RawMessage
	// Manifest is the whole Argo CD Application, less its sources, if it was read from one. It outranks the fields above.
	Manifest json.RawMessage
}
