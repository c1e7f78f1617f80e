//go:build servers && linux

package argocdtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// parentsFixture is an Argo CD that syncs testdata/parents: a root that manages itself, a parent below it, and two ApplicationSets.
type parentsFixture struct {
	migrationGuide
	// names are the expected Applications, apart from Sluice's own.
	names []string
}

func startParents(t *testing.T) (*parentsFixture, scenario) {
	t.Helper()
	home := startCluster(t, "parents")
	f := &parentsFixture{migrationGuide{startArgoCD(t, home), startRepository(t)}, []string{"east", "leaf", "middle", "plain", "root", "team-a", "team-b", "west"}}
	f.repo.replaceAll(t, "testdata/parents")
	f.repo.push(t)
	f.shell(t, "kubectl create namespace work && kubectl create -f apps/root.yaml")
	f.awaitAt(t, "main")
	return f, scenario{t, []*cluster{home}}
}

// awaitAt waits until exactly the expected Applications exist, and each has synced automatically to the tip of branch.
func (f *parentsFixture) awaitAt(t *testing.T, branch string) {
	t.Helper()
	tip := f.repo.tip(t, branch)
	servertest.Await(t, func() error {
		apps := f.argo.applications(t)
		for name, app := range apps {
			if name == "root" {
				// Argo CD warns that both root and Sluice's parent Application manage root.
				app.Status.Conditions = nil
			}
			if app.revision() != tip || name != "sluice.rendered" && len(app.Finalizers) == 0 {
				return fmt.Errorf("%s is not at %s, with its finalizer: %+v", name, tip, app)
			}
			if err := app.synced(); err != nil {
				return err
			}
		}
		maps.DeleteFunc(apps, func(name string, _ application) bool { return strings.HasPrefix(name, "sluice.") })
		if got := slices.Sorted(maps.Keys(apps)); !slices.Equal(got, slices.Sorted(slices.Values(f.names))) {
			return fmt.Errorf("the Applications are %v, want %v", got, f.names)
		}
		return nil
	})
}

// owners maps each Application to the ApplicationSet that owns it, if any.
func (f *parentsFixture) owners(t *testing.T) map[string]string {
	t.Helper()
	owners := map[string]string{}
	for name, app := range f.argo.applications(t) {
		for _, owner := range app.OwnerReferences {
			owners[name] = owner.Name
		}
	}
	return owners
}

// pause runs a step of the guide for each parent. Instead of waiting a minute, it waits for two more comparisons of another Application.
func (f *parentsFixture) pause(t *testing.T, heading string, parents ...string) {
	t.Helper()
	for _, parent := range parents {
		f.follow(t, heading, "PARENT="+parent)
	}
	compared := map[string]bool{}
	servertest.Await(t, func() error {
		apps := f.argo.applications(t)
		compared[apps["east"].Status.ReconciledAt] = true
		if len(compared) < 3 || slices.ContainsFunc(parents, func(name string) bool { return apps[name].Operation != nil }) {
			return fmt.Errorf("%v may still be syncing", parents)
		}
		return nil
	})
}

// orphan runs a command that removes the finalizers from an ApplicationSet's Applications, then deletes the set as the guide does.
func (f *parentsFixture) orphan(t *testing.T, set, removeFinalizers string) {
	t.Helper()
	f.shell(t, removeFinalizers, "SET="+set)
	f.argo.awaitAll(t, func(app application) error {
		if len(app.OwnerReferences) > 0 && app.OwnerReferences[0].Name == set && len(app.Finalizers) > 0 {
			return fmt.Errorf("%s has the finalizers %v", app.Name, app.Finalizers)
		}
		return nil
	})
	f.shell(t, f.blocks(t, orphaning, 2)[1], "SET="+set)
}

const orphaning = "4. Orphan each ApplicationSet's Applications"

func settingsOf(names ...string) (objects []string) {
	for _, name := range names {
		objects = append(objects, "parents/work/ConfigMap/"+name)
	}
	return objects
}

