package branch

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/input"
)

const ruleSuperseded = "publish-superseded"

// History answers questions about the source repository.
type History interface {
	// Newer reports whether a run from commit supersedes this run.
	Newer(ctx context.Context, commit string) (bool, error)
	// PinNewer reports whether theirs is a later position of a branch or tag than ours.
	PinNewer(ctx context.Context, ref, ours, theirs string) (bool, error)
}

// Run is a run that wants to publish.
type Run struct {
	// SourceCommit is the commit that it rendered.
	SourceCommit string
	Filter       application.Filter
	// History is nil if the run publishes nothing that Argo CD syncs. Then no other run counts as newer.
	History History
	// Inputs is what it read besides its source commit, with one for each Key.
	Inputs []input.Input
	First  FirstRead
	// Overlapped is true if the state has changed since First.
	Overlapped bool
	// Blobs reads the published files. It is needed only if there are Inputs or pins to compare.
	Blobs Reader
}

// Scope says what a run may change, given the runs that published before it.
type Scope struct {
	// SourceCommit and Filter are the run's.
	SourceCommit string
	Filter       application.Filter
	// Allowed are the selected Applications that the run may add, update or remove, in order of ID.
	Allowed []application.ID
	// Superseded has a warning for each Application that a newer run has already published or removed.
	// Held has an error for each one that would change, where it is unclear which run is newer.
	Superseded, Held []Finding
	// State is the branch's state with this run recorded in it. Its records of Applications are still the old ones.
	State State
}

// Finding is a finding about an Application. ID has no Name for a whole cluster, and is zero for the whole run.
type Finding struct {
	ID application.ID
	finding.Finding
}

// ordering works out a Scope.
type ordering struct {
	Run
	from                *Snapshot
	published, rendered *Fleet
	inputs              *inputOrder
	// atFirst is the Fleet that was published when the run first read the branch.
	atFirst func() *Fleet
	parents memo.Map[application.ID, ParentObjects]
	// failed is true if a failure may have kept the run from reading some of its inputs.
	failed bool
	scope  Scope
}

// Scope compares the run with those that the state records. It doesn't change its arguments.
func (r Run) Scope(ctx context.Context, from *Snapshot, published, rendered *Fleet) (Scope, error) {
	o := &ordering{
		Run: r, from: from, published: published, rendered: rendered, inputs: newInputOrder(r, from.State), failed: rendered.Failed(),
		atFirst: sync.OnceValue(func() *Fleet { return groupFiles(r.First.Written, r.First.Present) }),
		scope:   Scope{SourceCommit: r.SourceCommit, Filter: r.Filter, State: from.State},
	}
	state := &o.scope.State
	// A commit of the branch doesn't say what its run found unchanged, so each such run counts as one of the whole fleet.
	recovered := sortedUnion(slices.Values(from.State.Recovered), slices.Values(from.Unrecorded))
	newer, err := r.newerOf(ctx, recovered)
	if err != nil {
		return Scope{}, err
	}
	if state.Recovered = recovered; r.Filter.IsZero() {
		state.Recovered = newer
	}
	wholeFleet := RunVersion{SourceCommit: from.State.SourceCommit, Inputs: from.State.SourceInputs}
	if len(newer) > 0 {
		// An earlier release reads only this field.
		if state.SourceCommit, err = r.firstNewer(ctx, wholeFleet.SourceCommit, newer[0]); err != nil {
			return Scope{}, err
		}
		wholeFleet.SourceCommit = state.SourceCommit
	}
	if err := o.recordBootstrap(ctx, newer); err != nil {
		return Scope{}, err
	}
	if err := o.recordFleet(ctx, wholeFleet); err != nil {
		return Scope{}, err
	}
	state.Clusters = map[string]ClusterState{}
	for _, name := range sortedUnion(maps.Keys(rendered.Clusters), maps.Keys(published.Clusters), maps.Keys(from.State.Clusters)) {
		if state.Clusters[name] = from.State.Clusters[name]; r.Filter.HasCluster(name) {
			if err := o.orderCluster(ctx, name, append(shardRuns(from.State, name), wholeFleet)); err != nil {
				return Scope{}, err
			}
		}
	}
	state.Inputs = o.inputs.setsIn(*state)
	return o.scope, nil
}

// recordBootstrap takes the run's bootstrap settings, unless a newer run has set them. recovered are newer runs that left no record.
func (o *ordering) recordBootstrap(ctx context.Context, recovered []string) error {
	state := &o.scope.State
	newer, err := o.firstNewer(ctx, append([]string{state.BootstrapCommit}, recovered...)...)
	if newer == "" || state.Bootstrap == (BootstrapSettings{}) {
		state.Bootstrap, newer = o.rendered.Layout.BootstrapSettings, o.SourceCommit
		o.recordNamespaces(state)
	}
	state.BootstrapCommit = newer
	return err
}

