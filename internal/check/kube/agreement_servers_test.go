//go:build servers

package kube_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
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
	"github.com/sluice-run/sluice/internal/check/kube/kubetest"
	"github.com/sluice-run/sluice/internal/model/finding"
)

func TestAgreementWithServer(t *testing.T) {
	server := startOracle(t)
	minor := server.pulled.Minor()
	builtin := newJudge(minor)

	t.Run("corpus", func(t *testing.T) {
		var score tally
		for _, s := range loadSamples(t) {
			refusal := server.refusal(t, s.object)
			if minor == catalog.NewestMinor && (refusal != nil) != s.serverRefuses {
				t.Errorf("%s: the corpus has the server's verdict wrong; it said: %v", s.name, refusal)
			}
			score.add(t, s, refusal, builtin.check(t, s.object))
		}
		score.log(t, server)
		if score.refused < 150 || len(score.kinds) < 25 || score.caught*10 < score.refused*9 {
			t.Error("want at least 150 invalid objects of 25 kinds, and 90% of them refused")
		}
	})

	// Nobody chose these mistakes with the rules in mind.
	t.Run("every field spoilt", func(t *testing.T) {
		var score tally
		for _, f := range loadFamilies(t) {
			for _, s := range spoil(f.Object) {
				score.add(t, s, server.refusal(t, s.object), builtin.check(t, s.object))
			}
		}
		score.log(t, server)
		if score.caught*10 < score.refused*9 {
			t.Error("want 90% refused")
		}
	})

	t.Run("pulled schemas stand in for a CustomResourceDefinition", func(t *testing.T) {
		pulled := kube.NewValidator(must(catalog.Parse(must(server.pulled.Encode()))), minor)
		for _, s := range loadSamples(t) {
			if s.object["kind"] != "Widget" {
				continue
			}
			verdict := must(pulled.Check(t.Context(), must(json.Marshal(s.object)), kube.Source{}))
			if verdict.Unchecked || finding.HasError(verdict.Findings) != s.serverRefuses {
				t.Errorf("%s: got %+v", s.name, verdict)
			}
		}
	})
}

type tally struct {
	accepted, refused, caught int
	kinds                     map[any]bool
}

func (y *tally) add(t *testing.T, s sample, refusal error, verdict kube.Verdict) {
	t.Helper()
	refused := finding.HasError(verdict.Findings)
	if refusal == nil {
		y.accepted++
		if refused {
			t.Errorf("%s: the server accepts it, and Sluice says %v", s.name, verdict.Findings)
		}
		return
	}
	y.refused++
	if y.kinds == nil {
		y.kinds = map[any]bool{}
	}
	if !verdict.Unchecked && !slices.ContainsFunc(verdict.Findings, func(f finding.Finding) bool { return f.Rule == kube.RuleUnknownAPI }) {
		y.kinds[s.object["kind"]] = true
	}
	if refused {
		y.caught++
	} else if testing.Verbose() {
		t.Logf("missed %s: %.300v", s.name, refusal)
	}
}

func (y *tally) log(t *testing.T, server *oracle) {
	t.Helper()
	t.Logf("%s accepts %d objects and refuses %d, of %d kinds; Sluice refuses %d of those (%.1f%%)",
		server.pulled.Version(), y.accepted, y.refused, len(y.kinds), y.caught, 100*float64(y.caught)/float64(y.refused))
}

// spoil removes, empties and garbles each field in turn. It leaves out wrong types, which are too easy to catch.
func spoil(object map[string]any) []sample {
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
			spoilt := runtime.DeepCopyJSON(object)
			set(spoilt, path, replacement)
			samples = append(samples, sample{name: fmt.Sprintf("%s %s=%.20s", object["kind"], strings.Join(path, "."), must(json.Marshal(replacement))), object: spoilt})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if name != "apiVersion" && name != "kind" {
			visit([]string{name}, object[name], true)
		}
	}
	return samples
}

// oracle is a real API server that serves the Widget kind.
type oracle struct {
	client rest.Interface
	mapper meta.RESTMapper
	pulled *catalog.Catalog
}

func startOracle(t *testing.T) *oracle {
	// These plugins refuse a Pod for what else the cluster lacks, which says nothing of the Pod.
	server := kubetest.Start(t, "--disable-admission-plugins=ServiceAccount,Priority,RuntimeClass")
	client := must(discovery.NewDiscoveryClientForConfig(server.Config))
	o := &oracle{client: client.RESTClient()}
	err := o.client.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").Body(widgetCRD()).Do(t.Context()).Error()
	if err != nil {
		t.Fatal(err)
	}
	err = wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		o.pulled, _, err = catalog.Capture(ctx, server.Config)
		return err == nil && slices.ContainsFunc(o.pulled.Kinds(), func(kind catalog.Kind) bool {
			return kind.APIVersion == "example.com/v1" && kind.Custom
		}), nil
	})
	if err != nil {
		t.Fatalf("waiting for the Widget kind: %v", err)
	}
	o.mapper = restmapper.NewDiscoveryRESTMapper(must(restmapper.GetAPIGroupResources(client)))
	return o
}

// refusal is the server's reason for refusing a strict dry run of a create, or nil.
func (o *oracle) refusal(t *testing.T, fields map[string]any) error {
	t.Helper()
	object := unstructured.Unstructured{Object: fields}
	gvk := object.GroupVersionKind()
	mapping, err := o.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return err
	}
	prefix := "/apis"
	if gvk.Group == "" {
		prefix = "/api"
	}
	var status int
	result := o.client.Post().AbsPath(prefix, gvk.Group, gvk.Version).
		NamespaceIfScoped(cmp.Or(object.GetNamespace(), "default"), mapping.Scope.Name() == meta.RESTScopeNameNamespace).
		Resource(mapping.Resource.Resource).Param("dryRun", "All").Param("fieldValidation", "Strict").
		SetHeader("Content-Type", "application/json").Body(must(json.Marshal(fields))).Do(t.Context()).StatusCode(&status)
	if status == 0 || status == http.StatusUnauthorized || status == http.StatusTooManyRequests {
		t.Fatalf("the server gave no verdict: %v", result.Error())
	}
	return result.Error()
}
