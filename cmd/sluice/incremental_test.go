package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

var (
	editSeed   = flag.Uint64("seed", 1, "the seed of the random edits")
	editRounds = flag.Int("rounds", 2, "how many times to make each kind of random edit")
)

// editor makes random edits to a small fleet. Each has few outcomes, so that old states come back.
type editor struct {
	*scratch
	random *rand.Rand
}

func (e editor) oneOf(choices ...string) string { return choices[e.random.IntN(len(choices))] }

// set writes one of the contents, or deletes the file for an empty one.
func (e editor) set(name string, contents ...string) {
	e.Check(os.RemoveAll(e.Path(name)))
	if content := e.oneOf(contents...); content != "" {
		e.Write(name, content)
	}
}

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: %d}}}}}
`

func (e editor) edits() map[string]func() {
	size := func() string { return "size: " + e.oneOf("1", "2", "3") }
	crd := func(maximum int) string { return fmt.Sprintf(widgetCRD, maximum) }
	waiver := func(rule, more string) string {
		return fmt.Sprintf("waiver {\nrule = %q\nreason = \"r\"\n%s\n}\n", rule, more)
	}
	const deny = "package main\n%s contains \"too big\" if input.size > %d\n"
	const library = `{{ define "name" }}%s{{ end }}`
	const widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s}, size: {{ .Values.size }} }"
	return map[string]func(){
		"layer":          func() { e.set("values/shared.yaml", size(), size()+"\nlimits: {memroy: 1}") },
		"optional layer": func() { e.set("values/clusters/"+e.oneOf("a", "b")+".yaml", size(), "") },
		"root layer":     func() { e.set("values.yaml", "note: root", "") },
		"fleet file": func() {
			e.set("fleet/b.yaml", "revision: main\nvalueFiles: [shared.yaml, linked.yaml]", "revision: main\nvalueFiles: [linked.yaml, shared.yaml]", "revision: main\nchannel: fast", "revision: stable")
		},
		"template": func() {
			e.set("stack/app/templates/widget.yaml", fmt.Sprintf(widget, "w"), fmt.Sprintf(widget, "other"), fmt.Sprintf(widget, `w{{ if eq (int .Values.size) 3 }}{{ fail "no" }}{{ end }}`))
		},
		"optional template": func() {
			e.set("stack/crds/templates/twin.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, namespace: app}}", "")
		},
		"library":     func() { e.set("lib/templates/_name.tpl", fmt.Sprintf(library, "one"), fmt.Sprintf(library, "two")) },
		"link target": func() { e.set("elsewhere/"+e.oneOf("x", "y")+".yaml", size(), "note: linked") },
		"link": func() {
			e.set("values/linked.yaml", "")
			e.Check(os.Symlink("../elsewhere/"+e.oneOf("x", "y")+".yaml", e.Path("values/linked.yaml")))
		},
		"tag":    func() { e.Exec("git", "tag", "--force", "stable") },
		"policy": func() { e.set("policies/size.rego", fmt.Sprintf(deny, "warn", 1), fmt.Sprintf(deny, "deny", 2), "") },
		"waiver": func() {
			e.set("sluice.d/size.hcl", waiver("main.deny", `expires = "2999-01-01"`), waiver("main.deny", `expires = "2001-01-01"`), waiver("main.warn", ""), "")
		},
		"Secret's waiver": func() {
			e.set("sluice.d/secret.hcl", waiver("secret-data", ""), waiver("secret-data", "objects = [\"Secret/*\"]\nomit = true"), waiver("secret-data", `clusters = ["a", "c"]`))
		},
		"rendered CRD":  func() { e.set("stack/crds/crds/widget.yaml", crd(1), crd(5), "") },
		"CRD in folder": func() { e.set("schemas/crds/widget.yaml", crd(2), crd(5), "") },
		"variable":      func() { e.set("sluice.d/kube.hcl", `variable "kube_version" { default = "1.31.0" }`, "") },
	}
}

func (e editor) start() {
	for name, content := range map[string]string{
		"fleet/a.yaml": "revision: main\nvalueFiles: [shared.yaml, linked.yaml]", "fleet/c.yaml": "revision: stable\nvalueFiles: [shared.yaml]",
		"elsewhere/x.yaml": "size: 1", "elsewhere/y.yaml": "size: 2",
		"sluice.hcl":            `variable "repo_url" { default = "https://example.invalid/fleet.git" }`,
		"lib/Chart.yaml":        "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
		"stack/crds/Chart.yaml": "{apiVersion: v2, name: crds, version: 1.0.0}",
		"stack/app/Chart.yaml":  "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: lib, version: 1.0.0, repository: 'file://../../lib'}]}",
		"stack/app/values.yaml": "size: 1\nnote: default\nlimits: {memory: 1}",
		"stack/app/templates/all.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ include "name" . }} }, data: {a: "{{ .Values.note }} {{ .Values.channel }} {{ .Capabilities.KubeVersion }}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: "b{{ lookup "v1" "Pod" "" "" | len }}"}}`,
	} {
		e.Write(name, content)
	}
	e.Exec("git", "init", "--quiet", "--initial-branch=main")
	edits := e.edits()
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		if name != "tag" {
			edits[name]()
		}
	}
	e.commit()
	edits["tag"]()
}