// recordFleet records a run of the whole fleet or of a shard. That stops an older run from adding a cluster which has no record of its own.
func (o *ordering) recordFleet(ctx context.Context, wholeFleet RunVersion) (err error) {
	state, before := &o.scope.State, o.from.State
	state.Shards, state.ShardInputs = map[application.Shard]string{}, map[application.Shard]string{}
	record := func(shard application.Shard, run RunVersion) {
		if state.Shards[shard] = run.SourceCommit; run.Inputs != "" {
			state.ShardInputs[shard] = run.Inputs
		}
	}
	for shard := range before.Shards {
		run := before.shardRun(shard)
		if o.Filter.IsZero() {
			if reason, err := o.objection(ctx, RunVersion{SourceCommit: o.SourceCommit}, []RunVersion{run}, run); err != nil {
				return err
			} else if reason == nil {
				continue
			}
		}
		record(shard, run)
	}
	if shard := o.Filter.Shard; o.Filter.IsZero() {
		wholeFleet, err = o.newest(ctx, wholeFleet)
		state.SourceCommit, state.SourceInputs = wholeFleet.SourceCommit, wholeFleet.Inputs
	} else if !shard.IsWhole() && !o.Filter.HasGlobs() {
		run, err := o.newest(ctx, before.shardRun(shard))
		record(shard, run)
		return err
	}
	return err
}

// newest returns the later source commit and the later inputs of this run and a recorded one.
func (o *ordering) newest(ctx context.Context, recorded RunVersion) (RunVersion, error) {
	if newer, err := o.isNewer(ctx, recorded.SourceCommit); newer || err != nil {
		return recorded, err
	}
	ours := RunVersion{SourceCommit: o.SourceCommit}
	reason, err := o.objection(ctx, ours, nil, recorded)
	if reason != nil {
		ours.Inputs = recorded.Inputs
		return ours, err
	}
	return o.replacing(ours, recorded), err
}

// orderCluster adds one cluster to the Scope. earlier are the runs of the whole fleet, and of the shards that include the cluster.
func (o *ordering) orderCluster(ctx context.Context, name string, earlier []RunVersion) error {
	state, published, rendered := o.scope.State.Clusters[name], o.published.In(name), o.rendered.Clusters[name]
	exists := rendered != nil
	if !exists {
		rendered = &Cluster{}
	}
	ours := RunVersion{SourceCommit: o.SourceCommit, Pins: rendered.pins}
	whole := len(o.Filter.Names) == 0 && !rendered.unreadable
	// A run that saw no Application of a pinned cluster can't tell whether its pin is stale, so it may remove nothing.
	mayRemove := !rendered.unreadable && (whole || !exists || len(rendered.Applications) > 0 || len(state.LastFullRun.Pins) == 0)

	all, latest := append(slices.Clip(earlier), state.LastFullRun), []RunVersion{state.LastFullRun}
	if state.LastFullRun.SourceCommit == "" {
		latest = all
	}
	clusterReason, err := o.objection(ctx, ours, all, latest...)
	if err != nil {
		return err
	}
	later := map[string]RunVersion{}
	maps.Copy(later, state.LaterRuns)
	for _, app := range sortedUnion(maps.Keys(rendered.Applications), maps.Keys(published), maps.Keys(later)) {
		id := application.ID{Cluster: name, Name: app}
		next, seen := rendered.Applications[app]
		if !o.Filter.Has(id) || !seen && !mayRemove {
			continue
		}
		reason, last := clusterReason, state.LastFullRun
		if run, isLater := later[app]; isLater {
			if last = run; reason == nil || reason.Severity == finding.Error {
				if reason, err = o.objection(ctx, ours, append(slices.Clip(all), run), run); err != nil {
					return err
				}
			}
		}
		mayChange := next != nil || !seen && published[app] != nil
		if reason == nil && mayChange && o.undoesItsTwin(id, ours, last) {
			reason = new(finding.Errorf(ruleInputMoved, "while this run was under way, another run of commit %.7s published something else: a variable, a lookup or a tool's output differs", o.SourceCommit).
				Fix("Run again."))
		}
		switch {
		case reason == nil && whole && clusterReason == nil:
			delete(later, app)
		case reason == nil:
			later[app] = o.replacing(ours, last)
		case !seen && published[app] == nil:
		case reason.Severity == finding.Error && (!mayChange || o.wouldChange(id)):
			o.scope.Held = append(o.scope.Held, Finding{id, *reason})
		case reason.Severity == finding.Error:
			// This commit is as good as published, so an older one must not follow it. A run without globs has a wider record.
			if o.Filter.HasGlobs() && last.SourceCommit != "" && last.SourceCommit != ours.SourceCommit {
				later[app] = RunVersion{SourceCommit: ours.SourceCommit, Pins: last.Pins, Inputs: last.Inputs}
			}
		default:
			o.scope.Superseded = append(o.scope.Superseded, Finding{id, *reason})
		}
		if reason == nil && mayChange {
			o.scope.Allowed = append(o.scope.Allowed, id)
		}
	}
	if state.LaterRuns = later; whole && clusterReason == nil {
		state.LastFullRun = o.replacing(ours, state.LastFullRun)
	}
	o.scope.State.Clusters[name] = state
	return nil
}

