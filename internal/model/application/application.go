// Package application is Sluice's model of an Argo CD Application: what to render, and for which cluster. Later tasks use the same model
// whether an Application came from an Argo CD manifest, a fleet or an HCL block.
package application

import (
	"cmp"
	"encoding/json"
)

// ID identifies an Application, and determines its folder on the rendered branch.
type ID struct {
	Cluster, Name string
}

// Compare orders by cluster, then name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Name, other.Name))
}

// Cluster describes a destination cluster. All Applications on that cluster share one Cluster.
type Cluster struct {
	Name   string
	Labels map[string]string
	// Instance is the name of the Argo CD instance that manages the cluster, or empty if unknown.
	Instance string
	// ArgoNamespace is the namespace that the instance runs in, or empty if unknown.
	ArgoNamespace string
	// File is the cluster's fleet file, if it has one. Layers are the valueFiles entries of that file, as written.
	File   string
	Layers []string

	KubeVersion string
	// APIVersions are those that the cluster is known to serve. AbsentAPIs match those that it doesn't, unless an Application installs them.
	APIVersions []string
	AbsentAPIs  Globs
	// APIsAreLive is true if Argo CD itself has supplied APIVersions, so that nothing may be added.
	APIsAreLive bool

	// Revision is the branch, tag or commit that the cluster is pinned to, as written. Commit is what it resolved to.
	Revision, Commit string
}

// Application is one Argo CD Application, before it is rendered.
type Application struct {
	Name    string
	Cluster *Cluster
	// Element is the name that identifies the same Application across clusters, such as "cert-manager".
	Element string
	// Lifecycle is true if the Application provisions its cluster, so that removing the Application destroys the cluster.
	Lifecycle bool
	// File is the file that declares the Application. Line is the line of its block, if it is declared in HCL.
	File        string
	Line        int
	Description string
	// Parent is the name of the Application that renders this Application's manifest, as in an app of apps. If Parent is empty, the
	// manifest is published in the branch's argocd folder.
	Parent string
	// ParentPlugin is set if argocd-vault-plugin fills the placeholders in this Application's manifest, as one of its parent's objects.
	ParentPlugin *Plugin

	// Sources are rendered separately and concatenated in order. Overlays are then merged over the result.
	Sources     []Source
	Overlays    []Overlay
	Destination Destination
	// Target is the cluster that the argocd task has found for Destination.
	Target Target
	ArgoCD ArgoCD
}

// ID returns the Application's ID.
func (a *Application) ID() ID { return ID{a.Cluster.Name, a.Name} }

// Chart returns the name and Helm settings of the first source that has any. Otherwise it returns Origin and empty settings.
func (a *Application) Chart() (string, *Helm) {
	for _, source := range a.Sources {
		if source.Helm != nil {
			return source.Name(), source.Helm
		}
	}
	return a.Origin(), &Helm{}
}

// Origin returns the first chart or path that the Application renders, or else the file that declares it.
func (a *Application) Origin() string {
	for _, source := range a.Sources {
		if source.Path != "" || source.Chart != "" {
			return source.Name()
		}
	}
	return a.File
}

// Destination is the target cluster, by name or by server URL, and the default namespace for objects.
type Destination struct {
	Name      string `json:"name,omitempty"`
	Server    string `json:"server,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Target is a destination's cluster as Argo CD knows it. Without an inventory, only one of Name and Server may be known.
type Target struct {
	Name, Server string
	// Project is the AppProject that the cluster's Secret gives it to. It is known if IsInInventory is true.
	Project       string
	IsInInventory bool
}

// Destination returns the cluster as a destination with no namespace.
func (t Target) Destination() Destination { return Destination{Name: t.Name, Server: t.Server} }

// ResourcesFinalizer makes Argo CD delete an Application's objects when the Application is deleted.
const ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// IgnoreRule is an entry of an Application's ignoreDifferences, or of an ApplicationSet's ignoreApplicationDifferences.
type IgnoreRule struct {
	Group, Kind, Name, Namespace                           string
	JSONPointers, JQPathExpressions, ManagedFieldsManagers []string
}

// ArgoCD holds the fields that are copied unchanged into the published Application manifest.
type ArgoCD struct {
	// Namespace is the namespace of the Application object itself. It is empty for Argo CD's own namespace.
	Namespace   string
	Project     string
	Labels      map[string]string
	Annotations map[string]string
	Finalizers  []string
	// RepoURL and Revision are set if Argo CD reads the rendered branch from somewhere other than where Sluice pushes it.
	RepoURL, Revision string
	// Plugin is the argocd-vault-plugin that reads the Application's folder of the branch, or nil. The render task sets it, in a copy.
	Plugin *Plugin
	// SyncPolicy and IgnoreDifferences are JSON in Argo CD's format, or empty.
	SyncPolicy        json.RawMessage
	IgnoreDifferences json.RawMessage
	// Manifest is the original Argo CD Application without its sources, if there is one. It overrides the fields above.
	Manifest json.RawMessage
}
