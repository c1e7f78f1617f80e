//go:build servers

package kube_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
)

func TestAgreementWithServer(t *testing.T) {
	server := startRealServer(t)
	minor := server.pulled.Minor()
	builtin := newWidgetValidator(minor)

	for name, samples := range map[string][]sample{"corpus": loadSamples(t), "written without the rules": loadIndependent(t)} {
		t.Run(name, func(t *testing.T) {
			var score tally
			for _, s := range samples {
				rejection := server.rejection(t, s.object)
				if minor == catalog.NewestCaptured && (rejection != nil) != s.serverRefuses {
					t.Errorf("%s: the test expects a different result from the server, which returned: %v", s.name, rejection)
				}
				score.add(t, s, rejection, builtin.check(t, s.object))
			}
			score.log(t, server)
			if score.refused < 150 || len(score.kinds) < 20 || score.caught*100 < score.refused*97 {
				t.Error("want at least 150 invalid objects of 20 kinds, and 97% of them refused")
			}
		})
	}

	// These mistakes are generated, so they are not biased towards the rules that exist.
	t.Run("every field corrupted", func(t *testing.T) {
		var score tally
		for _, f := range loadCorpus(t) {
			for _, s := range corruptEachField(f.Object) {
				score.add(t, s, server.rejection(t, s.object), builtin.check(t, s.object))
			}
		}
		score.log(t, server)
		if score.caught*100 < score.refused*97 {
			t.Error("want 97% refused")
		}
	})

	t.Run("pulled schemas replace a CustomResourceDefinition", func(t *testing.T) {
		pulled := kube.NewValidator(must(catalog.Parse(must(server.pulled.Encode()))), minor)
		for _, s := range loadSamples(t) {
			if s.object["kind"] != "Widget" {
				continue
			}
			result := must(pulled.Check(t.Context(), must(json.Marshal(s.object)), kube.Source{}))
			if result.Unchecked || finding.HasError(result.Findings) != s.serverRefuses {
				t.Errorf("%s: got %+v", s.name, result)
			}
		}
	})
}

// loadIndependent returns objects that were written without sight of Sluice's rules. Don't add to them to go with a new rule.
func loadIndependent(t *testing.T) (samples []sample) {
	t.Helper()
	for _, file := range []string{"valid.yaml", "invalid.yaml"} {
		for _, d := range must(manifest.ParseStream(must(os.ReadFile("testdata/independent/" + file)))) {
			s := sample{name: d.Label(), serverRefuses: file == "invalid.yaml"}
			if err := json.Unmarshal(d.JSON, &s.object); err != nil {
				t.Fatal(err)
			}
			samples = append(samples, s)
		}
	}
	return samples
}

type tally struct {
	accepted, refused, caught int
	kinds                     map[any]bool
}

func (c *tally) add(t *testing.T, s sample, rejection error, result kube.Result) {
	t.Helper()
	refused := finding.HasError(result.Findings)
	if rejection == nil {
		c.accepted++
		if refused {
			t.Errorf("%s: the server accepts it, and Sluice says %v", s.name, result.Findings)
		}
		return
	}
	c.refused++
	if c.kinds == nil {
		c.kinds = map[any]bool{}
	}
	if !result.Unchecked && !slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Rule == kube.RuleUnknownAPI }) {
		c.kinds[s.object["kind"]] = true
	}
	if refused {
		c.caught++
	} else if testing.Verbose() {
		t.Logf("missed %s: %.300v", s.name, rejection)
	}
}

func (c *tally) log(t *testing.T, server *realServer) {
	t.Helper()
	t.Logf("%s accepts %d objects and refuses %d, of %d kinds; Sluice refuses %d of those (%.1f%%)",
		server.pulled.Version(), c.accepted, c.refused, len(c.kinds), c.caught, 100*float64(c.caught)/float64(c.refused))
}

// corruptEachField removes, empties and garbles each field in turn. It omits wrong types, which are too easy to catch.
func corruptEachField(object map[string]any) []sample {
	var samples []sample
	var visit func(path []string, value any, removable bool)
	visit = func(path []string, value any, removable bool) {
		replacements := []any{nil}
		if removable {
			replacements = append(replacements, remove)
		}
		switch value := value.(type) {
		case string:
			replacements = append(replacements, "", "Not valid!", "other", strings.Repeat("long", 70))
		case float64:
			replacements = append(replacements, -1.0, 0.0, 1e6)
		case bool:
			replacements = append(replacements, !value)
		case []any:
			replacements = append(replacements, []any{}, slices.Concat(value, value))
			for i, item := range value {
				visit(append(slices.Clip(path), strconv.Itoa(i)), item, false)
			}
		case map[string]any:
			replacements = append(replacements, map[string]any{})
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(append(slices.Clip(path), name), value[name], true)
			}
		}
		for _, replacement := range replacements {
			corrupted := runtime.DeepCopyJSON(object)
			set(corrupted, path, replacement)
			samples = append(samples, sample{name: fmt.Sprintf("%s %s=%.20s", object["kind"], strings.Join(path, "."), must(json.Marshal(replacement))), object: corrupted})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if name != "apiVersion" && name != "kind" {
			visit([]string{name}, object[name], true)
		}
	}
	return samples
}

// realServer is a real API server that serves the Widget kind.
type realServer struct {
	client rest.Interface
	mapper meta.RESTMapper
	pulled *catalog.Catalog
}

func startRealServer(t *testing.T) *realServer {
	// These plugins reject a Pod because other objects are missing from the cluster, which says nothing about the Pod itself.
	server := kubetest.Start(t, "--disable-admission-plugins=ServiceAccount,Priority,RuntimeClass")
	client := must(discovery.NewDiscoveryClientForConfig(server.Config))
	rs := &realServer{client: client.RESTClient()}
	err := rs.client.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").Body(widgetCRD()).Do(t.Context()).Error()
	if err != nil {
		t.Fatal(err)
	}
	err = wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		rs.pulled, _, err = catalog.Capture(ctx, server.Config)
		return err == nil && slices.ContainsFunc(rs.pulled.Kinds(), func(kind catalog.Kind) bool {
			return kind.APIVersion == "example.com/v1" && kind.Custom
		}), nil
	})
	if err != nil {
		t.Fatalf("waiting for the Widget kind: %v", err)
	}
	rs.mapper = restmapper.NewDiscoveryRESTMapper(must(restmapper.GetAPIGroupResources(client)))
	return rs
}

// rejection returns the server's error for a dry-run create with strict validation, or nil.
func (rs *realServer) rejection(t *testing.T, fields map[string]any) error {
	t.Helper()
	object := unstructured.Unstructured{Object: fields}
	gvk := object.GroupVersionKind()
	mapping, err := rs.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return err
	}
	prefix := "/apis"
	if gvk.Group == "" {
		prefix = "/api"
	}
	var status int
	result := rs.client.Post().AbsPath(prefix, gvk.Group, gvk.Version).
		NamespaceIfScoped(cmp.Or(object.GetNamespace(), "default"), mapping.Scope.Name() == meta.RESTScopeNameNamespace).
		Resource(mapping.Resource.Resource).Param("dryRun", "All").Param("fieldValidation", "Strict").
		SetHeader("Content-Type", "application/json").Body(must(json.Marshal(fields))).Do(t.Context()).StatusCode(&status)
	if status == 0 || status == http.StatusUnauthorized || status == http.StatusTooManyRequests {
		t.Fatalf("the server did not validate the object: %v", result.Error())
	}
	return result.Error()
}
