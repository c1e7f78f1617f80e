//go:build servers

package kube_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
)

func TestUpdatesAgreeWithServer(t *testing.T) {
	server := startUpdateServer(t)
	pairs := loadPairs(t)
	if invalid := server.invalid(t, pairs); len(invalid) > 0 {
		t.Fatalf("both versions must be valid, but these are not: %v", invalid)
	}
	predict := newPairPredictor(server.version)
	var refused, caught int
	for i, happened := range server.sync(t, pairs) {
		p := pairs[i]
		if must(catalog.ParseMinor(server.version)) == catalog.NewestCaptured && happened != p.onServer {
			t.Errorf("%s: the corpus expects %s from the server, and got %s", p.name, p.onServer, happened)
		}
		switch got := predict(p); {
		case happened == change.Refused:
			if refused++; got.Action == change.Refused {
				caught++
			}
		case got.Action == change.Refused:
			t.Errorf("%s: the server accepts it, and Sluice says %v", p.name, got.Findings)
		}
	}
	t.Logf("%s refuses %d of %d updates; Sluice predicts %d of those (%.1f%%)", server.version, refused, len(pairs), caught, 100*float64(caught)/float64(refused))
	if refused < 100 || len(pairs)-refused < 100 || caught*100 < refused*95 {
		t.Error("want at least 100 accepted and 100 refused updates, and 95% of the refusals predicted")
	}
}

// updateServer is a real API server, to which kubectl sends objects with the commands that Argo CD runs.
type updateServer struct {
	client                     rest.Interface
	kubeconfig, cache, version string
}

func startUpdateServer(t *testing.T) *updateServer {
	// No controller runs that would remove this plugin's finalizer from a deleted claim.
	server := kubetest.Start(t, "--disable-admission-plugins=StorageObjectInUseProtection,ResourceQuota")
	client := must(discovery.NewDiscoveryClientForConfig(server.Config))
	s := &updateServer{client.RESTClient(), server.Kubeconfig, t.TempDir(), must(client.ServerVersion()).GitVersion}
	s.kubectl(t, []*manifest.Document{
		databaseCRD(),
		must(manifest.Parse([]byte("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}"))).Documents[0],
		must(manifest.Parse([]byte("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard}, provisioner: example.com/disk, allowVolumeExpansion: true}"))).Documents[0],
	}, "create")
	s.kubectl(t, []*manifest.Document{databaseCRD()}, "wait", "--for=condition=Established")
	return s
}

// kubectl returns the command's output. It carries on after an object that fails, so the caller must look at what the server has.
func (s *updateServer) kubectl(t *testing.T, objects []*manifest.Document, args ...string) []byte {
	t.Helper()
	if len(objects) == 0 {
		return nil
	}
	var input, problems bytes.Buffer
	for _, object := range objects {
		input.Write(object.JSON)
	}
	cmd := exec.CommandContext(t.Context(), "kubectl", append(args, "--filename=-", "--kubeconfig="+s.kubeconfig, "--cache-dir="+s.cache)...)
	cmd.Stdin, cmd.Stderr = &input, &problems
	output, err := cmd.Output()
	if exit := (*exec.ExitError)(nil); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return output
}

// objects runs kubectl, and returns the objects that it prints by their kind and name.
func (s *updateServer) objects(t *testing.T, objects []*manifest.Document, args ...string) map[string]*unstructured.Unstructured {
	t.Helper()
	found := map[string]*unstructured.Unstructured{}
	for decoder := json.NewDecoder(bytes.NewReader(s.kubectl(t, objects, append(args, "--output=json")...))); decoder.More(); {
		var printed unstructured.UnstructuredList
		if err := decoder.Decode(&printed); err != nil {
			t.Fatal(err)
		}
		for _, object := range append(printed.Items, unstructured.Unstructured{Object: printed.Object}) {
			found[object.GetKind()+"/"+object.GetName()] = &object
		}
	}
	return found
}

// invalid returns the names of the pairs whose second version the server wouldn't create either.
func (s *updateServer) invalid(t *testing.T, pairs []pair) (names []string) {
	_, afters := versionsOf(pairs, func(pair) bool { return true })
	created := s.objects(t, afters, "create", "--dry-run=server")
	for _, p := range pairs {
		if created[p.after.Label()] == nil {
			names = append(names, p.name)
		}
	}
	return names
}

// sync applies both versions of each pair in turn, and returns what the second did.
func (s *updateServer) sync(t *testing.T, pairs []pair) (actions []change.Action) {
	commands := []struct {
		options        string
		create, update []string
	}{
		{"", []string{"apply"}, []string{"apply"}},
		{"Force=true", []string{"apply"}, []string{"apply", "--force"}},
		{"ServerSideApply=true", []string{"apply", "--server-side"}, []string{"apply", "--server-side", "--force-conflicts"}},
		{"Replace=true", []string{"create"}, []string{"replace"}},
		{"Force=true,Replace=true", []string{"create"}, []string{"replace", "--force"}},
	}
	for _, c := range commands {
		befores, _ := versionsOf(pairs, func(p pair) bool { return p.options == c.options })
		s.kubectl(t, befores, c.create...)
	}
	definitions, _ := versionsOf(pairs, func(p pair) bool { return p.before.Kind == "CustomResourceDefinition" })
	s.kubectl(t, definitions, "wait", "--for=condition=Established")
	all, _ := versionsOf(pairs, func(pair) bool { return true })
	s.bindClaims(t, s.objects(t, slices.DeleteFunc(slices.Clone(all), func(d *manifest.Document) bool { return d.Kind != "PersistentVolumeClaim" }), "get"))
	stored := s.objects(t, all, "get")

	_, bindings := versionsOf(pairs, func(p pair) bool { return p.options == "" && strings.HasPrefix(p.after.APIVersion, "rbac.") })
	s.kubectl(t, bindings, "auth", "reconcile")
	for _, c := range commands {
		_, afters := versionsOf(pairs, func(p pair) bool { return p.options == c.options })
		s.kubectl(t, afters, c.update...)
	}
	live := s.objects(t, all, "get")
	for _, p := range pairs {
		if stored[p.before.Label()] == nil || live[p.before.Label()] == nil {
			t.Fatalf("%s: the server doesn't have the object", p.name)
		}
		actions = append(actions, whatHappened(stored[p.before.Label()], live[p.before.Label()]))
	}
	return actions
}

// bindClaims gives each claim the status that it has once it is in use.
func (s *updateServer) bindClaims(t *testing.T, objects map[string]*unstructured.Unstructured) {
	for _, claim := range objects {
		if size, found, _ := unstructured.NestedString(claim.Object, "spec", "resources", "requests", "storage"); found {
			err := s.client.Patch("application/merge-patch+json").AbsPath("/api/v1/namespaces/default/persistentvolumeclaims", claim.GetName(), "status").
				Body([]byte(`{"status": {"phase": "Bound", "capacity": {"storage": "` + size + `"}}}`)).Do(t.Context()).Error()
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func whatHappened(stored, live *unstructured.Unstructured) change.Action {
	template := func(object *unstructured.Unstructured) any {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
		return value
	}
	switch {
	case live.GetAnnotations()[versionKey] != "after":
		return change.Refused
	case live.GetUID() != stored.GetUID():
		return change.Replace
	case !reflect.DeepEqual(template(stored), template(live)):
		return change.Restart
	}
	return change.Update
}

func versionsOf(pairs []pair, selects func(pair) bool) (befores, afters []*manifest.Document) {
	for _, p := range pairs {
		if selects(p) {
			befores, afters = append(befores, p.before), append(afters, p.after)
		}
	}
	return befores, afters
}
