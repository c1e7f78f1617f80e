package exec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// newGate returns the job of a gate named lint, whose command is at sluice.hcl:9.
func newGate(per string) *job {
	lint := &tool.Tool{Name: "task.lint", File: "sluice.hcl", Line: 9}
	return &job{runner: &tool.Runner{Tool: lint, Fingerprint: "v1"}, settings: &settings{
		tool: lint, per: per, gate: &gate{Label: "lint", Format: formatJSON, Severity: finding.Error},
		deps: Deps{Cache: reuse.Empty(), PostRender: postrender.Stage{Checking: true}},
	}}
}

// newResult returns an Application on the cluster east. Each ConfigMap has its own template, and takes five lines of the manifest file.
func newResult(t *testing.T, name string, configMaps ...string) task.Result {
	t.Helper()
	result := task.Result{App: &application.Application{Name: name, Cluster: &application.Cluster{Name: "east"}}, InputDigest: name}
	for _, configMap := range configMaps {
		documents, err := manifest.ParseStream([]byte("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + configMap + "\n"))
		if err != nil {
			t.Fatal(err)
		}
		result.Objects = append(result.Objects, manifest.Object{Document: documents[0], File: configMap + ".tpl"})
	}
	return result
}

func invocationOf(results ...task.Result) invocation {
	inv := invocation{apps: map[string]task.Result{}, inputs: tool.Inputs{Files: []tool.File{{Path: "rules.yaml"}}}}
	for _, result := range results {
		inv.apps[manifestPath(result)] = result
	}
	return inv
}

func TestAttribute(t *testing.T) {
	web, db := newResult(t, "web", "a", "b"), newResult(t, "db", "c")
	const webFile = "rendered/east/web/manifest.yaml"
	for name, test := range map[string]struct {
		per      string
		reported toolFinding
		// want has the Applications, the object and the position. A finding without Applications is about all of them.
		want string
	}{
		"no location":                         {perCluster, toolFinding{}, "[]  sluice.hcl:9"},
		"an unknown file":                     {perCluster, toolFinding{File: "other.yaml", Line: 2}, "[]  sluice.hcl:9"},
		"an input file":                       {perCluster, toolFinding{File: "rules.yaml", Line: 2}, "[]  rules.yaml:2"},
		"a manifest file":                     {perCluster, toolFinding{File: webFile}, "[web]  sluice.hcl:9"},
		"the last line of the first object":   {perCluster, toolFinding{File: webFile, Line: 5}, "[web] ConfigMap/a a.tpl"},
		"the first line of the second object": {perCluster, toolFinding{File: webFile, Line: 6}, "[web] ConfigMap/b b.tpl"},
		"a line past the end":                 {perCluster, toolFinding{File: webFile, Line: 11}, "[web]  sluice.hcl:9"},
		"an object's name wins over the line": {perCluster, toolFinding{File: webFile, Line: 1, Object: "ConfigMap/b"}, "[web] ConfigMap/b b.tpl"},
		"a named Application":                 {perCluster, toolFinding{Applications: []string{"db"}, Object: "ConfigMap/c"}, "[db] ConfigMap/c c.tpl"},
		"two named Applications":              {perCluster, toolFinding{Applications: []string{"web", "db"}}, "[db web]  sluice.hcl:9"},
		"an unknown Application":              {perCluster, toolFinding{Applications: []string{"gone"}}, "[]  sluice.hcl:9"},
		"the file wins over the names":        {perCluster, toolFinding{File: webFile, Applications: []string{"db"}}, "[web]  sluice.hcl:9"},
		"the only Application":                {perApplication, toolFinding{Object: "ConfigMap/b"}, "[web] ConfigMap/b b.tpl"},
	} {
		inv := invocationOf(web, db)
		if test.per == perApplication {
			inv = invocationOf(web)
		}
		test.reported.Rule = "r1"
		gf := newGate(test.per).attribute(inv, test.reported)
		var names []string
		for _, path := range gf.Apps {
			names = append(names, inv.apps[path].App.Name)
		}
		if got := fmt.Sprintf("%v %s %s", names, gf.Object, gf.Position()); got != test.want || gf.Rule != "lint/r1" {
			t.Errorf("%s: got %q with the rule %s, want %q", name, got, gf.Rule, test.want)
		}
	}
}

func TestReadFindings(t *testing.T) {
	const warning, failure = `{"rule": "w", "message": "m", "severity": "warning"}`, `{"rule": "e", "message": "m"}`
	for name, test := range map[string]struct {
		format       string
		severity     finding.Severity
		status       int
		stdout, want string
	}{
		"status 0":                        {formatStatus, finding.Error, 0, "", ""},
		"status 1":                        {formatStatus, finding.Error, 1, "", "error exec-finding"},
		"a gate that only warns":          {formatJSON, finding.Warning, 1, "[" + failure + "]", "warning lint/e"},
		"an error with status 0":          {formatJSON, finding.Error, 0, "[" + failure + "]", "error lint/e"},
		"a warning with status 0":         {formatJSON, finding.Error, 0, "[" + warning + "]", "warning lint/w"},
		"only a warning with status 1":    {formatJSON, finding.Error, 1, "[" + warning + "]", "error lint/w"},
		"a warning and an error":          {formatJSON, finding.Error, 1, "[" + warning + "," + failure + "]", "warning lint/w, error lint/e"},
		"no findings with status 1":       {formatJSON, finding.Error, 1, "[]", "failed exec-failed"},
		"an invalid report":               {formatJSON, finding.Error, 0, "ok", "failed exec-output"},
		"an invalid report with status 1": {formatJSON, finding.Error, 1, "panic", "failed exec-failed"},
	} {
		j := newGate(perCluster)
		j.gate.Format, j.gate.Severity = test.format, test.severity
		findings, err := j.readFindings(invocation{}, tool.Result{Status: test.status, Stdout: []byte(test.stdout), WorkDir: "/work-dir"})
		var lines []string
		for _, gf := range findings {
			lines = append(lines, string(gf.Severity)+" "+gf.Rule)
		}
		if err != nil {
			lines = append(lines, "failed "+finding.From(err, "not a finding").Rule)
		}
		if got := strings.Join(lines, ", "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCacheKey(t *testing.T) {
	web := newResult(t, "web")
	withDigest := func(digest string) func(*job, *invocation) {
		return func(_ *job, inv *invocation) { *inv = invocationOf(task.Result{App: web.App, InputDigest: digest}) }
	}
	original := newGate(perCluster).cacheKey(invocationOf(web))
	for name, test := range map[string]struct {
		change func(*job, *invocation)
		want   string
	}{
		"the log label":           {func(_ *job, inv *invocation) { inv.logLabel = "other" }, "hit"},
		"the tool":                {func(j *job, _ *invocation) { j.runner.Fingerprint = "v2" }, "miss"},
		"the gate's severity":     {func(j *job, _ *invocation) { j.gate.Severity = finding.Warning }, "miss"},
		"an input file":           {func(_ *job, inv *invocation) { inv.inputs.Files[0].ID = "edited" }, "miss"},
		"the environment":         {func(_ *job, inv *invocation) { inv.env = map[string]string{"A": "b"} }, "miss"},
		"the manifests":           {withDigest("edited"), "miss"},
		"manifests from a lookup": {withDigest(""), "not cached"},
		"an uncacheable tool":     {func(j *job, _ *invocation) { j.runner.Fingerprint = "" }, "not cached"},
		"a run without checks":    {func(j *job, _ *invocation) { j.deps.PostRender.Checking = false }, "not cached"},
	} {
		j, inv, got := newGate(perCluster), invocationOf(web), "miss"
		switch test.change(j, &inv); j.cacheKey(inv) {
		case "":
			got = "not cached"
		case original:
			got = "hit"
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
