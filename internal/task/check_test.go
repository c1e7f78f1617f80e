package task

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
)

// oneCluster is a Run that delivers one Result, and then ends its cluster.
type oneCluster struct {
	Run
	result   Result
	reported []string
	emitted  int
}

func (r *oneCluster) Receive(ctx context.Context, handle func(Event) error) error {
	return r.ReceiveUnloaded(ctx, handle)
}

func (r *oneCluster) ReceiveUnloaded(_ context.Context, handle func(Event) error) error {
	return errors.Join(handle(Event{Result: &r.result}), handle(Event{End: &ClusterEnd{Name: "east"}}))
}

func (r *oneCluster) Report(id application.ID, findings ...finding.Finding) bool {
	r.reported = append(r.reported, id.Name+" "+findings[0].Rule)
	return finding.HasError(findings)
}

func (r *oneCluster) Emit(context.Context, Result) error           { r.emitted++; return nil }
func (r *oneCluster) EndCluster(context.Context, ClusterEnd) error { return nil }
func (r *oneCluster) Jobs() int                                    { return 1 }

type recordFiles map[string][]byte

func (p recordFiles) RecordFile(name string) []byte                           { return p[name] }
func (recordFiles) Manifests(application.ID, string) func() ([][]byte, error) { return nil }

// checkRun is one run of a check that always reports one finding. The zero value has a warning and a cached Result.
type checkRun struct {
	digest, inputs, waivers string
	filter                  application.Filter
	fails, rendered         bool
}

func (c checkRun) run(t *testing.T, stored recordFiles) (checked bool) {
	app := &application.Application{Name: "web", Cluster: &application.Cluster{Name: "east"}}
	run := &oneCluster{result: Result{App: app, Tree: &source.Tree{}, InputDigest: "digest" + c.digest}}
	if !c.rendered {
		run.result = run.result.FromCache(reuse.Hit{Render: &reuse.Render{Digest: "digest" + c.digest}, Load: func() ([]manifest.Object, error) { return nil, nil }}, nil)
	}
	cache := reuse.New(reuse.Options{Backend: func() reuse.Backend { return stored }, Filter: c.filter, Waivers: "waivers" + c.waivers})
	var gotNote string
	check := NewCachedCheck(run, cache, "inputs"+c.inputs, func(_ Result, note string) { gotNote = note })
	err := Each(t.Context(), check, Handlers{Result: func(ctx context.Context, result Result) error {
		f := finding.Warningf("rule", "found")
		if checked = true; c.fails {
			f.Severity = finding.Error
		}
		check.Note(app.ID(), "note")
		result.Held = check.Report(app.ID(), f)
		return check.Emit(ctx, result)
	}})
	changed, saveErr := cache.Changed()
	if err != nil || saveErr != nil || run.emitted != 1 || !slices.Equal(run.reported, []string{"web rule"}) || !checked && gotNote != "note" {
		t.Errorf("got the errors %v and %v, %d Results, the findings %q and the note %q", err, saveErr, run.emitted, run.reported, gotNote)
	}
	maps.Copy(stored, changed)
	return checked
}

func TestWhenAClusterIsCheckedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		first, second checkRun
		want          bool
	}{
		"nothing changed":          {first: checkRun{rendered: true}},
		"it failed last time":      {checkRun{fails: true}, checkRun{fails: true}, true},
		"an Application changed":   {second: checkRun{digest: "2"}, want: true},
		"it was rendered again":    {second: checkRun{rendered: true}, want: true},
		"the check's input is new": {second: checkRun{inputs: "2"}, want: true},
		"the waivers changed":      {second: checkRun{waivers: "2"}, want: true},
		"--app selects a part":     {second: checkRun{filter: application.Filter{Names: []string{"web"}}}, want: true},
	} {
		stored := recordFiles{}
		if first, second := test.first.run(t, stored), test.second.run(t, stored); !first || second != test.want {
			t.Errorf("%s: checked the first time: %t, the second: %t", name, first, second)
		}
	}
}
