package inventory

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

const export = `apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: cluster-1
      labels: {argocd.argoproj.io/secret-type: cluster}
      annotations: {owner: web, kubectl.kubernetes.io/last-applied-configuration: hunter2}
    data: {name: ZGV2, server: aHR0cHM6Ly9kZXYuZXhhbXBsZQ==, config: hunter2}
  - apiVersion: v1
    kind: Secret
    metadata: {name: repository}
    stringData: {name: not-a-cluster, password: hunter2}
  - apiVersion: cluster.open-cluster-management.io/v1
    kind: ManagedCluster
    metadata: {name: edge}
    spec: {managedClusterClientConfigs: [{url: "https://edge.example"}]}
`

func TestReadLeavesOutCredentials(t *testing.T) {
	want := Inventory{
		{Name: "dev", Server: "https://dev.example", Object: "cluster-1", Labels: map[string]string{LabelSecretType: "cluster"}, Annotations: map[string]string{"owner": "web"}},
		{Name: "edge", Server: "https://edge.example", Object: "edge", Managed: true},
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "on-disk"), []byte(export), 0o600); err != nil {
		t.Fatal(err)
	}
	tree := sourcetest.Tree(map[string]string{
		"clusters/all.yaml": export, "clusters/README.md": "[", "windows.yaml": "\ufeff" + strings.ReplaceAll(export, "\n", "\r\n"),
	})
	for _, location := range []string{"clusters", "./clusters/all.yaml", "windows.yaml", "on-disk", filepath.Join(dir, "on-disk")} {
		got, err := Read(tree.Reader(), dir, location)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", location, err, diff)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	const managed = "---\n{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: a, labels: {clusterID: %s}}}\n"
	for text, want := range map[string]string{
		"# Nothing yet.": "holds no cluster",
		fmt.Sprintf(managed, "one") + fmt.Sprintf(managed, "two"):                                                                        "listed twice",
		"{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {argocd.argoproj.io/secret-type: cluster}}, data: {name: hunter2!}}": "not base64",
	} {
		_, err := Read(sourcetest.Tree(map[string]string{"all.yaml": text}).Reader(), t.TempDir(), "all.yaml")
		if f, _ := errors.AsType[finding.Finding](err); f.File != "all.yaml" || !strings.Contains(f.Message, want) || strings.Contains(f.Message, "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := Read(sourcetest.Tree(nil).Reader(), t.TempDir(), "absent"); err == nil {
		t.Error("a missing inventory was read")
	}
}

func TestFind(t *testing.T) {
	known := Inventory{
		{Name: "dev", Server: "https://stale.example", Managed: true}, {Name: "dev", Server: "https://dev.example"},
		{Name: "twin", Server: "https://one.example"}, {Name: "twin", Server: "https://two.example"},
	}
	for _, c := range []struct {
		in                 Inventory
		name, server, want string
	}{
		{known, "dev", "", "dev at https://dev.example"},
		{known, "", "https://dev.example/", "dev at https://dev.example"},
		{known, LocalName, "", "in-cluster at " + LocalServer},
		{known, "", LocalServer, "in-cluster at " + LocalServer},
		{known, "twin", "", "several clusters"},
		{known, "Dev", "", "not in the inventory"},
		{known, "dev", "https://dev.example", "both"},
		{known, "", "", "neither"},
		{Inventory{{Name: "hub", Server: LocalServer}}, LocalName, "", "not in the inventory"},
		{nil, "any", "", "any at "},
	} {
		found, err := c.in.Find(application.Destination{Name: c.name, Server: c.server}, argoversion.Version{Major: 3, Minor: 4})
		if got := fmt.Sprintf("%s at %s, %v", found.Name, found.Server, err); !strings.Contains(got, c.want) {
			t.Errorf("%q, %q: want %q, got %s", c.name, c.server, c.want, got)
		}
	}
}