func (e editor) commit() {
	e.Exec("git", "add", "--all")
	e.Exec("git", "commit", "--quiet", "--allow-empty", "--message", "Edit")
}

// outcome is a report less what may differ between a run that reuses and one that doesn't.
func outcome(r report.Report) string {
	r.Tasks = nil
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return f.Rule == "publish-drift" })
	r.Applications = slices.Clone(r.Applications)
	for i, a := range r.Applications {
		r.Applications[i].Reason, r.Applications[i].Status = "", task.Status(strings.Replace(string(a.Status), "reused", "rendered", 1))
	}
	encoded, _ := json.MarshalIndent(r, "", " ")
	return string(encoded)
}

func TestIncrementalRunsEqualColdOnes(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	e := editor{newScratch(t), rand.New(rand.NewPCG(*editSeed, 0))}
	e.start()
	remotes := [2]string{t.TempDir(), t.TempDir()}
	for _, remote := range remotes {
		e.Exec("git", "init", "--quiet", "--bare", "--initial-branch=main", remote)
	}
	// publish works as CI does, in a fresh clone with no cache folder.
	publish := func(remote string, flags ...string) (report.Report, string) {
		e.Exec("git", "push", "--quiet", "--force", "--tags", remote, "main")
		runner := newScratch(t)
		runner.Exec("git", "clone", "--quiet", remote, ".")
		r := runner.Report(append([]string{"run", "--push", "--allow-removal"}, flags...)...)
		return r, e.Exec("git", "-C", remote, "ls-tree", "-r", "rendered")
	}

	edits := e.edits()
	order := slices.Repeat(slices.Sorted(maps.Keys(edits)), *editRounds)
	e.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	reusedByRun, reusedByCheck := 0, 0
	for step, name := range order {
		edits[name]()
		e.commit()
		warm, warmTree := publish(remotes[0])
		cold, coldTree := publish(remotes[1], "--no-cache")
		if diff := cmp.Diff(outcome(cold)+coldTree, outcome(warm)+warmTree); diff != "" || !cold.Complete() || cold.Count(task.Reused) > 0 {
			t.Fatalf("step %d, after an edit to the %s: run differs (-cold +incremental):\n%s\n%+v", step, name, diff, cold.Tasks)
		}
		checked, uncached := e.Report("check"), *e.scratch
		uncached.Env = append(slices.Clone(e.Env), "SLUICE_CACHE_MAX_MB=0")
		if diff := cmp.Diff(outcome(uncached.Report("check")), outcome(checked)); diff != "" {
			t.Fatalf("step %d, after an edit to the %s: check differs (-cold +incremental):\n%s", step, name, diff)
		}
		reusedByRun, reusedByCheck = reusedByRun+warm.Count(task.Reused), reusedByCheck+checked.Count(task.Reused)
	}
	if reusedByRun < 2*len(order) || reusedByCheck < 2*len(order) {
		t.Errorf("in %d steps run reused only %d Applications, and check %d", len(order), reusedByRun, reusedByCheck)
	}
}
