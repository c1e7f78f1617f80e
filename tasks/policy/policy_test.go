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

type body func(context.Context, task.Run) error

func (b body) Run(ctx context.Context, run task.Run) error { return b(ctx, run) }

// trial is one run of a policy task. Each of its events is "end CLUSTER", "hold CLUSTER APP" for
// an Application that didn't render, or "app CLUSTER APP HOST" for one with an Ingress.
type trial struct {
	deps           Deps
	settings, rego string
	events         []string
}

func (c trial) emit(ctx context.Context, run task.Run) (err error) {
	for i := 0; err == nil && i < len(c.events); i++ {
		words := strings.Fields(c.events[i])
		if words[0] == "end" {
			err = run.EndCluster(ctx, task.ClusterEnd{Name: words[1]})
			continue
		}
		cluster := &application.Cluster{Name: words[1], KubeVersion: "1.34.0"}
		item := task.Result{App: &application.Application{Name: words[2], Cluster: cluster}, Tree: run.Sources()[0].Tree, Held: words[0] == "hold"}
		if !item.Held {
			documents, err := manifest.ParseStream([]byte("apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\nhost: " + words[3]))
			if err != nil {
				return err
			}
			item.Objects = []manifest.Object{{Document: documents[0]}}
		}
		err = run.Emit(ctx, item)
	}
	return err
}

// run lists the findings, and each Item that the task passed on.
func (c trial) run(t *testing.T) (lines []string) {
	t.Helper()
	kind := func(name string, gives, takes task.OutputType, do body) task.Kind {
		return task.Kind{Name: name, Output: gives, Decode: func(s task.Settings) task.Task {
			if takes != "" {
				s.Input("from", takes)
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
				if item := event.Result; item != nil {
					lines = append(lines, fmt.Sprint(map[bool]string{true: "held ", false: "passed "}[item.Held], item.App.Name))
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
	ledger, children := report.NewLedger(), local.New("", os.Args[0], "serve")
	defer children.Close()
	plan.Run(t.Context(), pipelines.Options{Jobs: 1, Ledger: ledger, Runtime: children})
	for _, f := range ledger.Report().Findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Clusters))
	}
	slices.Sort(lines)
	return lines
}

const clashes = `cluster_deny contains {"msg": "clash", "applications": [a.name, b.name]} if {
	some a in input.applications
	some b in input.applications
	a.name < b.name
	a.objects[_].host == b.objects[_].host
}`

func TestVerdicts(t *testing.T) {
	fleet := []string{"app east a x", "app west d x", "app east b x", "app east c z", "end east"}
	oneApp := application.Filter{Names: []string{"a"}}
	for name, c := range map[string]struct {
		trial
		want []string
	}{
		"an error holds one Application": {
			trial{rego: `deny contains "no" if input.host == "z"`, events: fleet},
			[]string{"error main.deny [east]", "held c", "passed a", "passed b", "passed d"}},
		"an equal object is judged again where the rule reads the cluster": {
			trial{rego: `deny contains "no" if data.sluice.cluster.name == "west"`, events: fleet},
			[]string{"error main.deny [west]", "held d", "passed a", "passed b", "passed c"}},
		"a warning holds nothing": {
			trial{rego: `application_warn contains "hm" if count(input.objects) == 1`, events: fleet[:1]},
			[]string{"passed a", "warning main.application_warn [east]"}},
		"a cluster rule holds those it names": {
			trial{rego: clashes, events: fleet},
			[]string{"error main.cluster_deny [east]", "held a", "held b", "passed c", "passed d"}},
		"or else the cluster": {
			trial{rego: `cluster_deny contains "crowded" if count(input.applications) > 1`, events: fleet},
			[]string{"error main.cluster_deny [east]", "held a", "held b", "held c", "passed d"}},
		"part of a cluster is not judged": {
			trial{rego: clashes, events: []string{"app east a x", "hold east b", "app west d x"}},
			[]string{"error policy-partial-cluster [east]", "held a", "held b", "passed d"}},
		"nor is what --app selects": {
			trial{deps: Deps{Filter: oneApp}, rego: clashes, events: fleet[:1]},
			[]string{"passed a", "warning policy-partial-cluster [east]"}},
		"and that is not published": {
			trial{deps: Deps{Filter: oneApp, Publishing: true}, rego: clashes, events: fleet[:1]},
			[]string{"error policy-partial-cluster [east]", "held a"}},
		"a hold after the cluster's end is passed on": {
			trial{rego: clashes, events: []string{"app east a x", "end east", "hold east a"}},
			nil},
		"a rule that gives no verdict holds": {
			trial{rego: "v := 1 if input.host\nv := 2 if input.host\ndeny contains \"no\" if v == 3", events: fleet[:1]},
			[]string{"error policy-evaluation [east]", "held a"}},
		"no rules pass nothing": {trial{rego: "allow := true", events: fleet}, []string{"error policy-no-rules []"}},
	} {
		c.deps.Cache = reuse.Empty()
		// A timeout sends the work to a child process.
		for _, c.settings = range []string{"", `timeout = "1h"`} {
			got := c.run(t)
			if c.want == nil {
				// Whether the hold or the end is handled first is up to the scheduler. Neither Item may be lost.
				if items := slices.DeleteFunc(got, func(line string) bool { return !strings.HasSuffix(line, " a") }); len(items) != 2 || items[0] != "held a" {
					t.Errorf("%s %s: got %q", name, c.settings, items)
				}
			} else if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%s %s:\n%s", name, c.settings, diff)
			}
		}
	}
}

func TestMistakesInSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`packs = ["image-tag"]`:             `Did you mean "image-tags"?`,
		`packs = ["image-registries"]`:      "needs the setting allowed_registries",
		`allowed_registries = ["a.test"]`:   "has no effect",
		`paths = []`:                        "nothing to check",
		`network = ["https://example.com"]`: "not a bare host name",
		`namespaces = ["["]`:                "not a valid pattern",
		`rego_version = "v2"`:               "not one of auto, v0, v1",
	} {
		if got := (trial{settings: settings}).run(t); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
