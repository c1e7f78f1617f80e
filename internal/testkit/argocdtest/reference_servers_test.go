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
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// referenceArgoCD is an Argo CD that generates and renders Applications, but has no controller to sync them.
type referenceArgoCD struct {
	*cluster
	api string
}

// argoResult is Argo CD's output for one Application.
type argoResult struct {
	// set is the ApplicationSet that generated it, if any did.
	set      string
	manifest fields
	objects  []fields
	failure  string
}

func startReferenceArgoCD(t *testing.T, c corpus) referenceArgoCD {
	t.Helper()
	home := startCluster(t, "in-cluster")
	serveAliases(t, home)
	home.kubectl(t, installation+"---\n"+c.files["settings.yaml"]+"---\n"+c.files["clusters.yaml"], "create", "-f", "-")
	redis, repoServer := home.startRepoServer(t)
	home.startSetController(t, repoServer, "--concurrent-reconciliations=1")
	o := referenceArgoCD{home, "http://" + servertest.Listen(t, func(port string) {
		home.component(t, "server", "--namespace=argocd", "--application-namespaces=tenant", "--address=127.0.0.1", "--port="+port,
			"--metrics-address=127.0.0.1", "--metrics-port=0", "--insecure", "--disable-auth", "--redis="+redis,
			"--repo-server="+repoServer, "--repo-server-plaintext", "--repo-server-timeout-seconds=600")
	}) + "/api/v1/"}
	servertest.Await(t, func() error { return o.call(http.MethodGet, "applications", nil, new(fields)) })
	return o
}

func (o referenceArgoCD) call(method, path string, body fields, result any) error {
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
	return json.NewDecoder(response.Body).Decode(result)
}

// generate lets the controller reconcile every ApplicationSet, and returns the error of each.
func (o referenceArgoCD) generate(t *testing.T, sets map[string]sample) map[string]string {
	t.Helper()
	var manifests []fields
	for _, set := range sets {
		manifests = append(manifests, set.manifest)
	}
	// An ApplicationSet's status doesn't say when all its Applications exist. But once the controller
	// is watching, its single worker handles ApplicationSets in the order of their creation.
	o.createBefore(t, "first")
	o.createBefore(t, "last", manifests...)
	failures := map[string]string{}
	for _, set := range o.list(t, "argoproj.io", "v1alpha1", "applicationsets") {
		conditions, _, _ := unstructured.NestedSlice(set.Object, "status", "conditions")
		if len(conditions) == 0 {
			failures[set.GetName()] = "the controller panicked"
		}
		for _, condition := range conditions {
			if c, _ := condition.(fields); c["type"] == "ErrorOccurred" && c["status"] == "True" {
				failures[set.GetName()], _ = c["message"].(string)
			}
		}
	}
	return failures
}

// createBefore creates sets, then creates an empty marker ApplicationSet and waits for it.
func (o referenceArgoCD) createBefore(t *testing.T, marker string, sets ...fields) {
	t.Helper()
	text, err := json.Marshal(fields{"apiVersion": "v1", "kind": "List", "items": append(sets, fields{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": fields{"name": marker, "namespace": "argocd"},
		"spec": fields{"generators": []any{}, "template": fields{"metadata": fields{}, "spec": fields{"project": "default", "destination": fields{}}}},
	})})
	check(t, err)
	// Unknown fields are dropped, as they are when Argo CD applies a set.
	o.kubectl(t, string(text), "create", "--validate=false", "-f", "-")
	o.kubectl(t, "", "wait", "--namespace=argocd", "--for=condition=ResourcesUpToDate", "--timeout="+servertest.WaitTimeout.String(), "applicationset/"+marker)
}

// render renders the given Applications and those that ApplicationSets have generated.
func (o referenceArgoCD) render(t *testing.T, applications map[string]sample) map[string]*argoResult {
	t.Helper()
	results := map[string]*argoResult{}
	for _, app := range o.list(t, "argoproj.io", "v1alpha1", "applications") {
		results[app.GetName()] = &argoResult{set: app.GetOwnerReferences()[0].Name, manifest: app.Object}
	}
	stored := len(results)
	for name, app := range applications {
		if results[name] != nil {
			t.Fatalf("the corpus has two Applications named %s", name)
		}
		results[name] = &argoResult{manifest: app.manifest}
		// The server validates and normalises a spec as the application controller would.
		if err := o.call(http.MethodPost, "applications?validate=false", app.manifest, new(fields)); err != nil {
			results[name].failure = err.Error()
		} else {
			stored++
		}
	}
	servertest.Await(t, func() error {
		var list struct{ Items []struct{} }
		if err := o.call(http.MethodGet, "applications", nil, &list); err != nil || len(list.Items) != stored {
			return errors.Join(fmt.Errorf("the server knows %d of %d Applications", len(list.Items), stored), err)
		}
		return nil
	})
	// Render one at a time, because the repo server edits kustomizations in a checkout that concurrent requests share.
	for _, name := range slices.Sorted(maps.Keys(results)) {
		if v := results[name]; v.failure == "" {
			var err error
			if v.objects, err = o.manifests(unstructured.Unstructured{Object: v.manifest}); err != nil {
				v.failure = err.Error()
			}
		}
	}
	return results
}

func (o referenceArgoCD) manifests(app unstructured.Unstructured) ([]fields, error) {
	var result struct{ Manifests []string }
	if err := o.call(http.MethodGet, "applications/"+app.GetName()+"/manifests?appNamespace="+app.GetNamespace(), nil, &result); err != nil {
		return nil, err
	}
	objects := make([]fields, len(result.Manifests))
	for i, text := range result.Manifests {
		if err := kubejson.Unmarshal([]byte(text), &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
