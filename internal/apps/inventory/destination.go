package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
)

// Argo CD knows the cluster that it runs in without a Secret.
const (
	LocalName   = "in-cluster"
	LocalServer = "https://kubernetes.default.svc"
)

// Registered lists the clusters as Argo CD has them: the Secrets, and each ManagedCluster that no Secret shares a name with.
func (i Inventory) Registered() Inventory {
	secrets := map[string]bool{}
	for _, cluster := range i {
		secrets[cluster.Name] = secrets[cluster.Name] || !cluster.Managed
	}
	return slices.DeleteFunc(slices.Clone(i), func(c Cluster) bool { return c.Managed && secrets[c.Name] })
}

// HasLocal reports whether an entry stands for the cluster that Argo CD runs in.
func (i Inventory) HasLocal() bool {
	return slices.ContainsFunc(i, func(c Cluster) bool { return c.Server == LocalServer })
}

// Find gives the cluster that a destination means. An empty Inventory takes a destination at its word,
// and so leaves Name empty for a server other than the local one.
func (i Inventory) Find(d application.Destination, version argoversion.Version) (Cluster, error) {
	switch {
	case d.Name != "" && d.Server != "":
		return Cluster{}, errors.New("the destination has both a name and a server")
	case d.Name == "" && d.Server == "":
		return Cluster{}, errors.New("the destination has neither a name nor a server")
	case strings.HasSuffix(d.Server, "/") && !version.AtLeast(3, 3):
		return Cluster{}, fmt.Errorf("the destination's server ends in a slash, so Argo CD %s finds no cluster for it", version)
	}
	server := strings.TrimRight(d.Server, "/")
	var found Inventory
	for _, c := range i {
		if d.Name != "" && c.Name == d.Name || d.Server != "" && strings.TrimRight(c.Server, "/") == server {
			found = append(found, c)
		}
	}
	found = found.Registered()
	switch {
	case d.Name != "" && slices.ContainsFunc(found, func(c Cluster) bool { return c.Server != found[0].Server }):
		return Cluster{}, fmt.Errorf("the inventory has several clusters named %q", d.Name)
	case len(found) > 0:
		return found[0], nil
	case server == LocalServer || d.Name == LocalName && !i.HasLocal():
		return Cluster{Name: LocalName, Server: LocalServer}, nil
	case len(i) == 0:
		return Cluster{Name: d.Name, Server: d.Server}, nil
	}
	return Cluster{}, fmt.Errorf("the destination %q is not in the inventory", d.Name+d.Server)
}
