package branch

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// History answers questions about the source repository.
type History interface {
	// Newer reports whether a result from commit must stand against one from this run's source commit.
	Newer(ctx context.Context, commit string) (bool, error)
	// PinNewer reports whether theirs is a later position of a branch or tag than ours.
	PinNewer(ctx context.Context, ref, ours, theirs string) (bool, error)
}

// yield returns why this run must leave alone what the recorded runs covered, or nil if it needn't.
func (p *planner) yield(ctx context.Context, ours Stamp, recorded ...Stamp) (*finding.Finding, error) {
	for _, theirs := range recorded {
		newer, err := p.newer(ctx, theirs.Source)
		if err != nil {
			return nil, err
		}
		if newer {
			return new(finding.Warningf(ruleSuperseded, "this run, from commit %.7s, is superseded by one from commit %.7s", ours.Source, theirs.Source).
				Fix("Nothing is wrong if two runs raced. To go back, commit a revert.")), nil
		}
	}
	for _, theirs := range recorded {
		for _, ref := range slices.Sorted(maps.Keys(ours.Pins)) {
			if theirs.Pins[ref] == "" || theirs.Pins[ref] == ours.Pins[ref] {
				continue
			}
			newer, err := p.History.PinNewer(ctx, ref, ours.Pins[ref], theirs.Pins[ref])
			if err != nil {
				return nil, err
			}
			if !newer {
				continue
			}
			if theirs.Source == ours.Source {
				return new(finding.Warningf(ruleSuperseded, "this run, with %s at %.7s, is superseded by one with it at %.7s", shortRef(ref), ours.Pins[ref], theirs.Pins[ref]).
					Fix("Nothing is wrong if two runs raced.")), nil
			}
			// Neither run is newer in both ways. To publish would take the pin back, and to keep quiet would lose the commit.
			return new(finding.Errorf("publish-pin-moved", "%s moved on from %.7s during this run, and %.7s is already published", shortRef(ref), ours.Pins[ref], theirs.Pins[ref]).
				Fix("Run again.")), nil
		}
	}
	return nil, nil
}

const ruleSuperseded = "publish-superseded"

func (p *planner) newer(ctx context.Context, commit string) (bool, error) {
	if commit == "" || commit == p.Source {
		return false, nil
	}
	return p.History.Newer(ctx, commit)
}

// newest returns the later of this run's source commit and the one given.
func (p *planner) newest(ctx context.Context, commit string) (string, error) {
	if newer, err := p.newer(ctx, commit); newer || err != nil {
		return commit, err
	}
	return p.Source, nil
}

// succeeding returns ours as it is to be recorded over previous. A run of the same commit that rendered less forgets no pin.
func (ours Stamp) succeeding(previous Stamp) Stamp {
	if previous.Source != ours.Source || len(previous.Pins) == 0 {
		return ours
	}
	pins := maps.Clone(previous.Pins)
	maps.Copy(pins, ours.Pins)
	return Stamp{Source: ours.Source, Pins: pins}
}

func shortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
}
