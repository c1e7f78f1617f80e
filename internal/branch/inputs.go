package branch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/input"
)

const ruleInputMoved = "publish-input-moved"

// FirstRead is what a run found when it first read the branch. What differs from it later is the work of an overlapping run.
type FirstRead struct {
	Snapshot
	// StateCommit is the commit that its State was read from.
	StateCommit string
	// RunStarted and Ended enclose the time in which another run could have published unnoticed.
	RunStarted, Ended time.Time
}

// InputSet is what a run read besides its source commit, by input.Input.Key.
type InputSet map[string]InputState

// InputState is the value that a run read for an input.
type InputState struct {
	Value string `json:"value"`
	// Since is when the first run that read this value started, by its own clock.
	Since time.Time `json:"since"`
	// Copied is when that run's file or clone was written, if that was before Since.
	Copied time.Time `json:"copied,omitzero"`
}

// firstRecord returns the earliest record of an input's value.
func (s State) firstRecord(key, value string) (first InputState, found bool) {
	for _, set := range s.Inputs {
		if recorded := set[key]; recorded.Value == value && (!found || recorded.Since.Before(first.Since)) {
			first, found = recorded, true
		}
	}
	return first, found
}

// overlapsWith reports whether another run may have obtained its value after this run obtained in. Clocks differ, so they
// never say which run is newer, but only cast doubt. A time in this machine's future casts none, so a fresh copy always passes.
func (f FirstRead) overlapsWith(in input.Input, theirs InputState) bool {
	_, wasThere := f.State.firstRecord(in.Key(), theirs.Value)
	isSince := func(ours, theirs time.Time) bool {
		return !ours.IsZero() && theirs.After(ours) && theirs.Before(f.Ended)
	}
	return !wasThere || isSince(f.RunStarted, theirs.Since) || isSince(in.Copied, cmp.Or(theirs.Copied, theirs.Since))
}

// inputOrder compares a run's inputs with those in the state, and records them. It reads an input again only if the two
// differ, and always after the state was read: an input that is still the same then is as new as any that the state has.
type inputOrder struct {
	inputs []input.Input
	first  FirstRead
	state  State

	current  memo.Map[string, string]
	verdicts memo.Map[inputsKey, inputVerdict]
	recorded memo.Map[inputsKey, string]
	// sets has the state's InputSets, and the new ones.
	sets map[string]InputSet
}

// inputsKey is the id of an InputSet, with the flag of the method that it was passed to.
type inputsKey struct {
	id   string
	flag bool
}

// inputVerdict has the first input for each Order against a recorded run. Inputs that are the same are in none.
type inputVerdict map[input.Order]*input.Input

func newInputOrder(r Run, state State) *inputOrder {
	o := &inputOrder{inputs: r.Inputs, first: r.First, state: state, sets: map[string]InputSet{}}
	maps.Copy(o.sets, state.Inputs)
	return o
}

// against compares the inputs with a recorded set. unrecorded is true if a later run has published and left no record.
func (o *inputOrder) against(ctx context.Context, id string, unrecorded bool) (inputVerdict, error) {
	return o.verdicts.Get(inputsKey{id, unrecorded}, func() (inputVerdict, error) {
		verdict := inputVerdict{}
		for _, in := range slices.Backward(o.inputs) {
			if theirs, known := o.state.Inputs[id][in.Key()]; known && theirs.Value != in.Value {
				order, err := o.compare(ctx, in, theirs)
				if err != nil {
					return nil, err
				}
				verdict[order] = &in
			}
			if unrecorded && verdict[input.Older] != &in && o.hasMoved(ctx, in) {
				verdict[input.Unknown] = &in
			}
		}
		return verdict, context.Cause(ctx)
	})
}

// reread returns "" for an input that can't be read again.
func (o *inputOrder) reread(ctx context.Context, in input.Input) string {
	if in.Reread == nil {
		return ""
	}
	now, err := o.current.Get(in.Key(), func() (string, error) { return in.Reread(ctx) })
	if err != nil {
		return ""
	}
	return now
}

func (o *inputOrder) hasMoved(ctx context.Context, in input.Input) bool {
	now := o.reread(ctx, in)
	return now != "" && now != in.Value
}

// compare returns the age of an input against another value of it. Where the input is now counts for more than its
// history, because a branch can be reset, a version withdrawn and a file restored.
func (o *inputOrder) compare(ctx context.Context, in input.Input, theirs InputState) (input.Order, error) {
	now := o.reread(ctx, in)
	switch {
	case in.Kind == input.Commit:
	case now == theirs.Value:
		return input.Older, nil
	case now == in.Value && in.Kind != input.Copy, !o.first.overlapsWith(in, theirs):
		return input.Newer, nil
	}
	if in.Compare == nil {
		return input.Unknown, nil
	}
	return in.Compare(ctx, theirs.Value, now)
}

// objection returns why a run with these inputs must not replace what a recorded run published, or nil if it may.
func (v inputVerdict) objection(sameCommit bool) *finding.Finding {
	older, unknown := v[input.Older], v[input.Unknown]
	switch {
	case older != nil && (older.Kind == input.Commit || sameCommit && unknown == nil && v[input.Newer] == nil):
		return new(finding.Warningf(ruleSuperseded, "this run is superseded by one that read %s later", older.Name).Fix("This is normal if two runs overlapped."))
	case older != nil:
		// Publishing would take that input back, and a mere warning would lose what this run has that is newer.
		return new(finding.Errorf(ruleInputMoved, "%s changed during this run, and another run has already published the change", older.Name).Fix("Run again."))
	case unknown != nil:
		remedy := "Run again."
		if !unknown.Copied.IsZero() {
			remedy = "Export or fetch it again, and then run again. To go back to an older file on purpose, touch it first."
		}
		return new(finding.Errorf(ruleInputMoved, "another run may have published a later state of %s than this run read", unknown.Name).Fix("%s", remedy))
	}
	return nil
}

// record returns the id of the set that replaces previous. If keep is true, it keeps the inputs that the run didn't read.
func (o *inputOrder) record(previous string, keep bool) string {
	id, _ := o.recorded.Get(inputsKey{previous, keep}, func() (string, error) {
		set := InputSet{}
		if keep {
			maps.Copy(set, o.sets[previous])
		}
		for _, in := range o.inputs {
			if in.Kind == input.Pin {
				continue
			}
			recorded, found := o.state.firstRecord(in.Key(), in.Value)
			if !found {
				recorded = InputState{Value: in.Value, Since: o.first.RunStarted.UTC()}
				if in.Copied.Before(recorded.Since) {
					recorded.Copied = in.Copied.UTC()
				}
			}
			set[in.Key()] = recorded
		}
		if len(set) == 0 {
			return "", nil
		}
		id := input.Digest(set)
		o.sets[id] = set
		return id, nil
	})
	return id
}

// setsIn returns the InputSets that a state refers to.
func (o *inputOrder) setsIn(s State) map[string]InputSet {
	ids := slices.AppendSeq([]string{s.SourceInputs}, maps.Values(s.ShardInputs))
	for _, cluster := range s.Clusters {
		ids = append(ids, cluster.LastFullRun.Inputs)
		for _, run := range cluster.LaterRuns {
			ids = append(ids, run.Inputs)
		}
	}
	used := map[string]InputSet{}
	for _, id := range ids {
		if set := o.sets[id]; set != nil {
			used[id] = set
		}
	}
	return used
}
