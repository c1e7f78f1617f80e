package validate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

func expect(t *testing.T, r *fakeRun, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, r.reported); diff != "" {
		t.Errorf("findings (-want +got):\n%s\n%v", diff, r.findings)
	}
}

func TestOnlyApplicationsThatNeedOtherCRDsWait(t *testing.T) {
	r := &fakeRun{results: []task.Result{
		newResult(t, "a", "user", widget("w", 1)),
		newResult(t, "a", "plain", configMap("name: c")),
		newResult(t, "a", "operator", widgetCRD(5)+widget("own", 1)),
	}}
	// If either of the other two waited, this would never return.
	r.beforeEnd = func() {
		for range 2 {
			if result := <-r.emitted; result.App.Name == "user" {
				t.Error("an Application that uses another's CRD was emitted before its cluster ended")
			}
		}
	}
	expect(t, r.run(t, newTask()))
	if last := <-r.emitted; last.App.Name != "user" || r.summary != "4 objects checked" {
		t.Errorf("last came %s, and the summary is %q", last.App.Name, r.summary)
	}
}

func TestOrderOfArrivalChangesNothing(t *testing.T) {
	results := []task.Result{
		newResult(t, "a", "first", widgetCRD(5)),
		newResult(t, "a", "second", widgetCRD(9)+widget("own", 7)),
		newResult(t, "a", "user", widget("w", 7)),
		newResult(t, "b", "operator", widgetCRD(9)),
		newResult(t, "b", "user", widget("w", 7)),
		newResult(t, "c", "user", widget("w", 7)),
	}
	random, v := rand.New(rand.NewPCG(1, 2)), newTask()
	for range 30 {
		random.Shuffle(len(results), func(i, c int) { results[i], results[c] = results[c], results[i] })
		r := (&fakeRun{results: results}).run(t, v)
		expect(t, r,
			"a/first warning object-owned-twice CustomResourceDefinition/widgets.example.com",
			"a/second warning object-owned-twice CustomResourceDefinition/widgets.example.com",
			"a/user error schema-invalid-value Widget/w",
			"c/user warning schema-missing Widget/w",
		)
		if want := "6 objects checked, 1 without a schema, 1 held"; r.summary != want || len(r.emitted) != len(results) {
			t.Fatalf("emitted %d, with the summary %q", len(r.emitted), r.summary)
		}
	}
}

