package argocd

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// place is a cluster, as one Argo CD knows it.
type place struct{ instance, cluster string }

// unknownCluster stands in the pointer of an Application whose destination means none. Nothing is published under it.
const unknownCluster = "unknown"

func (d *discovery) inventoryOf(instance string) (inventory.Inventory, error) {
	location, err := d.inventory.Get(instanceValue(instance), d.defaultInventory)
	if err != nil {
		return nil, err
	}
	return d.inventories.Get(location, func() (inventory.Inventory, error) {
		return inventory.Read(d.source.Tree.Reader(), d.deps.Dir, location)
	})
}

// locate gives m its cluster.
func (d *discovery) locate(m *member) error {
	m.app.Cluster = &application.Cluster{Name: unknownCluster, Instance: m.instance}
	known, err := d.inventoryOf(m.instance)
	if err != nil {
		return err
	}
	found, err := known.Find(m.app.Destination, d.deps.ArgoCD)
	if err != nil {
		return finding.Errorf(argoapp.RuleInvalid, "%v", err).Fix("Give the name or the server of one cluster that Argo CD knows, and list that in the inventory.")
	}
	name := folderName(cmp.Or(found.Name, found.Server))
	if m.isLocal = found.Server == inventory.LocalServer; m.isLocal {
		name = cmp.Or(m.instance, name)
	}
	cluster, err := d.clusters.Get(place{m.instance, name}, func() (*application.Cluster, error) {
		return d.describe(name, m.instance, known.Labels()[found.Name])
	})
	if cluster != nil {
		m.app.Cluster, m.isPlaced = cluster, true
	}
	return err
}

var notInFolders = regexp.MustCompile(`[/\\:*?"<>|~\s]+`)

// folderName fits a server's URL, or a name such as an ARN, to the branch.
func folderName(cluster string) string {
	if _, address, isURL := strings.Cut(redact.URLs(cluster), "://"); isURL {
		cluster = address
	}
	return cmp.Or(strings.Trim(notInFolders.ReplaceAllString(cluster, "-"), "-."), unknownCluster)
}

func (d *discovery) describe(name, instance string, labels map[string]string) (*application.Cluster, error) {
	c := &application.Cluster{Name: name, Instance: instance, Labels: labels, Revision: "HEAD", Commit: d.source.Tree.Commit}
	e := &evaluation{objects: func() map[string]cty.Value {
		return map[string]cty.Value{"cluster": clusterValue(name, instance, labels)}
	}}
	var err error
	c.KubeVersion, c.APIVersions, err = d.pulled.Capabilities(name, pulled.Declared{
		KubeVersion: get(e, d.kubeVersion, ""), DefaultKubeVersion: d.defaultKubeVersion,
		APIVersions: get(e, d.apiVersions, nil), Builtin: get(e, d.builtinAPIVersions, true),
	})
	if _, notVersion := catalog.ParseMinor(c.KubeVersion); notVersion != nil {
		err = d.invalid("kube_version", "%q is not a version such as 1.34.0.", c.KubeVersion)
	}
	return c, cmp.Or(e.err, err)
}
