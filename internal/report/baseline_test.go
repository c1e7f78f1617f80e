package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/task"
)

// step is something that happens in a run.
type step func(*Collector)

func idOf(name string) application.ID {
	name, cluster, _ := strings.Cut(name, "@")
	return application.ID{Cluster: cluster, Name: name}
}

func emits(name string, held bool) step {
	return func(c *Collector) {
		id := idOf(name)
		c.AddResult(task.Result{App: &application.Application{Name: id.Name, Cluster: &application.Cluster{Name: id.Cluster}}, Held: held}, task.Manifests)
	}
}

func finds(name string, f finding.Finding) step { return func(c *Collector) { c.Add(idOf(name), f) } }

func collect(steps ...step) *Collector {
	c := NewCollector()
	for _, s := range steps {
		s(c)
	}
	return c
}

func TestCompareWithBaseline(t *testing.T) {
	old := finding.Errorf("schema", "spec.a is wrong").At("web.yaml", 3).About("Thing/a")
	otherField, otherValue := old, old
	otherField.Message, otherValue.Value = "spec.b is wrong", "-2"
	template := func(line int) finding.Finding {
		return finding.Errorf("render", "template: web/a.yaml:%d:7: nil pointer", line).At("a.yaml", line)
	}
	download := finding.Errorf("chart-download", "no answer")
	names := func(file string) finding.Finding { return finding.Errorf("render", "%s is wrong", file).At(file, 1) }
	everywhere := func(f finding.Finding) []step { return []step{finds("", f)} }
	web, inWeb := emits("web@a", false), finds("web@a", old)
	for name, c := range map[string]struct {
		before, now []step
		want        string
	}{
		"the same":              {[]step{inWeb}, []step{web, inWeb}, "existing web@a"},
		"another line and file": {[]step{inWeb}, []step{web, finds("web@a", old.At("moved.yaml", 9))}, "existing web@a"},
		"a line in the message": {[]step{finds("web@a", template(2))}, []step{finds("web@a", template(5))}, "existing web@a"},
		"another Application":   {[]step{inWeb}, []step{web, inWeb, finds("db@a", old)}, "new db@a, existing web@a"},
		"another cluster":       {[]step{inWeb}, []step{web, inWeb, finds("web@b", old)}, "new web@b, existing web@a"},
		"another object":        {[]step{inWeb}, []step{web, finds("web@a", old.About("Thing/b"))}, "new web@a, fixed web@a"},
		"another field":         {[]step{inWeb}, []step{web, inWeb, finds("web@a", otherField)}, "new web@a, existing web@a"},
		"another wrong value":   {[]step{inWeb}, []step{web, finds("web@a", otherValue)}, "new web@a"},
		"a second copy":         {[]step{inWeb}, []step{web, inWeb, finds("web@a", old.At("web.yaml", 1))}, "new web@a, existing web@a"},
		"another file, with no object": {
			[]step{finds("web@a", template(2))}, []step{emits("web@a", true), finds("web@a", template(2).At("b.yaml", 2))}, "new web@a",
		},
		"a file that was moved":        {everywhere(names("old/a.yaml")), everywhere(names("new/a.yaml")), "existing @"},
		"no chart, and no change":      {[]step{finds("db@a", download)}, []step{finds("db@a", download)}, "existing db@a"},
		"no chart to check a change":   {[]step{finds("web@a", download)}, []step{finds("web@a", download)}, "new web@a"},
		"fixed":                        {[]step{inWeb}, []step{web}, "fixed web@a"},
		"gone with its Application":    {[]step{inWeb}, nil, "fixed web@a"},
		"hidden by a failed render":    {[]step{inWeb}, []step{emits("web@a", true), finds("web@a", template(2))}, "new web@a"},
		"hidden by a parent's failure": {[]step{inWeb}, []step{emits("root@a", true), finds("root@a", template(2))}, "new root@a"},
		"hidden by a failed task":      {[]step{inWeb}, []step{web, func(c *Collector) { c.AddTask(Task{Status: Failed}) }}, ""},
		"waived now":                   {[]step{inWeb}, []step{web, waives("schema"), inWeb}, ""},
		"no longer waived":             {[]step{waives("schema"), inWeb}, []step{web, inWeb}, "new web@a"},
		"a failure of the runtime":     {everywhere(old.AsRuntimeFailure()), everywhere(old.AsRuntimeFailure()), "new @"},
		"a failure of the whole plan":  {everywhere(finding.Errorf("publish-failed", "no")), everywhere(finding.Errorf("publish-failed", "no")), "new @"},
		"a tool that was not run":      {everywhere(finding.Errorf("exec-untrusted", "no")), everywhere(finding.Errorf("exec-untrusted", "no")), "new @"},
		"a failure of a task":          {[]step{func(c *Collector) { c.AddFailure(old) }}, []step{func(c *Collector) { c.AddFailure(old) }}, "new @"},
	} {
		now := collect(c.now...)
		now.CompareWith(collect(c.before...), "main", Edits{
			MayAffect: func(id application.ID) bool { return id.Name == "web" }, Moved: map[string]string{"old/a.yaml": "new/a.yaml"},
		})
		r := now.Report()
		var got []string
		for _, f := range slices.Concat(r.Findings, r.Fixed) {
			got = append(got, fmt.Sprintf("%s %s@%s", f.State, strings.Join(f.Applications, "+"), strings.Join(f.Clusters, "+")))
		}
		if d := cmp.Diff(c.want, strings.Join(got, ", ")); d != "" {
			t.Errorf("%s: %s", name, d)
		}
		if want := strings.Contains(c.want, "new") || !r.Complete(); r.Failed() != want {
			t.Errorf("%s: Failed is %v", name, r.Failed())
		}
	}
}

func waives(rule string) step {
	return func(c *Collector) { c.Waivers = waiver.Set{{Rule: rule, Reason: "known"}} }
}

func TestWithoutLineNumbersKeepsOtherNumbers(t *testing.T) {
	for message, want := range map[string]string{
		"at (web/templates/a.yaml:12:3): no": "at (web/templates/a.yaml:): no",
		"yaml: line 4: no":                   "yaml: line : no",
		"example.com:5000/web:12 has 3 tags": "example.com:5000/web:12 has 3 tags",
		"the pipeline 2 has ports[1]":        "the pipeline 2 has ports[1]",
	} {
		if got := WithoutLineNumbers(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
