package policy

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/local"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		if worker.Serve(context.Background(), os.Stdin, os.Stdout, "", Kind(Deps{}).Ops) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

type taskFunc func(context.Context, task.Run) error

func (b taskFunc) Run(ctx context.Context, run task.Run) error { return b(ctx, run) }

// testRun is one run of a policy task. Each of its events is "end CLUSTER", "hold CLUSTER APP" for
// an Application that didn't render, or "app CLUSTER APP HOST" for one with an Ingress.
type testRun struct {
	deps           Deps
	settings, rego string
	events         []string
}

func (c testRun) emit(ctx context.Context, run task.Run) (err error) {
	for i := 0; err == nil && i < len(c.events); i++ {
		words := strings.Fields(c.events[i])
		if words[0] == "end" {
			err = run.EndCluster(ctx, task.ClusterEnd{Name: words[1]})
			continue
		}
		cluster := &application.Cluster{Name: words[1], KubeVersion: "1.34.0"}
		result := task.Result{App: &application.Application{Name: words[2], Cluster: cluster}, Tree: run.Sources()[0].Tree, Held: words[0] == "hold"}
		if !result.Held {
			documents, err := manifest.ParseStream([]byte("apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\nhost: " + words[3]))
			if err != nil {
				return err
			}
			result.Objects = []manifest.Object{{Document: documents[0]}}
		}
		err = run.Emit(ctx, result)
	}
	return err
}

// run returns a line for each finding, and for each Result that the task emitted.
func (c testRun) run(t *testing.T) (lines []string) {
	t.Helper()
	kind := func(name string, output, input task.OutputType, do taskFunc) task.Kind {
		return task.Kind{Name: name, Output: output, Decode: func(s task.Settings) task.Task {
			if input != "" {
				s.Input("from", input)
			}
			return do
		}}
	}
	kinds := []task.Kind{
		Kind(c.deps),
		kind("fetch", task.Source, "", func(_ context.Context, run task.Run) error {
			run.Provide(&source.Source{Tree: sourcetest.Tree(map[string]string{"policies/main.rego": "package main\n" + c.rego})})
			return nil
		}),
		kind("render", task.Manifests, task.Source, c.emit),
		kind("sink", task.Publication, task.Manifests, func(ctx context.Context, run task.Run) error {
			return run.Receive(ctx, func(event task.Event) error {
				if result := event.Result; result != nil {
					lines = append(lines, fmt.Sprint(map[bool]string{true: "held ", false: "passed "}[result.Held], result.App.Name))
				}
				return nil
			})
		}),
	}
	config := hcl.Load(hcl.Input{Files: []hcl.File{{Name: "sluice.hcl", Text: []byte(`pipeline "p" {
		task "fetch" "source" {}
		task "render" "manifests" { from = task.source }
		task "sink" "sink" { from = task.rules }
		task "policy" "rules" {
			manifests = task.manifests
			` + c.settings + "\n}\n}")}}})
	plan := pipelines.Compile(config, kinds)["p"]
	if findings := config.Findings(); len(findings) > 0 {
		return []string{findings[0].Message}
	}
	collector, workers := report.NewCollector(), local.New("", os.Args[0], "serve")
	defer workers.Close()
	plan.Run(t.Context(), pipelines.Options{Jobs: 1, Collector: collector, Runtime: workers})
	for _, f := range collector.Report().Findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Clusters))
	}
	slices.Sort(lines)
	return lines
}

const duplicateHosts = `cluster_deny contains {"msg": "clash", "applications": [a.name, b.name]} if {
	some a in input.applications
	some b in input.applications
	a.name < b.name
	a.objects[_].host == b.objects[_].host
}`

func TestFindingsAndHolds(t *testing.T) {
	fleet := []string{"app east a x", "app west d x", "app east b x", "app east c z", "end east"}
	oneApp := application.Filter{Names: []string{"a"}}
	for name, c := range map[string]struct {
		testRun
		want []string
	}{
		"an error holds one Application": {
			testRun{rego: `deny contains "no" if input.host == "z"`, events: fleet},
			[]string{"error main.deny [east]", "held c", "passed a", "passed b", "passed d"}},
		"an equal object is checked again if the rule reads the cluster": {
			testRun{rego: `deny contains "no" if data.sluice.cluster.name == "west"`, events: fleet},
			[]string{"error main.deny [west]", "held d", "passed a", "passed b", "passed c"}},
		"a warning holds nothing": {
			testRun{rego: `application_warn contains "hm" if count(input.objects) == 1`, events: fleet[:1]},
			[]string{"passed a", "warning main.application_warn [east]"}},
		"a cluster rule holds those it names": {
			testRun{rego: duplicateHosts, events: fleet},
			[]string{"error main.cluster_deny [east]", "held a", "held b", "passed c", "passed d"}},
		"a cluster rule that names none holds all": {
			testRun{rego: `cluster_deny contains "crowded" if count(input.applications) > 1`, events: fleet},
			[]string{"error main.cluster_deny [east]", "held a", "held b", "held c", "passed d"}},
		"part of a cluster is not checked": {
			testRun{rego: duplicateHosts, events: []string{"app east a x", "hold east b", "app west d x"}},
			[]string{"error policy-partial-cluster [east]", "held a", "held b", "passed d"}},
		"a cluster that --app narrows is not checked": {
			testRun{deps: Deps{Filter: oneApp}, rego: duplicateHosts, events: fleet[:1]},
			[]string{"passed a", "warning policy-partial-cluster [east]"}},
		"a cluster that --app narrows is not published": {
			testRun{deps: Deps{Filter: oneApp, Publishing: true}, rego: duplicateHosts, events: fleet[:1]},
			[]string{"error policy-partial-cluster [east]", "held a"}},
		"a hold after the cluster's end is passed on": {
			testRun{rego: duplicateHosts, events: []string{"app east a x", "end east", "hold east a"}},
			nil},
		"a rule that fails to evaluate holds the Application": {
			testRun{rego: "v := 1 if input.host\nv := 2 if input.host\ndeny contains \"no\" if v == 3", events: fleet[:1]},
			[]string{"error policy-evaluation [east]", "held a"}},
		"a policy without rules is an error": {testRun{rego: "allow := true", events: fleet}, []string{"error policy-no-rules []"}},
	} {
		c.deps.Cache = reuse.Empty()
		// A timeout sends the work to a child process.
		for _, c.settings = range []string{"", `timeout = "1h"`} {
			got := c.run(t)
			if c.want == nil {
				// Whether the hold or the end is handled first is up to the scheduler. Neither Result may be lost.
				if results := slices.DeleteFunc(got, func(line string) bool { return !strings.HasSuffix(line, " a") }); len(results) != 2 || results[0] != "held a" {
					t.Errorf("%s %s: got %q", name, c.settings, results)
				}
			} else if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%s %s:\n%s", name, c.settings, diff)
			}
		}
	}
}

func TestInvalidSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`packs = ["image-tag"]`:             `Did you mean "image-tags"?`,
		`packs = ["image-registries"]`:      "needs the setting allowed_registries",
		`allowed_registries = ["a.test"]`:   "has no effect",
		`paths = []`:                        "nothing to check",
		`network = ["https://example.com"]`: "not a bare host name",
		`namespaces = ["["]`:                "not a valid pattern",
		`rego_version = "v2"`:               "not one of auto, v0, v1",
	} {
		if got := (testRun{settings: settings}).run(t); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
