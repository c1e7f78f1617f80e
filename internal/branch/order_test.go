package branch

import (
	"context"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

// from2 is the history of a run from commit "2", in which commits sort by age.
type from2 struct{}

func (from2) Newer(_ context.Context, commit string) (bool, error) { return commit > "2", nil }

func (from2) PinNewer(_ context.Context, _, ours, theirs string) (bool, error) {
	return theirs > ours, nil
}

func TestOrder(t *testing.T) {
	pins := func(commit string) map[string]string { return map[string]string{"refs/heads/stable": commit} }
	cluster := func(c ClusterState) State { return State{Clusters: map[string]ClusterState{"a": c}} }
	renders := Cluster{Applications: map[string]*Application{"x": {}}, pins: pins("5")}
	for name, c := range map[string]struct {
		state      State
		unrecorded []string
		filter     application.Filter
		rendered   Cluster
		want       string
	}{
		"a first run":                    {rendered: renders, want: "allowed"},
		"after an older run":             {state: State{SourceCommit: "1"}, rendered: renders, want: "allowed"},
		"after the same commit":          {state: State{SourceCommit: "2"}, rendered: renders, want: "allowed"},
		"after a newer run":              {state: State{SourceCommit: "3"}, rendered: renders, want: "superseded"},
		"a newer run without its state":  {unrecorded: []string{"3"}, rendered: renders, want: "superseded"},
		"a newer run of the cluster":     {state: cluster(ClusterState{LastFullRun: RunVersion{SourceCommit: "3"}}), rendered: renders, want: "superseded"},
		"a newer run of the Application": {state: cluster(ClusterState{LaterRuns: map[string]RunVersion{"x": {SourceCommit: "3"}}}), rendered: renders, want: "superseded"},
		"a newer run of another one":     {state: cluster(ClusterState{LaterRuns: map[string]RunVersion{"y": {SourceCommit: "3"}}}), rendered: renders, want: "allowed"},
		"a newer shard":                  {state: State{Shards: map[application.Shard]string{{Number: 1, Of: 2}: "3", {Number: 2, Of: 2}: "3"}}, rendered: renders, want: "superseded"},
		"the same commit, a newer pin":   {state: cluster(ClusterState{LastFullRun: RunVersion{SourceCommit: "2", Pins: pins("6")}}), rendered: renders, want: "superseded"},
		"an older commit, a newer pin":   {state: cluster(ClusterState{LastFullRun: RunVersion{SourceCommit: "1", Pins: pins("6")}}), rendered: renders, want: "held"},
		"an older commit, an older pin":  {state: cluster(ClusterState{LastFullRun: RunVersion{SourceCommit: "1", Pins: pins("4")}}), rendered: renders, want: "allowed"},
		"not selected":                   {filter: application.Filter{Names: []string{"y"}}, rendered: renders},
		"held by the run":                {rendered: Cluster{Applications: map[string]*Application{"x": nil}}},
		"removed":                        {want: "allowed"},
		"missing from a broken cluster":  {rendered: Cluster{unreadable: true}},
		"missing, with an unknown pin":   {state: cluster(ClusterState{LastFullRun: RunVersion{SourceCommit: "1", Pins: pins("4")}}), filter: application.Filter{Names: []string{"x"}}},
	} {
		t.Run(name, func(t *testing.T) {
			published := groupFiles(Files{{"rendered", "clusters/a/x/manifest.yaml"}: "blob"}, nil)
			run := Run{SourceCommit: "2", Filter: c.filter, History: from2{}}
			order, err := run.Scope(t.Context(), &Snapshot{State: c.state, Unrecorded: c.unrecorded}, published, &Fleet{Clusters: map[string]*Cluster{"a": &c.rendered}})
			got := ""
			for outcome, count := range map[string]int{"allowed": len(order.Allowed), "superseded": len(order.Superseded), "held": len(order.Held)} {
				for range count {
					got += outcome
				}
			}
			if err != nil || got != c.want {
				t.Errorf("got %q, %v, want %q", got, err, c.want)
			}
		})
	}
}
