//go:build servers && linux

package argocdtest

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

const filePerObject = `
pipeline "hydrate" {
  task "fetch" "source" {}
  task "cascade" "fleet" { source = task.source }
  task "render" "manifests" { applications = [task.fleet] }
  task "publish" "branch" {
    manifests = task.manifests
    file_per  = "object"
  }
}
`

func TestFleet(t *testing.T) {
	hub, east, west, edge := startCluster(t, "hub-central"), startCluster(t, "prod-east"), startCluster(t, "prod-west"), startCluster(t, "edge-lab")
	argo, repo := startArgoCD(t, hub, east, west, edge), startRepository(t)
	s := scenario{t, []*cluster{hub, east, west, edge}}
	eastBudget := []string{"prod-east/web/PodDisruptionBudget/web"}

	s.step("the bootstrap file brings up the fleet", all("created",
		objects("cluster-info", "hub-central", "prod-east", "prod-west", "edge-lab"),
		objects("network-baseline", "hub-central", "prod-east", "prod-west"),
		objects("web", "prod-east", "prod-west", "edge-lab"), eastBudget,
		[]string{"hub-central/edge-lab/Namespace/edge-lab", "hub-central/edge-lab/ConfigMap/cluster-order"},
	), func(t *testing.T) {
		repo.publish(t)
		argo.kubectl(t, repo.published(t, "argocd/bootstrap/manifest.yaml"), "apply", "-f", "-")
		argo.awaitBranch(t, repo)
		const image = ".spec.template.spec.containers[0].image"
		expect(t, "images", []string{east.web(t, image), west.web(t, image), edge.web(t, image)},
			[]string{"images.example.com/web:2.1.0", "images.example.com/web:2.0.0", "mirror.lab.example.com/web:2.1.0"})
	})

	s.step("a values change arrives", map[string]string{"prod-east/web/Deployment/web": "updated"}, func(t *testing.T) {
		repo.replace(t, "values/clusters/prod-east.yaml", "replicas: 5", "replicas: 7")
		repo.publish(t)
		argo.awaitBranch(t, repo)
		expect(t, "replicas", east.web(t, ".spec.replicas"), "7")
	})

	s.step("a broken element stays as it was while another changes", map[string]string{"edge-lab/web/Deployment/web": "updated"}, func(t *testing.T) {
		repo.replace(t, "values/clusters/prod-east.yaml", "replicas: 7", "replicas: many")
		repo.write(t, "stack/network-baseline/templates/broken.yaml", `{{ fail "broken" }}`)
		repo.replace(t, "values/clusters/edge-lab.yaml", "replicas: 1", "replicas: 2")
		repo.publishHeld(t, "template-error")
		argo.awaitBranch(t, repo)
		expect(t, "replicas", []string{east.web(t, ".spec.replicas"), edge.web(t, ".spec.replicas")}, []string{"7", "2"})
	})

	s.step("a fixed element catches up", map[string]string{"prod-east/web/Deployment/web": "updated"}, func(t *testing.T) {
		repo.replace(t, "values/clusters/prod-east.yaml", "replicas: many", "replicas: 8")
		repo.git(t, "rm", "stack/network-baseline/templates/broken.yaml")
		repo.publish(t)
		argo.awaitBranch(t, repo)
		expect(t, "replicas", east.web(t, ".spec.replicas"), "8")
	})

	s.step("a disabled element is pruned, once its Namespace may go", all("deleted", objects("web", "prod-east"), eastBudget), func(t *testing.T) {
		repo.write(t, "values/clusters/prod-east.yaml", "stack: {web: {enabled: false}}")
		repo.publishHeld(t, "publish-removal")
		repo.publish(t, "--allow-removal")
		argo.awaitBranch(t, repo)
	})

	// prod-west is pinned to a tag that still has the element.
	s.step("removing an Application deletes its objects", all("deleted", objects("cluster-info", "hub-central", "prod-east", "edge-lab")), func(t *testing.T) {
		repo.git(t, "rm", "-r", "stack/cluster-info")
		repo.publish(t, "--allow-removal")
		argo.awaitBranch(t, repo)
		left := slices.DeleteFunc(slices.Collect(maps.Keys(argo.applications(t))), func(name string) bool { return !strings.HasPrefix(name, "cluster-info-") })
		expect(t, "Applications of the element", left, []string{"cluster-info-prod-west"})
	})

	s.step("a cluster changes root folders under one Argo CD", nil, func(t *testing.T) {
		repo.git(t, "mv", "fleet/prod-east.yaml", "fleet/hubs/prod-east.yaml")
		repo.publish(t)
		repo.published(t, "argocd/root/prod-east/prod-east.yaml")
		argo.awaitBranch(t, repo)
	})

	s.step("a removed cluster stays without consent", nil, func(t *testing.T) {
		repo.git(t, "rm", "fleet/prod-west.yaml")
		repo.publishHeld(t, "publish-removal")
		argo.awaitBranch(t, repo)
	})

	s.step("a removed cluster is deleted with consent", all("deleted",
		objects("cluster-info", "prod-west"), objects("network-baseline", "prod-west"), objects("web", "prod-west"),
	), func(t *testing.T) {
		repo.publish(t, "--allow-removal")
		argo.awaitBranch(t, repo)
	})

	const edgeBudget = "edge-lab/web/PodDisruptionBudget/web"
	s.step("switching to one file per object changes only what the sources changed", map[string]string{edgeBudget: "created"}, func(t *testing.T) {
		repo.write(t, "sluice.hcl", filePerObject)
		repo.replace(t, "values/environments/lab.yaml", "enabled: true", "enabled: true\n    toggles: {disruption-budget: true}")
		repo.publish(t)
		argo.awaitBranch(t, repo)
	})

	swapped := all("created", objects("web", "prod-east"), eastBudget)
	swapped[edgeBudget] = "deleted"
	s.step("an object is pruned though git sees its file move to another Application", swapped, func(t *testing.T) {
		repo.replace(t, "values/environments/lab.yaml", "disruption-budget: true", "disruption-budget: false")
		repo.replace(t, "values/clusters/prod-east.yaml", "enabled: false", "enabled: true")
		repo.publish(t)
		argo.awaitBranch(t, repo)
	})
}
