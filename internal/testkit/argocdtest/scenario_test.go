//go:build servers && linux

package argocdtest

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// changes maps each workload that changed to "created", "updated", "replaced" or "deleted".
func changes(before, after map[string]*unstructured.Unstructured) map[string]string {
	changed := map[string]string{}
	for name, was := range before {
		switch is, exists := after[name]; {
		case !exists:
			changed[name] = "deleted"
		case is.GetUID() != was.GetUID():
			changed[name] = "replaced"
		case !cmp.Equal(is, was):
			changed[name] = "updated"
		}
	}
	for name := range after {
		if _, existed := before[name]; !existed {
			changed[name] = "created"
		}
	}
	return changed
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// scenario runs steps that build on each other.
type scenario struct {
	t        *testing.T
	clusters []*cluster
}

// step runs act and checks that exactly the wanted workloads change. A failure skips the remaining steps.
func (s scenario) step(name string, want map[string]string, act func(t *testing.T)) {
	s.t.Helper()
	passed := s.t.Run(name, func(t *testing.T) {
		before := workloads(t, s.clusters...)
		act(t)
		after := workloads(t, s.clusters...)
		if got := changes(before, after); !maps.Equal(got, want) {
			t.Fatalf("changes to workloads (-want +got):\n%s\nin full (-before +after):\n%s", cmp.Diff(want, got), cmp.Diff(before, after))
		}
	})
	if !passed {
		s.t.FailNow()
	}
}

// objects returns the names of the objects that an element of the example fleet creates on each cluster.
func objects(element string, clusters ...string) (names []string) {
	for _, cluster := range clusters {
		for _, object := range map[string][]string{
			"cluster-info":     {"ConfigMap/cluster-info"},
			"network-baseline": {"NetworkPolicy/trusted-ranges"},
			"web":              {"Deployment/web", "Service/web"},
		}[element] {
			names = append(names, cluster+"/"+element+"/"+object)
		}
		names = append(names, cluster+"/"+element+"/Namespace/"+element)
	}
	return names
}

func all(change string, names ...[]string) map[string]string {
	changed := map[string]string{}
	for _, name := range slices.Concat(names...) {
		changed[name] = change
	}
	return changed
}
