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

func expect(t *testing.T, r *recorder, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, r.reported); diff != "" {
		t.Errorf("findings (-want +got):\n%s\n%v", diff, r.findings)
	}
}

func TestOnlyUsersOfOthersDefinitionsWait(t *testing.T) {
	r := &recorder{items: []task.Result{
		newItem(t, "a", "user", widget("w", 1)),
		newItem(t, "a", "plain", configMap("name: c")),
		newItem(t, "a", "operator", widgetDefinition(5)+widget("own", 1)),
	}}
	// If either of the other two waited, this would never return.
	r.beforeEnd = func() {
		for range 2 {
			if item := <-r.emitted; item.App.Name == "user" {
				t.Error("the user of a definition went out before its cluster ended")
			}
		}
	}
	expect(t, r.run(t, newTask()))
	if last := <-r.emitted; last.App.Name != "user" || r.summary != "4 objects checked" {
		t.Errorf("last came %s, and the summary is %q", last.App.Name, r.summary)
	}
}

func TestOrderOfArrivalChangesNothing(t *testing.T) {
	items := []task.Result{
		newItem(t, "a", "first", widgetDefinition(5)),
		newItem(t, "a", "second", widgetDefinition(9)+widget("own", 7)),
		newItem(t, "a", "user", widget("w", 7)),
		newItem(t, "b", "operator", widgetDefinition(9)),
		newItem(t, "b", "user", widget("w", 7)),
		newItem(t, "c", "user", widget("w", 7)),
	}
	random, v := rand.New(rand.NewPCG(1, 2)), newTask()
	for range 30 {
		random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		r := (&recorder{items: items}).run(t, v)
		expect(t, r,
			"a/first warning object-owned-twice CustomResourceDefinition/widgets.example.com",
			"a/second warning object-owned-twice CustomResourceDefinition/widgets.example.com",
			"a/user error schema-invalid-value Widget/w",
			"c/user warning schema-missing Widget/w",
		)
		if want := "6 objects checked, 1 without a schema, 1 held"; r.summary != want || len(r.emitted) != len(items) {
			t.Fatalf("emitted %d, with the summary %q", len(r.emitted), r.summary)
		}
	}
}

func TestADocumentIsJudgedOnce(t *testing.T) {
	j, files := newJudge(), worker.Files{"object": []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"No"}}`)}
	u := unit{Minor: 34, Subjects: []subject{{Object: "object"}}}
	first, err := j.judge(t.Context(), u, files)
	if err != nil || len(first[0].Findings) != 1 {
		t.Fatalf("got %v, %v", first, err)
	}
	// Without the file, only memory can answer.
	if again, err := j.judge(t.Context(), u, nil); err != nil || !cmp.Equal(first, again) {
		t.Errorf("got %v, %v", again, err)
	}
	u.Minor = 33
	if _, err := j.judge(t.Context(), u, nil); err == nil {
		t.Error("the verdict for one version was given for another")
	}
}

func TestOwnership(t *testing.T) {
	to := func(item task.Result, instance string, destination application.Destination) task.Result {
		item.App.Cluster.Instance, item.App.Destination = instance, destination
		return item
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
		items []task.Result
		want  []string
	}{
		"default namespaces differ": {[]task.Result{newItem(t, "a", "x", configMap("name: c")), newItem(t, "a", "y", configMap("name: c"))}, nil},
		"clusters differ":           {[]task.Result{newItem(t, "a", "x", shared), newItem(t, "b", "x", shared)}, nil},
		"one Application, twice":    {[]task.Result{newItem(t, "a", "x", shared), newItem(t, "a", "x", shared)}, nil},
		"generated names":           {[]task.Result{newItem(t, "a", "x", strings.Repeat(configMap("generateName: c-"), 2))}, nil},
		"cluster-scoped":            {[]task.Result{newItem(t, "a", "x", role), newItem(t, "a", "y", role)}, twice("ClusterRole/r", "a/x", "a/y")},
		"written and default namespace": {
			[]task.Result{newItem(t, "a", "shared", configMap("name: c")), newItem(t, "a", "y", shared)}, twice("ConfigMap/c", "a/shared", "a/y"),
		},
		"two clusters on one hub": {[]task.Result{
			to(newItem(t, "a", "x", shared), "hub", application.Destination{Server: "https://kubernetes.default.svc"}),
			to(newItem(t, "b", "x", shared), "hub", application.Destination{Name: "hub"}),
			to(newItem(t, "c", "x", shared), "other", application.Destination{Name: "in-cluster"}),
		}, twice("ConfigMap/c", "a/x", "b/x")},
		"repeated": {[]task.Result{newItem(t, "a", "shared", shared+configMap("name: c"))}, []string{"a/shared warning object-repeated ConfigMap/c"}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, (&recorder{items: test.items}).run(t, newTask()), test.want...) })
	}
}

func TestOversize(t *testing.T) {
	sized := func(size int, annotations string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {%s}}, data: {a: %s}}\n", annotations, strings.Repeat("x", size))
	}
	const serverSide = `{"syncOptions":["ServerSideApply=true"]}`
	for name, test := range map[string]struct{ stream, policy, want string }{
		"just fits":                  {sized(261_000, ""), "", ""},
		"too large":                  {sized(262_144, ""), "", ruleLargeObject},
		"annotations count twice":    {sized(1, "note: "+strings.Repeat("x", 140_000)), "", ruleLargeObject},
		"option on the Application":  {sized(262_144, ""), serverSide, ""},
		"option on the object":       {sized(262_144, `argocd.argoproj.io/sync-options: "Prune=false, Replace=true"`), "", ""},
		"option taken back":          {sized(262_144, "argocd.argoproj.io/sync-options: ServerSideApply=false"), serverSide, ruleLargeObject},
		"too large for etcd":         {sized(1_600_000, ""), serverSide, ruleLargeObject},
		"too large for a repository": {strings.Repeat(sized(1_000_000, ""), 10), serverSide, ruleLargeApplication},
	} {
		item := newItem(t, "a", "x", test.stream)
		item.App.ArgoCD.SyncPolicy = json.RawMessage(test.policy)
		got := ""
		for _, f := range new(scales).oversize(item) {
			got += f.Rule
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestDefinitionFilesAsPeopleSaveThem(t *testing.T) {
	clean := "# The operator.\n" + configMap("name: c") + widgetDefinition(5)
	for name, text := range map[string]string{
		"clean":    clean,
		"Windows":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM, ---": "\ufeff" + widgetDefinition(5) + "---\n# The end.",
		"List":     `{"apiVersion": "v1", "kind": "List", "items": [` + string(newItem(t, "", "", widgetDefinition(5)).Objects[0].JSON) + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			r := &recorder{files: repository{"schemas/crds/w.YAML": text}, items: []task.Result{newItem(t, "a", "x", widget("w", 7))}}
			expect(t, r.run(t, newTask()), "a/x error schema-invalid-value Widget/w")
		})
	}

	t.Run("a broken one holds only its users", func(t *testing.T) {
		r := &recorder{
			files: repository{"schemas/crds/w.yaml": strings.ReplaceAll(clean, "  scope:", "\tscope:")},
			items: []task.Result{newItem(t, "a", "x", widget("w", 1)), newItem(t, "a", "y", configMap("name: c"))},
		}
		expect(t, r.run(t, newTask()), "a/x error yaml-syntax ")
		if got := r.findings[0].Position(); got != "schemas/crds/w.yaml:10" {
			t.Errorf("the finding is at %s", got)
		}
	})
}
