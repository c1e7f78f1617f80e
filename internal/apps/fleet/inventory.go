package fleet

import (
	"slices"

	registered "github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/source"
)

const (
	labelClusterID = registered.LabelClusterID
	labelGlobalHub = "global-hub.open-cluster-management.io/deploy-mode"
	// localCluster is the name of the ManagedCluster by which a hub registers itself.
	localCluster = "local-cluster"
)

// inventory holds the labels of registered clusters, by name.
type inventory map[string]map[string]string

// identify returns a cluster's labels, and the name of its ManagedCluster.
func (i inventory) identify(name string, hubs []string) (labels map[string]string, managedName string) {
	labels, registered := i[name]
	if !slices.Contains(hubs, name) || labels[labelGlobalHub] == "default" {
		return labels, name
	}
	// With several hubs, local-cluster is the hub that all the others are registered with.
	hasUnregisteredHub := slices.ContainsFunc(hubs, func(hub string) bool { _, has := i[hub]; return hub != name && !has })
	if !registered && !hasUnregisteredHub {
		labels = i[localCluster]
	}
	return labels, localCluster
}

func readInventory(reader *source.Reader, dir, location string) (inventory, error) {
	clusters, err := registered.Read(reader, dir, location)
	return clusters.Labels(), err
}
