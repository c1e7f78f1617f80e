//go:build servers && linux

package argocdtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// approvalHealth keeps a ConfigMap that needs approval in Progressing until it has the annotation "approved".
const approvalHealth = `
if obj.data ~= nil and obj.data.needsApproval == "true" and obj.metadata.annotations.approved == nil then
  return {status = "Progressing"}
end
return {status = "Healthy"}`

// greedyPlugin discovers every folder that has a YAML file, and fails.
const greedyPlugin = `apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: greedy}
spec:
  discover: {fileName: "*.yaml"}
  generate: {command: ["false"]}
`

// awaitValues waits until the ConfigMaps of the namespace work have exactly these values.
func (a argoCD) awaitValues(t *testing.T, want map[string]string) {
	t.Helper()
	servertest.Await(t, func() error { return a.hasValues(t, want) })
}

func (a argoCD) hasValues(t *testing.T, want map[string]string) error {
	t.Helper()
	got := map[string]string{}
	for _, object := range a.list(t, "", "v1", "configmaps") {
		if data, _ := object.Object["data"].(map[string]any); object.GetNamespace() == "work" {
			got[object.GetName()] = fmt.Sprint(data["value"])
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("the values differ (-want +got):\n%s", diff)
	}
	return nil
}

// staysAt is like awaitValues, and then checks that the values outlast two more comparisons of an Application that is waiting.
func (a argoCD) staysAt(t *testing.T, waiting string, want map[string]string) {
	t.Helper()
	a.awaitValues(t, want)
	compared := map[string]bool{}
	servertest.Await(t, func() error {
		if compared[a.applications(t)[waiting].Status.ReconciledAt] = true; len(compared) < 3 {
			return fmt.Errorf("%s has not been compared again", waiting)
		}
		return nil
	})
	check(t, a.hasValues(t, want))
}

// syncByHand does what the Sync button does, once Argo CD has seen the tip of the branch.
func (a argoCD) syncByHand(t *testing.T, r *repository, name string) {
	t.Helper()
	tip := r.tip(t, "rendered")
	servertest.Await(t, func() error {
		if app := a.applications(t)[name]; app.revision() != tip {
			return fmt.Errorf("%s is not at %s: %+v", name, tip, app.Status)
		}
		return nil
	})
	a.kubectl(t, "", "patch", "--namespace=argocd", "application/"+name, "--type=merge", "--patch", `{"operation": {"sync": {"revision": "`+tip+`"}}}`)
}

// watchHookFinalizer records whether an Application has the finalizer that runs PostDelete hooks. The function that it returns
// gives each change of that, from now until the Application was deleted.
func (a argoCD) watchHookFinalizer(t *testing.T, name string) func() []bool {
	t.Helper()
	applications := a.client.Resource(schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"})
	watcher, err := applications.Namespace("argocd").Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	check(t, err)
	result := make(chan []bool, 1)
	go func() {
		defer watcher.Stop()
		var seen []bool
		for event := range watcher.ResultChan() {
			app, isObject := event.Object.(metav1.Object)
			if !isObject || app.GetDeletionTimestamp() != nil {
				break
			}
			seen = append(seen, slices.Contains(app.GetFinalizers(), "post-delete-finalizer.argocd.argoproj.io"))
		}
		result <- slices.Compact(seen)
	}()
	return func() []bool { return <-result }
}

func TestGates(t *testing.T) {
	argo, repo := startArgoCD(t, startCluster(t, "gates")), startRepository(t)
	argo.startPlugin(t, "greedy", greedyPlugin)
	settings, err := json.Marshal(map[string]map[string]string{"data": {"resource.customizations.health.ConfigMap": approvalHealth}})
	check(t, err)
	argo.kubectl(t, "", "patch", "--namespace=argocd", "configmap/argocd-cm", "--type=merge", "--patch", string(settings))
	argo.kubectl(t, "", "create", "namespace", "work")
	approve := func(name string) {
		argo.kubectl(t, "", "annotate", "--namespace=work", "configmap/"+name, "approved=yes")
	}
	const old, edited, changed = "old from first template", "old from second template", "new from second template"

	repo.replaceAll(t, "testdata/gates")
	repo.publish(t)
	argo.kubectl(t, repo.published(t, "argocd/bootstrap/manifest.yaml"), "create", "-f", "-")
	argo.syncByHand(t, repo, "manual")
	servertest.Await(t, func() error {
		if app := argo.applications(t)["cleanup"]; len(app.Finalizers) < 2 {
			return fmt.Errorf("Argo CD has not added its finalizers: %+v", app)
		}
		return nil
	})
	hadHookFinalizer := argo.watchHookFinalizer(t, "cleanup")

	t.Log("RollingSync leaves production alone until staging is healthy")
	values := map[string]string{"under-manual": old, "first-wave": "old", "second-wave": old, "cleanup": "running", "staging": old}
	argo.staysAt(t, "production", values)
	approve("staging")
	values["production"] = old
	argo.awaitValues(t, values)

	t.Log("a change to the children's files needs no parent")
	repo.replace(t, "chart/templates/settings.yaml", "first", "second")
	// This makes the parent of cleanup sync.
	repo.replace(t, "waves.yaml", "  namespace: argocd\n", "  namespace: argocd\n  labels: {team: web}\n")
	repo.publish(t)
	values = map[string]string{"under-manual": edited, "first-wave": "old", "second-wave": edited, "cleanup": "running", "staging": edited, "production": edited}
	argo.awaitValues(t, values)
	servertest.Await(t, func() error {
		applications := argo.applications(t)
		if applications["waves"].Labels["team"] == "" {
			return errors.New("waves doesn't have its label")
		}
		return applications["sluice.rendered.in-cluster"].synced()
	})

	t.Log("a removed Application's PostDelete hook runs")
	repo.git(t, "rm", "cleanup.yaml")
	repo.replace(t, "sluice.hcl", `"cleanup.yaml", `, "")
	repo.publish(t)
	servertest.Await(t, func() error {
		if app, exists := argo.applications(t)["cleanup"]; exists {
			return fmt.Errorf("its deletion has not ended: %+v", app)
		}
		return nil
	})
	expect(t, "whether it had the hook's finalizer, over time", hadHookFinalizer(), []bool{true})
	delete(values, "cleanup")
	values["after-delete"] = "ran"
	argo.awaitValues(t, values)

	t.Log("a change to their specs waits for the manual parent, and for the wave before")
	repo.replace(t, "manual/child.yaml", "old", "new")
	repo.replace(t, "waves/child.yaml", "old", "new")
	repo.replace(t, "waves/first.yaml", `old, needsApproval: "false"`, `new, needsApproval: "true"`)
	repo.publish(t)
	values["first-wave"] = "new"
	argo.staysAt(t, "under-manual", values)
	for _, name := range []string{"under-manual", "second-wave"} {
		check(t, argo.applications(t)[name].synced())
	}
	approve("first-wave")
	argo.syncByHand(t, repo, "manual")
	values["second-wave"], values["under-manual"] = changed, changed
	argo.awaitValues(t, values)
}
