//go:build servers && linux

package argocdtest

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// migrationGuide runs the commands in docs/migration.md exactly as written.
type migrationGuide struct {
	argo argoCD
	repo *repository
}

// blocks returns the shell blocks under a heading, and checks that there are count of them.
func (g migrationGuide) blocks(t *testing.T, heading string, count int) (scripts []string) {
	t.Helper()
	page, err := os.ReadFile("../../../docs/migration.md")
	check(t, err)
	_, section, _ := strings.Cut(string(page), "\n### "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	for _, match := range shellBlock.FindAllStringSubmatch(section, -1) {
		scripts = append(scripts, match[1])
	}
	expect(t, "blocks under "+heading, len(scripts), count)
	return scripts
}

func (g migrationGuide) shell(t *testing.T, script string, variables ...string) {
	t.Helper()
	cmd := g.argo.command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = g.repo.dir, append(cmd.Env, variables...)
	run(t, cmd)
}

func (g migrationGuide) follow(t *testing.T, heading string, variables ...string) {
	t.Helper()
	g.shell(t, g.blocks(t, heading, 1)[0], variables...)
}

// startLegacy syncs two clusters of the example fleet through Helm, from the manifests in testdata/legacy.
func startLegacy(t *testing.T) (migrationGuide, scenario) {
	t.Helper()
	east, west := startCluster(t, "prod-east"), startCluster(t, "prod-west")
	g := migrationGuide{startArgoCD(t, east, west), startRepository(t)}
	g.repo.git(t, "rm", "fleet/edge-lab.yaml", "fleet/hubs/hub-central.yaml")
	g.repo.replace(t, "fleet/prod-west.yaml", "v1.0.0", "main")
	for _, name := range []string{"legacy/plain.yaml", "legacy/parent.yaml", "legacy/sets/stack.yaml"} {
		content, err := os.ReadFile("testdata/" + name)
		check(t, err)
		g.repo.write(t, name, strings.ReplaceAll(string(content), "REPO_URL", g.repo.url))
	}
	g.repo.push(t)
	g.shell(t, "kubectl create -f legacy/plain.yaml -f legacy/parent.yaml")
	g.awaitSources(t)
	return g, scenario{t, []*cluster{east, west}}
}

// awaitSources waits until the Applications match testdata/legacy and are synced to the tip of main.
func (g migrationGuide) awaitSources(t *testing.T) {
	t.Helper()
	tip := g.repo.tip(t, "main")
	servertest.Await(t, func() error {
		if apps := g.argo.applications(t); len(apps) != 7 {
			return fmt.Errorf("want the parent and 6 more Applications, got %+v", apps)
		}
		return nil
	})
	g.argo.awaitAll(t, func(app application) error {
		if app.revision() != tip || app.Name != "legacy" && app.tool() != "Helm" {
			return fmt.Errorf("%s is not rendered by Helm at %s: %+v", app.Name, tip, app.Status)
		}
		if owned := len(app.OwnerReferences) > 0; owned != strings.HasSuffix(app.Name, "-prod-west") {
			return fmt.Errorf("%s has the owners %v", app.Name, app.OwnerReferences)
		}
		return app.synced()
	})
}

// applicationUIDs leaves out parents, which the guide does delete.
func (g migrationGuide) applicationUIDs(t *testing.T) map[string]string {
	t.Helper()
	uids := map[string]string{}
	for name, app := range g.argo.applications(t) {
		if name != "legacy" && !strings.HasPrefix(name, "sluice.") {
			uids[name] = string(app.UID)
		}
	}
	return uids
}

func TestMigration(t *testing.T) {
	g, s := startLegacy(t)
	east, west := s.clusters[0], s.clusters[1]
	uids := g.applicationUIDs(t)
	bothDeployments := all("updated", []string{"prod-east/web/Deployment/web", "prod-west/web/Deployment/web"})
	const image = ".spec.template.spec.containers[0].image"

	s.step("a parameter is set only on a live Application", map[string]string{"prod-east/web/Deployment/web": "updated"}, func(t *testing.T) {
		g.argo.kubectl(t, "", "patch", "--namespace=argocd", "application/web-prod-east", "--type=merge",
			`--patch={"spec": {"source": {"helm": {"parameters": [{"name": "stack.web.config.replicas", "value": "9"}]}}}}`)
		east.kubectl(t, "", "wait", "--namespace=web", "deployment/web", "--for=jsonpath={.spec.replicas}=9", "--timeout="+servertest.WaitTimeout.String())
		g.awaitSources(t)
	})

	s.step("publish", nil, func(t *testing.T) {
		g.follow(t, "1. Publish")
		g.follow(t, "2. Match the names")
	})

	s.step("detach from the parent and the ApplicationSet", nil, func(t *testing.T) {
		g.follow(t, "3. Let go of parent Applications", "PARENT=legacy")
		blocks := g.blocks(t, "4. Orphan each ApplicationSet's Applications", 2)
		g.shell(t, blocks[0], "SET=stack")
		g.argo.awaitAll(t, func(app application) error {
			if len(app.OwnerReferences) > 0 && len(app.Finalizers) > 0 {
				return fmt.Errorf("%s has the finalizers %v", app.Name, app.Finalizers)
			}
			return nil
		})
		g.shell(t, blocks[1], "SET=stack")
	})

	s.step("the switch shows the parameter and doesn't revert it", nil, func(t *testing.T) {
		g.follow(t, "5. Switch the source, with syncing off", "CLUSTER=prod-east")
		g.argo.kubectl(t, "", "wait", "--namespace=argocd", "application/web-prod-east", "--for=jsonpath={.status.sync.status}=OutOfSync", "--timeout="+servertest.WaitTimeout.String())
		g.repo.replace(t, "values/clusters/prod-east.yaml", "replicas: 5", "replicas: 9")
		g.repo.publish(t)
		g.shell(t, "git -C ../rendered pull")
		g.follow(t, "6. See that nothing would change", "CLUSTER=prod-east")
	})

	s.step("switch the set's Applications", nil, func(t *testing.T) {
		g.follow(t, "5. Switch the source, with syncing off", "CLUSTER=prod-west")
		g.follow(t, "6. See that nothing would change", "CLUSTER=prod-west")
	})

	s.step("apply the bootstrap file", nil, func(t *testing.T) {
		g.follow(t, "7. Apply the bootstrap file")
		g.argo.awaitBranch(t, g.repo)
		expect(t, "Applications", g.applicationUIDs(t), uids)
	})

	s.step("a change arrives through the branch", bothDeployments, func(t *testing.T) {
		g.repo.replace(t, "values/environments/prod.yaml", "2.1.0", "2.2.0")
		g.repo.publish(t)
		g.argo.awaitBranch(t, g.repo)
		expect(t, "images", []string{east.web(t, image), west.web(t, image)}, slices.Repeat([]string{"images.example.com/web:2.2.0"}, 2))
	})

	s.step("go back", nil, func(t *testing.T) {
		g.follow(t, "1. Let go of Sluice's parents")
		g.follow(t, "2. Restore plain Applications", "APPLICATIONS=legacy/plain.yaml")
		g.follow(t, "3. Restore ApplicationSets and parents", "OWNERS=legacy/parent.yaml")
		g.awaitSources(t)
		expect(t, "Applications", g.applicationUIDs(t), uids)
	})

	s.step("a change arrives through Helm", bothDeployments, func(t *testing.T) {
		g.repo.git(t, "push", "origin", "--delete", "rendered")
		g.repo.replace(t, "values/environments/prod.yaml", "2.2.0", "2.3.0")
		g.repo.push(t)
		g.awaitSources(t)
		expect(t, "images", []string{east.web(t, image), west.web(t, image)}, slices.Repeat([]string{"images.example.com/web:2.3.0"}, 2))
	})
}

// TestShortcuts shows that the dangers that the guide warns about are real, and that these tests would detect them.
func TestShortcuts(t *testing.T) {
	g, s := startLegacy(t)
	g.repo.publish(t)
	applyOver := func(t *testing.T, cluster, field string) string {
		t.Helper()
		return g.argo.kubectl(t, g.repo.published(t, "argocd/clusters/"+cluster+"/web-"+cluster+".yaml"), "apply", "-f", "-", "--output=jsonpath={"+field+"}")
	}

	s.step("sources survive a merge, and a set undoes it", nil, func(t *testing.T) {
		expect(t, "the source in use", applyOver(t, "prod-west", ".spec.sources[0].path"), "stack/web")
		servertest.Await(t, func() error {
			if source := g.argo.kubectl(t, "", "get", "--namespace=argocd", "application/web-prod-west", "--output=jsonpath={.spec.source}"); source != "" {
				return fmt.Errorf("the source is still %s", source)
			}
			return nil
		})
	})

	s.step("a server and a helm block survive a merge, and each fails the Application", nil, func(t *testing.T) {
		awaitError := func(text string) {
			servertest.Await(t, func() error {
				if status := g.argo.applications(t)["web-prod-east"].Status; !strings.Contains(fmt.Sprint(status.Conditions), text) {
					return fmt.Errorf("no error has %q: %+v", text, status)
				}
				return nil
			})
		}
		expect(t, "the first values file", applyOver(t, "prod-east", ".spec.source.helm.valueFiles[0]"), "/values.yaml")
		awaitError("both name and server")
		g.argo.kubectl(t, "", "patch", "--namespace=argocd", "application/web-prod-east", "--type=merge", `--patch={"spec": {"destination": {"server": null}}}`)
		awaitError("multiple application sources defined: Helm,Directory")
	})

	s.step("deleting a set deletes the workloads", all("deleted",
		objects("cluster-info", "prod-west"), objects("network-baseline", "prod-west"), objects("web", "prod-west"),
		[]string{"prod-west/web/PodDisruptionBudget/web"},
	), func(t *testing.T) {
		g.follow(t, "3. Let go of parent Applications", "PARENT=legacy")
		g.argo.kubectl(t, "", "delete", "--namespace=argocd", "applicationset/stack")
		servertest.Await(t, func() error {
			if left := workloads(t, s.clusters[1]); len(left) > 0 {
				return fmt.Errorf("%d workloads are left", len(left))
			}
			return nil
		})
	})
}