func TestAnObjectIsCheckedOnce(t *testing.T) {
	c, files := newObjectChecker(), worker.Files{"object": []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"No"}}`)}
	request := checkRequest{Minor: 34, Objects: []objectCheck{{Object: "object"}}}
	first, err := c.checkAll(t.Context(), request, files)
	if err != nil || len(first[0].Findings) != 1 {
		t.Fatalf("got %v, %v", first, err)
	}
	// Without the file, only a cache hit can succeed.
	if again, err := c.checkAll(t.Context(), request, nil); err != nil || !cmp.Equal(first, again) {
		t.Errorf("got %v, %v", again, err)
	}
	request.Minor = 33
	if _, err := c.checkAll(t.Context(), request, nil); err == nil {
		t.Error("the outcome for one Kubernetes version was reused for another")
	}
}

func TestDuplicateObjects(t *testing.T) {
	to := func(result task.Result, instance string, destination application.Destination) task.Result {
		result.App.Cluster.Instance, result.App.Destination = instance, destination
		return result
	}
	shared := configMap("name: c, namespace: shared")
	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}"
	twice := func(object string, apps ...string) (want []string) {
		for _, app := range apps {
			want = append(want, app+" warning object-owned-twice "+object)
		}
		return want
	}
	for name, test := range map[string]struct {
		results []task.Result
		want    []string
	}{
		"default namespaces differ": {[]task.Result{newResult(t, "a", "x", configMap("name: c")), newResult(t, "a", "y", configMap("name: c"))}, nil},
		"clusters differ":           {[]task.Result{newResult(t, "a", "x", shared), newResult(t, "b", "x", shared)}, nil},
		"one Application, twice":    {[]task.Result{newResult(t, "a", "x", shared), newResult(t, "a", "x", shared)}, nil},
		"generated names":           {[]task.Result{newResult(t, "a", "x", strings.Repeat(configMap("generateName: c-"), 2))}, nil},
		"cluster-scoped":            {[]task.Result{newResult(t, "a", "x", role), newResult(t, "a", "y", role)}, twice("ClusterRole/r", "a/x", "a/y")},
		"written and default namespace": {
			[]task.Result{newResult(t, "a", "shared", configMap("name: c")), newResult(t, "a", "y", shared)}, twice("ConfigMap/c", "a/shared", "a/y"),
		},
		"two clusters on one hub": {[]task.Result{
			to(newResult(t, "a", "x", shared), "hub", application.Destination{Server: "https://kubernetes.default.svc"}),
			to(newResult(t, "b", "x", shared), "hub", application.Destination{Name: "hub"}),
			to(newResult(t, "c", "x", shared), "other", application.Destination{Name: "in-cluster"}),
		}, twice("ConfigMap/c", "a/x", "b/x")},
		"repeated": {[]task.Result{newResult(t, "a", "shared", shared+configMap("name: c"))}, []string{"a/shared warning object-repeated ConfigMap/c"}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, (&fakeRun{results: test.results}).run(t, newTask()), test.want...) })
	}
}

func TestSizeLimits(t *testing.T) {
	sized := func(size int, annotations string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {%s}}, data: {a: %s}}\n", annotations, strings.Repeat("x", size))
	}
	const serverSide = `{"syncOptions":["ServerSideApply=true"]}`
	for name, test := range map[string]struct{ stream, policy, want string }{
		"just fits":                       {sized(261_000, ""), "", ""},
		"too large":                       {sized(262_144, ""), "", ruleLargeObject},
		"annotations count twice":         {sized(1, "note: "+strings.Repeat("x", 140_000)), "", ruleLargeObject},
		"option on the Application":       {sized(262_144, ""), serverSide, ""},
		"option on the object":            {sized(262_144, `argocd.argoproj.io/sync-options: "Prune=false, Replace=true"`), "", ""},
		"option overridden by the object": {sized(262_144, "argocd.argoproj.io/sync-options: ServerSideApply=false"), serverSide, ruleLargeObject},
		"too large for etcd":              {sized(1_600_000, ""), serverSide, ruleLargeObject},
		"too large for a repository":      {strings.Repeat(sized(1_000_000, ""), 10), serverSide, ruleLargeApplication},
	} {
		result := newResult(t, "a", "x", test.stream)
		result.App.ArgoCD.SyncPolicy = json.RawMessage(test.policy)
		got := ""
		for _, f := range new(sizeChecker).check(result) {
			got += f.Rule
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCRDFileFormats(t *testing.T) {
	clean := "# The operator.\n" + configMap("name: c") + widgetCRD(5)
	for name, text := range map[string]string{
		"clean":    clean,
		"Windows":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM, ---": "\ufeff" + widgetCRD(5) + "---\n# The end.",
		"List":     `{"apiVersion": "v1", "kind": "List", "items": [` + string(newResult(t, "", "", widgetCRD(5)).Objects[0].JSON) + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			r := &fakeRun{files: repository{"schemas/crds/w.YAML": text}, results: []task.Result{newResult(t, "a", "x", widget("w", 7))}}
			expect(t, r.run(t, newTask()), "a/x error schema-invalid-value Widget/w")
		})
	}

	t.Run("a broken file holds only the Applications with custom kinds", func(t *testing.T) {
		r := &fakeRun{
			files:   repository{"schemas/crds/w.yaml": strings.ReplaceAll(clean, "  scope:", "\tscope:")},
			results: []task.Result{newResult(t, "a", "x", widget("w", 1)), newResult(t, "a", "y", configMap("name: c"))},
		}
		expect(t, r.run(t, newTask()), "a/x error yaml-syntax ")
		if got := r.findings[0].Position(); got != "schemas/crds/w.yaml:10" {
			t.Errorf("the finding is at %s", got)
		}
	})
}