// objection returns why this run must not change what the recorded runs published, or nil if it may.
// latest are those of them whose inputs count: the ones that no other is known to have come after.
func (o *ordering) objection(ctx context.Context, ours RunVersion, recorded []RunVersion, latest ...RunVersion) (*finding.Finding, error) {
	for _, theirs := range recorded {
		if newer, err := o.isNewer(ctx, theirs.SourceCommit); err != nil {
			return nil, err
		} else if newer {
			return new(finding.Warningf(ruleSuperseded, "this run, from commit %.7s, is superseded by one from commit %.7s", ours.SourceCommit, theirs.SourceCommit).
				Fix("This is normal if two runs overlapped. To roll back, commit a revert.")), nil
		}
	}
	hasNewerInput := false
	for _, theirs := range latest {
		unrecorded := len(o.from.Unrecorded) > 0 || len(o.from.State.Recovered) > 0 && theirs.SourceCommit == "" && len(latest) > 1
		verdict, err := o.inputs.against(ctx, theirs.Inputs, unrecorded)
		if err != nil {
			return nil, err
		}
		if reason := verdict.objection(ours.hasCommitsOf(theirs)); reason != nil {
			return reason, nil
		}
		hasNewerInput = hasNewerInput || verdict[input.Newer] != nil
	}
	return o.pinObjection(ctx, ours, recorded, hasNewerInput)
}

func (r Run) pinObjection(ctx context.Context, ours RunVersion, recorded []RunVersion, hasNewerInput bool) (*finding.Finding, error) {
	for _, theirs := range recorded {
		for _, ref := range slices.Sorted(maps.Keys(ours.Pins)) {
			if r.History == nil || theirs.Pins[ref] == "" || theirs.Pins[ref] == ours.Pins[ref] {
				continue
			}
			newer, err := r.History.PinNewer(ctx, ref, ours.Pins[ref], theirs.Pins[ref])
			short := strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
			switch {
			case err != nil:
				return nil, err
			case newer && theirs.SourceCommit == ours.SourceCommit && !hasNewerInput:
				return new(finding.Warningf(ruleSuperseded, "this run, with %s at %.7s, is superseded by one with it at %.7s", short, ours.Pins[ref], theirs.Pins[ref]).
					Fix("This is normal if two runs overlapped.")), nil
			case newer:
				// This run has the newer source and the older pin. Publishing would roll the pin back, and a mere warning would lose the commit.
				return new(finding.Errorf("publish-pin-moved", "%s moved on from %.7s during this run, and %.7s is already published", short, ours.Pins[ref], theirs.Pins[ref]).
					Fix("Run again.")), nil
			}
		}
	}
	return nil, nil
}

func (r Run) isNewer(ctx context.Context, commit string) (bool, error) {
	if r.History == nil || commit == "" || commit == r.SourceCommit {
		return false, nil
	}
	return r.History.Newer(ctx, commit)
}

// newerOf returns those of commits that supersede this run.
func (r Run) newerOf(ctx context.Context, commits []string) (newer []string, err error) {
	for _, commit := range commits {
		if is, err := r.isNewer(ctx, commit); err != nil {
			return nil, err
		} else if is {
			newer = append(newer, commit)
		}
	}
	return newer, nil
}

// firstNewer returns the first of commits that supersedes this run, or "".
func (r Run) firstNewer(ctx context.Context, commits ...string) (string, error) {
	newer, err := r.newerOf(ctx, commits)
	return cmp.Or(newer...), err
}

func (s State) shardRun(shard application.Shard) RunVersion {
	return RunVersion{SourceCommit: s.Shards[shard], Inputs: s.ShardInputs[shard]}
}

// shardRuns returns the recorded runs of every shard that includes the cluster.
func shardRuns(s State, cluster string) (runs []RunVersion) {
	for shard := range s.Shards {
		if shard.Has(cluster) {
			runs = append(runs, s.shardRun(shard))
		}
	}
	slices.SortFunc(runs, func(a, b RunVersion) int {
		return cmp.Or(strings.Compare(a.SourceCommit, b.SourceCommit), strings.Compare(a.Inputs, b.Inputs))
	})
	return runs
}

// replacing returns what to record in place of previous. A second run of a commit keeps the pins and inputs that it didn't use.
func (o *ordering) replacing(ours, previous RunVersion) RunVersion {
	again := previous.SourceCommit == ours.SourceCommit
	if ours.Inputs = o.inputs.record(previous.Inputs, again || o.failed); again && len(previous.Pins) > 0 {
		pins := maps.Clone(previous.Pins)
		maps.Copy(pins, ours.Pins)
		ours.Pins = pins
	}
	return ours
}

// hasCommitsOf reports whether v has the source commit of other, and has its pins where other has them.
func (v RunVersion) hasCommitsOf(other RunVersion) bool {
	for ref, commit := range v.Pins {
		if theirs := other.Pins[ref]; theirs != "" && theirs != commit {
			return false
		}
	}
	return v.SourceCommit == other.SourceCommit
}

func sortedUnion(sets ...iter.Seq[string]) (all []string) {
	for _, set := range sets {
		all = slices.AppendSeq(all, set)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
