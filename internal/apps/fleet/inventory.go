package fleet

import "slices"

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
