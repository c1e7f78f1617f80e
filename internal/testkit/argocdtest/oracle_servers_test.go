//go:build servers && linux

package argocdtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// oracle is an Argo CD that generates and renders, but has no controller to sync anything.
type oracle struct {
	*cluster
	api string
}

// verdict is what Argo CD makes of one Application.
type verdict struct {
	// set is the ApplicationSet that generated it, if any did.
	set      string
	manifest fields
	objects  []fields
	fault    string
}

func startOracle(t *testing.T, c corpus) oracle {
	t.Helper()
	home := startCluster(t, "in-cluster")
	serveAliases(t, home)
	home.kubectl(t, installation+"---\n"+c.files["settings.yaml"]+"---\n"+c.files["clusters.yaml"], "create", "-f", "-")
	redis, repoServer := home.startRepoServer(t)
	home.startSetController(t, repoServer, "--concurrent-reconciliations=1")
	o := oracle{home, "http://" + listen(t, func(port string) {
		home.component(t, "server", "--namespace=argocd", "--application-namespaces=tenant", "--address=127.0.0.1", "--port="+port,
			"--metrics-address=127.0.0.1", "--metrics-port=0", "--insecure", "--disable-auth", "--redis="+redis,
			"--repo-server="+repoServer, "--repo-server-plaintext", "--repo-server-timeout-seconds=600")
	}) + "/api/v1/"}
	await(t, func() error { return o.call(http.MethodGet, "applications", nil, new(fields)) })
	return o
}

func (o oracle) call(method, path string, body fields, answer any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, o.api+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s", response.Status, text)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// generate has the controller reconcile every set, and returns the error that each shows.
func (o oracle) generate(t *testing.T, sets map[string]sample) map[string]string {
	t.Helper()
	var manifests []fields
	for _, set := range sets {
		manifests = append(manifests, set.manifest)
	}
	// A set's status doesn't say when its Applications have all been made. But once the controller
	// is watching, its one worker takes sets in the order of their creation.
	o.createBefore(t, "first")
	o.createBefore(t, "last", manifests...)
	faults := map[string]string{}
	for _, set := range o.list(t, "argoproj.io", "v1alpha1", "applicationsets") {
		conditions, _, _ := unstructured.NestedSlice(set.Object, "status", "conditions")
		if len(conditions) == 0 {
			faults[set.GetName()] = "the controller panicked"
		}
		for _, condition := range conditions {
			if c, _ := condition.(fields); c["type"] == "ErrorOccurred" && c["status"] == "True" {
				faults[set.GetName()], _ = c["message"].(string)
			}
		}
	}
	return faults
}

// createBefore creates sets and then an empty one, which it awaits.
func (o oracle) createBefore(t *testing.T, marker string, sets ...fields) {
	t.Helper()
	text, err := json.Marshal(fields{"apiVersion": "v1", "kind": "List", "items": append(sets, fields{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": fields{"name": marker, "namespace": "argocd"},
		"spec": fields{"generators": []any{}, "template": fields{"metadata": fields{}, "spec": fields{"project": "default", "destination": fields{}}}},
	})})
	check(t, err)
	// Unknown fields are dropped, as they are when Argo CD applies a set.
	o.kubectl(t, string(text), "create", "--validate=false", "-f", "-")
	o.kubectl(t, "", "wait", "--namespace=argocd", "--for=condition=ResourcesUpToDate", "--timeout="+patience.String(), "applicationset/"+marker)
}

// render judges the Applications given, and those that sets have generated.
func (o oracle) render(t *testing.T, applications map[string]sample) map[string]*verdict {
	t.Helper()
	verdicts := map[string]*verdict{}
	for _, app := range o.list(t, "argoproj.io", "v1alpha1", "applications") {
		verdicts[app.GetName()] = &verdict{set: app.GetOwnerReferences()[0].Name, manifest: app.Object}
	}
	stored := len(verdicts)
	for name, app := range applications {
		if verdicts[name] != nil {
			t.Fatalf("the corpus has two Applications named %s", name)
		}
		verdicts[name] = &verdict{manifest: app.manifest}
		// The server validates and normalises a spec as the application controller would.
		if err := o.call(http.MethodPost, "applications?validate=false", app.manifest, new(fields)); err != nil {
			verdicts[name].fault = err.Error()
		} else {
			stored++
		}
	}
	await(t, func() error {
		var list struct{ Items []struct{} }
		if err := o.call(http.MethodGet, "applications", nil, &list); err != nil || len(list.Items) != stored {
			return errors.Join(fmt.Errorf("the server knows %d of %d Applications", len(list.Items), stored), err)
		}
		return nil
	})
	// One at a time: the repo server edits kustomizations in a checkout that simultaneous requests share.
	for _, name := range slices.Sorted(maps.Keys(verdicts)) {
		if v := verdicts[name]; v.fault == "" {
			var err error
			if v.objects, err = o.manifests(unstructured.Unstructured{Object: v.manifest}); err != nil {
				v.fault = err.Error()
			}
		}
	}
	return verdicts
}

func (o oracle) manifests(app unstructured.Unstructured) ([]fields, error) {
	var answer struct{ Manifests []string }
	if err := o.call(http.MethodGet, "applications/"+app.GetName()+"/manifests?appNamespace="+app.GetNamespace(), nil, &answer); err != nil {
		return nil, err
	}
	objects := make([]fields, len(answer.Manifests))
	for i, text := range answer.Manifests {
		if err := json.Unmarshal([]byte(text), &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