func TestParents(t *testing.T) {
	f, s := startParents(t)
	uids := f.applicationUIDs(t)
	inSets := map[string]string{"east": "regions", "west": "regions", "team-a": "teams", "team-b": "teams"}

	// The ApplicationSet "regions" is left in place, to show that its parent's published output adopts it unchanged.
	s.step("switch with syncing off", nil, func(t *testing.T) {
		f.follow(t, "1. Publish")
		f.pause(t, "2. Pause the parents, and orphan the sets' Applications", "root", "middle")
		f.orphan(t, "teams", f.blocks(t, orphaning, 2)[0])
		f.follow(t, "3. Switch each source", "CLUSTER=*", "REPO_URL="+f.repo.url)
		script := f.blocks(t, "4. Compare", 1)[0]
		servertest.Await(t, func() error {
			cmd := f.argo.command("bash", "-c", script)
			table := strings.Join(strings.Fields(run(t, cmd)), " ")
			for _, name := range []string{"leaf", "plain", "team-a", "team-b"} {
				if !strings.Contains(table, fmt.Sprintf("%[1]s clusters/in-cluster/%[1]s Synced", name)) {
					return fmt.Errorf("%s is not synced with the branch: %s", name, table)
				}
			}
			return nil
		})
	})

	s.step("the bootstrap file brings back the parents and sets", nil, func(t *testing.T) {
		f.follow(t, "5. Resume")
		f.awaitAt(t, "rendered")
		expect(t, "Applications", f.applicationUIDs(t), uids)
		expect(t, "owners", f.owners(t), inSets)
		expect(t, "an annotation that looks like a template", f.argo.applications(t)["east"].Annotations["note"], "{{ .kept }}")
	})

	s.step("a failed parent, a failed generator and an invalid Application stay as they were", all("updated", settingsOf("plain", "east")), func(t *testing.T) {
		f.repo.replace(t, "workload/values.yaml", "red", "blue")
		f.repo.write(t, "middle/templates/broken.yaml", `{{ fail "broken" }}`)
		f.repo.replace(t, "apps/teams.yaml", "revision: main", "revision: absent")
		f.repo.replace(t, "apps/regions.yaml", "west, to: parents", `west, to: ""`)
		f.repo.publishHeld(t, "appset-application")
		f.awaitAt(t, "rendered")
	})

	s.step("a set that is deleted stays without consent, while the rest catches up", all("updated", settingsOf("leaf", "west")), func(t *testing.T) {
		f.repo.git(t, "checkout", "HEAD~", "--", "apps")
		f.repo.git(t, "rm", "--force", "middle/templates/broken.yaml", "apps/teams.yaml")
		f.repo.publishHeld(t, "publish-removal")
		f.awaitAt(t, "rendered")
		expect(t, "owners", f.owners(t), inSets)
	})

	swapped := all("updated", settingsOf("team-a", "team-b"))
	swapped[settingsOf("west")[0]], swapped[settingsOf("north")[0]] = "deleted", "created"
	s.step("a set gains one Application and loses another", swapped, func(t *testing.T) {
		f.repo.git(t, "checkout", "HEAD~2", "--", "apps")
		f.repo.replace(t, "apps/regions.yaml", "west", "north")
		f.repo.publish(t)
		f.names[slices.Index(f.names, "west")] = "north"
		f.awaitAt(t, "rendered")
		uids = f.applicationUIDs(t)
	})

	detachScripts := f.blocks(t, "2. Cut the ties", 2)
	s.step("a set is handed over, and a child leaves its parent", nil, func(t *testing.T) {
		f.repo.replace(t, "sluice.hcl", "[]", `["teams"]`)
		f.repo.git(t, "mv", "apps/plain.yaml", "plain.yaml")
		f.repo.replace(t, "sluice.hcl", "handed_over", `paths = [".", "plain.yaml"]`+"\nhanded_over")
		f.repo.publishHeld(t, "publish-removal")
		f.pause(t, "1. Pause the parent", "root")
		f.shell(t, detachScripts[0], "APP=plain")
		f.orphan(t, "teams", detachScripts[1])
		f.follow(t, "3. Publish, and resume", "PARENT=root")
		f.awaitAt(t, "rendered")
		expect(t, "Applications", f.applicationUIDs(t), uids)
		expect(t, "owners", f.owners(t), map[string]string{"east": "regions", "north": "regions"})
		expect(t, "sets", len(f.argo.list(t, "argoproj.io", "v1alpha1", "applicationsets")), 1)
	})

	s.step("the set takes its Applications back", nil, func(t *testing.T) {
		f.repo.replace(t, "sluice.hcl", `["teams"]`, "[]")
		f.repo.publishHeld(t, "publish-removal")
		f.pause(t, "1. Pause the parent", "root")
		f.shell(t, detachScripts[0], "APP=team-a")
		f.shell(t, detachScripts[0], "APP=team-b")
		f.follow(t, "3. Publish, and resume", "PARENT=root")
		f.awaitAt(t, "rendered")
		servertest.Await(t, func() error {
			if owners := f.owners(t); len(owners) != len(inSets) {
				return fmt.Errorf("the owners are %v", owners)
			}
			return nil
		})
	})

	s.step("go back", nil, func(t *testing.T) {
		f.follow(t, "1. Let go of Sluice's parents")
		f.pause(t, "1. Pause the parent", "root")
		f.follow(t, "2. Restore plain Applications", "APPLICATIONS=apps/root.yaml")
		f.follow(t, "2. Restore plain Applications", "APPLICATIONS=plain.yaml")
		f.awaitAt(t, "main")
		expect(t, "Applications", f.applicationUIDs(t), uids)
	})
}
