package exec

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

func TestCheckPartial(t *testing.T) {
	web, heldByCheck := newResult(t, "web", "a"), newResult(t, "db", "b")
	heldByCheck.Held = true
	whole := group{results: []task.Result{web}, ends: []task.ClusterEnd{{Name: "east"}}}
	unrendered := group{results: []task.Result{web, heldByCheck.Failed()}}
	oneApp, oneCluster := application.Filter{Names: []string{"web"}}, application.Filter{Clusters: []string{"east"}}
	for name, test := range map[string]struct {
		settings settings
		group    group
		want     finding.Severity
	}{
		"a whole cluster":                  {settings{per: perCluster}, whole, ""},
		"an Application held by a check":   {settings{per: perCluster}, group{results: []task.Result{web, heldByCheck}}, ""},
		"an Application without objects":   {settings{per: perCluster}, group{results: []task.Result{newResult(t, "empty")}}, ""},
		"an Application failed to render":  {settings{per: perCluster}, unrendered, finding.Error},
		"the same, for a gate that warns":  {settings{per: perCluster, gate: &gate{Severity: finding.Warning}}, unrendered, finding.Warning},
		"an unreadable cluster":            {settings{per: perFleet}, group{whole.results, []task.ClusterEnd{{Name: "west", Unreadable: true}}}, finding.Error},
		"--app in a preview":               {settings{per: perCluster, deps: Deps{Filter: oneApp}}, whole, finding.Warning},
		"--app when publishing":            {settings{per: perCluster, deps: Deps{Filter: oneApp, Publishing: true}}, whole, finding.Error},
		"--cluster for a per-cluster tool": {settings{per: perCluster, deps: Deps{Filter: oneCluster, Publishing: true}}, whole, ""},
		"--cluster for a fleet tool":       {settings{per: perFleet, deps: Deps{Filter: oneCluster, Publishing: true}}, whole, finding.Error},
	} {
		test.settings.tool = newGate(test.settings.per).tool
		var got finding.Severity
		for _, gf := range test.settings.checkPartial(test.group) {
			if got += gf.Severity; gf.Rule != rulePartial || gf.Apps != nil {
				t.Errorf("%s: got %+v, want a finding about the whole group", name, gf)
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAnUntransformedApplicationIsHeld(t *testing.T) {
	changed := invocationOf(newResult(t, "web", "transformed")).apps
	if got := transformedOrHeld(changed, newResult(t, "web", "original")); got.Held || got.Objects[0].Name != "transformed" {
		t.Errorf("got %+v, want the transformer's output", got)
	}
	if got := transformedOrHeld(changed, newResult(t, "db", "original")); !got.Held {
		t.Errorf("got %+v, want it held", got)
	}
}
