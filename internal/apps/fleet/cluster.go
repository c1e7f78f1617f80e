package fleet

import (
	"regexp"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Cluster combines a cluster's fleet file, its inventory entry and the tree of its pinned revision.
type Cluster struct {
	*File
	Tree *source.Tree
	// Info is the description of the cluster that all its Applications point to.
	Info *application.Cluster
	// Value returns the `cluster` object that HCL expressions read.
	Value func() cty.Value

	settings *Settings
	labels   map[string]string
	// managedName is the name of the cluster's ManagedCluster. hubManagedName is the same for the hub that provisions it.
	managedName, hubManagedName string
}

// HasNoFleet reports whether this is the implicit single cluster of a repository that has no fleet.
func (c *Cluster) HasNoFleet() bool { return c.Path == "" }

// Cluster returns a cluster that is in f.Selected, or the errors that prevent its Applications from being listed.
func (f *Fleet) Cluster(name string) (*Cluster, []finding.Finding) {
	file := f.files[name]
	if len(file.mistakes) > 0 {
		return nil, file.mistakes
	}
	pin := f.pins[file.revision]
	if pin.Err != nil {
		return nil, []finding.Finding{file.at(finding.From(pin.Err, ruleFleetFile), "revision")}
	}
	c := &Cluster{File: file, Tree: pin.Tree, settings: f.settings}
	c.Value = sync.OnceValue(c.value)
	c.labels, c.managedName = f.labels.identify(c.Name, f.hubs)
	_, c.hubManagedName = f.labels.identify(c.Hub, f.hubs)
	if err := c.describe(f.servers); err != nil {
		return nil, []finding.Finding{finding.From(err, RuleMissing)}
	}
	return c, nil
}

var kubeVersionPattern = regexp.MustCompile(`^v?1\.[0-9]{2,}($|[.+-])`)

func (c *Cluster) describe(servers *pulled.Files) error {
	e, s := c.Evaluate("", false), c.settings
	instance := c.Hub
	if c.IsHub {
		instance = c.Name
	}
	info := &application.Cluster{
		Name: c.Name, Labels: c.labels, File: c.Path, Layers: c.valueFiles, Revision: c.revision, Commit: c.Tree.Commit,
		Instance: s.instance.Eval(e.Bindings, instance),
	}
	if err := servers.Describe(info, s.server.Eval(e.Bindings)); err != nil {
		return err
	}
	if !kubeVersionPattern.MatchString(info.KubeVersion) {
		e.Invalid("kube_version", "%q is not a version such as 1.34.0.", info.KubeVersion)
	}
	if info.Instance != "" && len(validation.IsDNS1123Subdomain(info.Instance)) > 0 {
		e.Invalid("instance", "%q is not a name of lower-case letters, digits, dashes and dots.", info.Instance)
	}
	c.Info = info
	return e.Err
}

const (
	labelGlobalHub = "global-hub.open-cluster-management.io/deploy-mode"
	// localCluster is the name of the ManagedCluster by which a hub registers itself.
	localCluster = "local-cluster"
)

// clusterLabels holds the labels of registered clusters, by name.
type clusterLabels map[string]map[string]string

// identify returns a cluster's labels, and the name of its ManagedCluster.
func (all clusterLabels) identify(name string, hubs []string) (labels map[string]string, managedName string) {
	labels, registered := all[name]
	if !slices.Contains(hubs, name) || labels[labelGlobalHub] == "default" {
		return labels, name
	}
	// With several hubs, local-cluster is the hub that all the others are registered with.
	hasUnregisteredHub := slices.ContainsFunc(hubs, func(hub string) bool { _, has := all[hub]; return hub != name && !has })
	if !registered && !hasUnregisteredHub {
		labels = all[localCluster]
	}
	return labels, localCluster
}
