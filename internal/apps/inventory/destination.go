package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
)

// These identify the cluster that Argo CD runs in, which needs no cluster Secret.
const (
	LocalName   = application.LocalName
	LocalServer = application.LocalServer
)

// Registered lists the clusters as Argo CD sees them: every Secret, and each ManagedCluster that has no Secret of the same name.
func (i Inventory) Registered() Inventory {
	secrets := map[string]bool{}
	for _, cluster := range i {
		secrets[cluster.Name] = secrets[cluster.Name] || !cluster.Managed
	}
	return slices.DeleteFunc(slices.Clone(i), func(c Cluster) bool { return c.Managed && secrets[c.Name] })
}

// IsLocal reports whether c is the cluster that Argo CD runs in.
func (c Cluster) IsLocal() bool { return application.NormalizeServer(c.Server) == LocalServer }

// Target returns what an AppProject sees of c.
func (c Cluster) Target() application.Target {
	return application.Target{Name: c.Name, Server: strings.TrimRight(c.Server, "/"), Project: c.Project, IsInInventory: c.Object != "" && !c.Managed}
}

// HasLocal reports whether the inventory has an entry for the cluster that Argo CD runs in.
func (i Inventory) HasLocal() bool {
	return slices.ContainsFunc(i, func(c Cluster) bool { return strings.TrimRight(c.Server, "/") == LocalServer })
}

// Find returns the cluster that a destination refers to. An empty Inventory accepts any destination, so the result has no Name if the
// destination is the server URL of a remote cluster. A server that no cluster has as it is written is looked up in its other spellings.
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
	if found == nil && d.Server != "" && server != LocalServer {
		server = application.NormalizeServer(server)
		found = slices.DeleteFunc(slices.Clone(i), func(c Cluster) bool { return application.NormalizeServer(c.Server) != server })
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
