package argocd

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// clusterKey identifies a cluster within an Argo CD instance.
type clusterKey struct{ instance, cluster string }

// unknownCluster is a placeholder for a destination that matches no cluster. It appears in the Application's manifest,
// but nothing is published under it.
const unknownCluster = "unknown"

func (d *discovery) inventoryOf(instance string) (inventory.Inventory, error) {
	location, err := d.inventory.Get(instanceValue(instance), d.defaultInventory)
	if err != nil {
		return nil, err
	}
	return d.inventories.Get(location, func() (inventory.Inventory, error) {
		return inventory.ReadFor(d.source, d.deps.Dir, location)
	})
}

// resolveCluster sets an Application's cluster from its destination.
func (d *discovery) resolveCluster(found *foundApp) error {
	found.app.Cluster = &application.Cluster{Name: unknownCluster, Instance: found.instance}
	known, err := d.inventoryOf(found.instance)
	if err != nil {
		return err
	}
	target, err := known.Find(found.app.Destination, d.deps.ArgoCD)
	if err != nil {
		return finding.Errorf(argoapp.RuleInvalid, "%v", err).Fix("Set the destination to either the name or the server of a cluster that Argo CD knows, and list that cluster in the inventory.")
	}
	name := folderName(cmp.Or(target.Name, target.Server))
	if found.isLocal = target.Server == inventory.LocalServer; found.isLocal {
		name = cmp.Or(found.instance, name)
	}
	cluster, err := d.clusters.Get(clusterKey{found.instance, name}, func() (*application.Cluster, error) {
		return d.newCluster(name, found.instance, known.Labels()[target.Name])
	})
	if cluster != nil {
		found.app.Cluster, found.hasCluster = cluster, true
	}
	return err
}

var invalidInFolderName = regexp.MustCompile(`[/\\:*?"<>|~\s]+`)

// folderName turns a server's URL, or a name such as an ARN, into a valid folder name for the branch.
func folderName(cluster string) string {
	if _, address, isURL := strings.Cut(redact.URLs(cluster), "://"); isURL {
		cluster = address
	}
	return cmp.Or(strings.Trim(invalidInFolderName.ReplaceAllString(cluster, "-"), "-."), unknownCluster)
}

func (d *discovery) newCluster(name, instance string, labels map[string]string) (*application.Cluster, error) {
	c := &application.Cluster{Name: name, Instance: instance, Labels: labels, Revision: "HEAD", Commit: d.source.Tree.Commit}
	b := &hcl.Bindings{Objects: func() map[string]cty.Value {
		return map[string]cty.Value{"cluster": clusterValue(name, instance, labels)}
	}}
	var err error
	c.KubeVersion, c.APIVersions, err = d.clusterInfo.Capabilities(name, pulled.Declared{
		KubeVersion: d.kubeVersion.Eval(b, ""), DefaultKubeVersion: d.defaultKubeVersion,
		APIVersions: d.apiVersions.Eval(b, nil), Builtin: d.builtinAPIVersions.Eval(b, true),
	})
	if _, parseErr := catalog.ParseMinor(c.KubeVersion); parseErr != nil {
		err = d.invalidSetting("kube_version", "%q is not a version such as 1.34.0.", c.KubeVersion)
	}
	return c, cmp.Or(b.Err, err)
}
