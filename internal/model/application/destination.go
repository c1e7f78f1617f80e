package application

import (
	"net/url"
	"strings"
)

// These identify the cluster that Argo CD runs in, which needs no cluster Secret.
const (
	LocalName   = "in-cluster"
	LocalServer = "https://kubernetes.default.svc"
)

// Cluster returns one spelling for all destinations that are the same cluster, as far as that can be told without an
// inventory: the normalized server URL, or else the name. The cluster that Argo CD runs in is LocalName.
func (d Destination) Cluster() string {
	if d.Server == "" {
		return d.Name
	}
	if server := NormalizeServer(d.Server); server != LocalServer {
		return server
	}
	return LocalName
}

// NormalizeServer returns a server's URL with a lower-case host, and without credentials, a default port, or a trailing dot or slash.
// The other DNS names of LocalServer become that one. The path keeps its case, since proxies such as Rancher tell clusters apart by it.
func NormalizeServer(server string) string {
	server = strings.TrimRight(server, "/")
	address, err := url.Parse(server)
	if err != nil || address.Host == "" {
		return server
	}
	defaultPort := map[string]string{"https": ":443", "http": ":80"}[address.Scheme]
	host, port := strings.ToLower(address.Host), ""
	if address.Port() != "" {
		port = ":" + address.Port()
	}
	host = strings.TrimSuffix(strings.TrimSuffix(host, port), ".")
	if host == "kubernetes.default" || host == "kubernetes.default.svc.cluster.local" {
		host = "kubernetes.default.svc"
	}
	address.User, address.Host = nil, host+strings.TrimSuffix(port, defaultPort)
	return address.String()
}
