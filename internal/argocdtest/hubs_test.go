//go:build servers && linux

package argocdtest

import (
	"maps"
	"slices"
	"testing"
)

func TestHubs(t *testing.T) {
	central, north, edge := startCluster(t, "hub-central"), startCluster(t, "hub-north"), startCluster(t, "edge-lab")
	oldHub, newHub, repo := startArgoCD(t, central, edge), startArgoCD(t, north, edge), startRepository(t)
	s, g := story{t, []*cluster{central, north, edge}}, guide{oldHub, repo}
	awaitHubs := func(t *testing.T, wantOld, wantNew []string) {
		t.Helper()
		for argo, want := range map[argoCD][]string{oldHub: wantOld, newHub: wantNew} {
			argo.awaitBranch(t, repo)
			expect(t, "Applications on "+argo.name, slices.Sorted(maps.Keys(argo.applications(t))), slices.Sorted(slices.Values(append(want, "sluice.rendered"))))
		}
	}
	of := func(cluster string) []string {
		return []string{"sluice.rendered." + cluster, "cluster-info-" + cluster, "network-baseline-" + cluster, "web-" + cluster}
	}
	ofEdge := append(of("edge-lab"), "lifecycle-edge-lab")
	order := func(hub string) []string {
		return []string{hub + "/edge-lab/Namespace/edge-lab", hub + "/edge-lab/ConfigMap/cluster-order"}
	}

	s.step("each hub takes just its own", all("created",
		objects("cluster-info", "hub-central", "hub-north", "edge-lab"), objects("network-baseline", "hub-central"),
		objects("web", "edge-lab"), order("hub-central"),
	), func(t *testing.T) {
		repo.write(t, "fleet/hubs/hub-north.yaml", "revision: main\n")
		repo.push(t)
		g.follow(t, "1. Publish")
		for _, argo := range []argoCD{oldHub, newHub} {
			argo.kubectl(t, repo.published(t, "argocd/hubs/"+argo.name+"/manifest.yaml"), "apply", "-f", "-")
		}
		awaitHubs(t, slices.Concat(of("hub-central"), ofEdge), of("hub-north"))
	})

	s.step("a cluster that loses its hub stays without consent", nil, func(t *testing.T) {
		repo.replace(t, "fleet/edge-lab.yaml", "hub: hub-central\ninstall:\n  workers: 2\n", "")
		repo.publishHeld(t, "publish-removal")
		awaitHubs(t, slices.Concat(of("hub-central"), ofEdge), of("hub-north"))
		repo.git(t, "revert", "--no-edit", "HEAD")
	})

	s.step("a cluster that changes hubs stays without consent", nil, func(t *testing.T) {
		repo.replace(t, "fleet/edge-lab.yaml", "hub: hub-central", "hub: hub-north")
		repo.publishHeld(t, "publish-removal")
		awaitHubs(t, slices.Concat(of("hub-central"), ofEdge), of("hub-north"))
	})

	s.step("the guide moves it and touches no workload", all("created", order("hub-north")), func(t *testing.T) {
		g.follow(t, "1. Let go on the old hub", "HUB=hub-central", "CLUSTER=edge-lab")
		g.follow(t, "2. Publish the move")
		g.follow(t, "3. Resume on the old hub", "HUB=hub-central")
		awaitHubs(t, of("hub-central"), slices.Concat(of("hub-north"), ofEdge))
	})

	s.step("a change arrives through the new hub", map[string]string{"edge-lab/web/Deployment/web": "updated"}, func(t *testing.T) {
		repo.replace(t, "values/clusters/edge-lab.yaml", "replicas: 1", "replicas: 2")
		repo.publish(t)
		awaitHubs(t, of("hub-central"), slices.Concat(of("hub-north"), ofEdge))
		expect(t, "replicas", edge.web(t, ".spec.replicas"), "2")
	})
}
