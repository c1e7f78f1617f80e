package argocd

import (
	"cmp"
	"errors"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

// clusterKey identifies a cluster within an Argo CD instance.
type clusterKey struct{ instance, cluster string }

// unknownCluster is a placeholder for a destination that matches no cluster. It appears in the Application's manifest,
// but nothing is published under it.
const unknownCluster = "unknown"

// knownClusters is an inventory. If it is incomplete, the errors that say why have been reported.
type knownClusters struct {
	inventory.Inventory
	isIncomplete bool
}

func (d *discovery) inventoryOf(instance string) (knownClusters, error) {
	location, err := d.inventory.Get(task.InstanceValue(instance), d.defaultInventory)
	if err != nil {
		return knownClusters{}, err
	}
	return d.inventories.Get(location, func() (knownClusters, error) {
		found, err := inventory.ReadFor(d.source, d.deps.Dir, location)
		incomplete, isIncomplete := errors.AsType[*inventory.IncompleteError](err)
		if !isIncomplete {
			return knownClusters{Inventory: found}, err
		}
		d.run.Report(application.ID{}, finding.Finalize(incomplete.Problems)...)
		d.run.List(ownership.Owner{}, ownership.Listing{BlocksRemovals: true, MayHideApplications: true})
		return knownClusters{found, true}, nil
	})
}

// resolveCluster sets an Application's cluster from its destination.
func (d *discovery) resolveCluster(found *foundApp) error {
	found.app.Cluster = &application.Cluster{Name: unknownCluster, Instance: found.instance}
	known, err := d.inventoryOf(found.instance)
	if err != nil {
		return err
	}
	destination := found.app.Destination
	target, err := known.Find(destination, d.deps.ArgoCD)
	if known.isIncomplete && (err != nil || len(known.Inventory) == 0 && destination.Cluster() != inventory.LocalName) {
		return finding.Errorf(argoapp.RuleInvalid, "the destination is not among the entries of the inventory that can be read").Fix("Correct the inventory.")
	}
	if err != nil {
		return finding.Errorf(argoapp.RuleInvalid, "%v", err).Fix("Set the destination to either the name or the server of a cluster that Argo CD knows, and list that cluster in the inventory.")
	}
	if destination.Server != "" && len(known.Inventory) > 0 && strings.TrimRight(destination.Server, "/") != strings.TrimRight(target.Server, "/") {
		found.findings = append(found.findings, finding.Warningf("argocd-spelling", "the destination spells the server of %s differently, and Argo CD compares servers as text", target.Name).
			At(found.file, found.line).Fix("Write the server as %s, or Argo CD won't find the cluster.", redact.URLs(target.Server)))
	}
	found.app.Target = target.Target()
	var name string
	name, found.isLocal = d.folders.choose(found.app, found.instance, target)
	cluster, err := d.clusters.Get(clusterKey{found.instance, name}, func() (*application.Cluster, error) {
		return d.newCluster(name, found.scope, known.Labels()[target.Name])
	})
	if cluster != nil {
		found.app.Cluster, found.hasCluster = cluster, true
	}
	return err
}

func (d *discovery) newCluster(name string, in scope, labels map[string]string) (*application.Cluster, error) {
	c := &application.Cluster{Name: name, Instance: in.instance, ArgoNamespace: in.argoNamespace, Labels: labels, Revision: "HEAD", Commit: d.source.Tree.Commit}
	b := &hcl.Bindings{Objects: func() map[string]cty.Value {
		return map[string]cty.Value{"cluster": clusterValue(name, in.instance, labels)}
	}}
	err := d.clusterInfo.Describe(c, d.server.Eval(b))
	if _, parseErr := catalog.ParseMinor(c.KubeVersion); parseErr != nil {
		err = d.invalidSetting("kube_version", "%q is not a version such as 1.34.0.", c.KubeVersion)
	}
	return c, cmp.Or(b.Err, err)
}
