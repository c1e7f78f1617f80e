//go:build servers && linux

package argocdtest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

func TestHubs(t *testing.T) {
	central, north, edge := startCluster(t, "hub-central"), startCluster(t, "hub-north"), startCluster(t, "edge-lab")
	oldHub, newHub, repo := startArgoCD(t, central, edge), startArgoCD(t, north, edge), startRepository(t)
	s, g := scenario{t, []*cluster{central, north, edge}}, migrationGuide{oldHub, repo}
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

	s.step("each hub syncs only its own Applications", all("created",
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

	move := []string{"HUB=hub-central", "CLUSTER=edge-lab"}
	detach := func(t *testing.T) { g.follow(t, "2. Let go on the old hub", move...) }
	var parent string
	s.step("the guide detaches the cluster in the middle of a comparison", nil, func(t *testing.T) {
		parent = repo.published(t, "argocd/root/hub-central/edge-lab.yaml")
		oldHub.whileComparing(t, func() {
			g.follow(t, "1. Pause the old hub", move...)
			detach(t)
		})
		time.Sleep(resync)
		oldHub.awaitAll(t, func(app application) error {
			if app.Operation != nil || slices.Contains(ofEdge, app.Name) {
				return fmt.Errorf("%s is syncing, or has come back", app.Name)
			}
			return nil
		})
	})

	s.step("the guide moves it, and won't resume a hub that would prune it", all("created", order("hub-north")), func(t *testing.T) {
		g.follow(t, "3. Publish the move")
		servertest.Await(t, func() error {
			if bootstrap := oldHub.applications(t)["sluice.rendered"]; bootstrap.revision() == repo.tip(t, "rendered") {
				return bootstrap.synced()
			}
			return errors.New("the old hub has not seen the move")
		})
		// Recreate the parent, as a sync of the old commit would.
		oldHub.kubectl(t, parent, "create", "-f", "-")
		oldHub.kubectl(t, "", "annotate", "--namespace=argocd", "application/sluice.rendered.edge-lab",
			"argocd.argoproj.io/tracking-id=sluice.rendered:argoproj.io/Application:argocd/sluice.rendered.edge-lab")
		servertest.Await(t, func() error {
			apps := oldHub.applications(t)
			if apps["sluice.rendered"].Status.Sync.Status != "OutOfSync" {
				return errors.New("the old hub has nothing to prune")
			}
			return apps["sluice.rendered.edge-lab"].synced()
		})
		resume := g.blocks(t, "4. Resume on the old hub", 1)[0]
		g.shell(t, "! {\n"+resume+"}", move...)
		expect(t, "the old hub's automated sync", oldHub.kubectl(t, "", "get", "--namespace=argocd", "application/sluice.rendered",
			"--output=jsonpath={.spec.syncPolicy.automated}"), "")

		detach(t)
		g.shell(t, resume, move...)
		awaitHubs(t, of("hub-central"), slices.Concat(of("hub-north"), ofEdge))
	})

	s.step("a change arrives through the new hub", map[string]string{"edge-lab/web/Deployment/web": "updated"}, func(t *testing.T) {
		repo.replace(t, "values/clusters/edge-lab.yaml", "replicas: 1", "replicas: 2")
		repo.publish(t)
		awaitHubs(t, of("hub-central"), slices.Concat(of("hub-north"), ofEdge))
		expect(t, "replicas", edge.web(t, ".spec.replicas"), "2")
	})
}
