package argocd

import (
	"testing"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
)

func TestAnApplicationKeepsItsFolder(t *testing.T) {
	f := newFolders(func() []application.ID {
		return []application.ID{{Cluster: "Prod-443", Name: "db"}, {Cluster: "prod", Name: "web"}, {Cluster: "kubernetes.default.svc-443", Name: "old"},
			{Cluster: "kubernetes.default", Name: "short"}, {Cluster: "dot.-6443", Name: "db"}}
	}, nil)
	for _, test := range []struct{ name, server, want string }{
		{"db", "https://Prod:443", "Prod-443"},
		{"db", "https://prod/", "Prod-443"},
		{"web", "https://Prod:443", "prod"},
		{"new", "https://Prod:443", "Prod-443"},
		{"new", "https://PROD", "prod"},
		{"db", "https://prod:6443", "prod-6443"},
		{"web", "https://prod.", "prod"},
		{"db", "https://dot.:6443", "dot.-6443"},
		{"db", "https://dot:6443", "dot.-6443"},
		{"short", "https://kubernetes.default", "kubernetes.default"},
		{"new", "https://kubernetes.default", "in-cluster"},
		{"new", "https://kubernetes.default.svc.cluster.local.:443", "in-cluster"},
		{"new", "https://kubernetes.default.example.com", "kubernetes.default.example.com"},
		{"new", "https://Edge:443", "Edge-443"},
		{"old", "https://kubernetes.default.svc:443", "kubernetes.default.svc-443"},
		{"new", "https://kubernetes.default.svc:443", "in-cluster"},
	} {
		app := &application.Application{Name: test.name, Destination: application.Destination{Server: test.server}}
		target, err := inventory.Inventory{}.Find(app.Destination, argoversion.Version{Major: 3, Minor: 4})
		if got, _ := f.choose(app, "", target); got != test.want || err != nil {
			t.Errorf("%s at %s: got %s, %v, want %s", test.name, test.server, got, err, test.want)
		}
	}
}
