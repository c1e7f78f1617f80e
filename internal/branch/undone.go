package branch

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Undone is for a run that has just changed some Applications, and replaced the state before with after. It returns an error
// for each input or pin that has already gone back to what they were published from. A run that read it then found
// nothing to do, and left no trace that could stop this one. r.History must not remember where the pins were.
func (r Run) Undone(ctx context.Context, before, after State, changed []application.ID) (findings []finding.Finding) {
	// These have the ids of input sets, and the commits of pins, from before and after the run.
	sets, pins := map[[2]string]bool{}, map[[3]string]bool{}
	for _, id := range changed {
		ours := after.lastRuns(id)[0]
		for _, theirs := range before.lastRuns(id) {
			sets[[2]string{theirs.Inputs, ours.Inputs}] = true
			for ref, commit := range theirs.Pins {
				if ours.Pins[ref] != "" && ours.Pins[ref] != commit {
					pins[[3]string{ref, commit, ours.Pins[ref]}] = true
				}
			}
		}
	}
	undone := map[string]bool{}
	for _, in := range r.Inputs {
		var replaced []string
		key := in.Key()
		for ids := range sets {
			if old := before.Inputs[ids[0]][key].Value; old != "" && old != in.Value && after.Inputs[ids[1]][key].Value == in.Value {
				replaced = append(replaced, old)
			}
		}
		if len(replaced) > 0 && in.Reread != nil {
			if now, err := in.Reread(ctx); err == nil && slices.Contains(replaced, now) {
				undone[in.Name] = true
			}
		}
	}
	for pin := range pins {
		if isBack, _ := r.History.PinNewer(ctx, pin[0], pin[2], pin[1]); isBack {
			undone[pin[0]] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(undone)) {
		findings = append(findings, finding.Errorf(ruleInputMoved, "this run published a change to %s that was undone while it ran", name).Fix("Run again."))
	}
	return findings
}

// lastRuns returns the run that last covered an Application. If its cluster has no record, it returns each that may have.
func (s State) lastRuns(id application.ID) []RunVersion {
	cluster := s.Clusters[id.Cluster]
	if run, isLater := cluster.LaterRuns[id.Name]; isLater {
		return []RunVersion{run}
	}
	if cluster.LastFullRun.SourceCommit != "" {
		return []RunVersion{cluster.LastFullRun}
	}
	return append(shardRuns(s, id.Cluster), RunVersion{SourceCommit: s.SourceCommit, Inputs: s.SourceInputs})
}
