package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestTheCatalogHasTheShippedSidecar(t *testing.T) {
	s := newScratch(t)
	text, err := os.ReadFile("../../deploy/argocd-plugin/values.yaml")
	s.Check(err)
	var shipped map[string]any
	s.Check(yaml.Unmarshal(text, &shipped))
	output := renderMappings(t, []mapping{{module: "argocd", settings: `plugin = { enable = true, image = "registry.example.com/sluice:VERSION" }`}})[0]
	if diff := cmp.Diff(shipped["repoServer"], output["values"].(map[string]any)["repoServer"]); diff != "" {
		t.Errorf("(-shipped +catalog):\n%s", diff)
	}
}

func TestPluginReceivesARemoteChartUnpacked(t *testing.T) {
	s := newScratch(t)
	s.packChart("remote", "1.2.3", "{apiVersion: v1, kind: ConfigMap, metadata: {name: v-VERSION}}")
	s.Write("sluice.hcl", `plugin "fill" { command = ["sh", "-c", "sed s/VERSION/$ARGOCD_APP_REVISION/ templates/all.yaml"] }`)
	s.Write("app.yaml", fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: remote},
  spec: {project: default, destination: {name: in-cluster}, source: {repoURL: %q, chart: remote, targetRevision: 1.x, plugin: {name: fill}}}}`, s.serveCharts()))
	s.commit()
	if got := s.Exec("sluice", "render"); !strings.Contains(got, "name: v-1.2.3\n") {
		t.Errorf("got:\n%s", got)
	}
}
