package application

import "testing"

func TestDestinationCluster(t *testing.T) {
	for destination, want := range map[Destination]string{
		{Name: "in-cluster"}:                            "in-cluster",
		{Server: "https://kubernetes.default.svc"}:      "in-cluster",
		{Server: "https://Kubernetes.default.svc:443/"}: "in-cluster",
		{Name: "Prod", Namespace: "web"}:                "Prod",
		{Server: "HTTPS://Prod.Example.com:443//"}:      "https://prod.example.com",
		{Server: "https://me:secret@prod.example.com"}:  "https://prod.example.com",
		{Server: "https://prod.example.com:6443"}:       "https://prod.example.com:6443",
		{Server: "http://prod.example.com:443"}:         "http://prod.example.com:443",
		{Server: "https://[FD00::443]"}:                 "https://[fd00::443]",
		{Server: "https://rancher:443/clusters/c-A/"}:   "https://rancher/clusters/c-A",
		{Server: "10.0.0.1:6443"}:                       "10.0.0.1:6443",
		{}:                                              "",
	} {
		if got := destination.Cluster(); got != want {
			t.Errorf("%+v is %q, want %q", destination, got, want)
		}
	}
}
