package branch

import (
	"context"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/input"
)

// pinAt is a History in which every pin is at one commit.
type pinAt struct {
	from2
	now string
}

func (p pinAt) PinNewer(_ context.Context, _, _, theirs string) (bool, error) {
	return p.now == theirs, nil
}

// The run has taken cluster a from 1 to 2. Other runs have taken cluster b, and a's Application "ahead", to 3.
func TestUndone(t *testing.T) {
	in := input.Input{Name: "the input", Value: "2"}
	run := func(value string) RunVersion {
		return RunVersion{SourceCommit: "c", Inputs: value, Pins: map[string]string{"refs/heads/stable": value}}
	}
	state := func(a string) State {
		return State{
			Inputs:   map[string]InputSet{a: {in.Key(): {Value: a}}, "3": {in.Key(): {Value: "3"}}},
			Clusters: map[string]ClusterState{"a": {LastFullRun: run(a), LaterRuns: map[string]RunVersion{"ahead": run("3")}}, "b": {LastFullRun: run("3")}},
		}
	}
	changed := []application.ID{{Cluster: "a", Name: "x"}, {Cluster: "a", Name: "ahead"}, {Cluster: "b", Name: "parent"}}
	for now, want := range map[string]int{"1": 2, "2": 0, "3": 0, "4": 0} {
		in.Reread = func(context.Context) (string, error) { return now, nil }
		if got := (Run{History: pinAt{now: now}, Inputs: []input.Input{in}}).Undone(t.Context(), state("1"), state("2"), changed); len(got) != want {
			t.Errorf("with the input and the pin at %s: got %v, want %d findings", now, got, want)
		}
	}
}
