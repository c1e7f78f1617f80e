package branch

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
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
}

// Scope says what a run may change, given the runs that published before it.
type Scope struct {
	// SourceCommit and Filter are the run's.
	SourceCommit string
	Filter       application.Filter
	// Allowed are the selected Applications that the run may add, update or remove, in order of ID.
	Allowed []application.ID
	// Superseded has a warning for each Application that a newer run has already published or removed.
	// Held has an error for each one where it is unclear which run is newer.
	Superseded, Held []Finding
	// State is the branch's state with this run recorded in it. Its records of Applications are still the old ones.
	State State
}

// Finding is a finding about an Application. ID has no Name for a whole cluster, and is zero for the whole run.
type Finding struct {
	ID application.ID
	finding.Finding
}

// Scope compares the run with those that the state records. It doesn't change its arguments.
func (r Run) Scope(ctx context.Context, from *Snapshot, published, rendered *Fleet) (Scope, error) {
	o := Scope{SourceCommit: r.SourceCommit, Filter: r.Filter, State: from.State}
	if newer, err := r.isNewer(ctx, from.State.BootstrapCommit); err != nil {
		return o, err
	} else if !newer {
		o.State.Bootstrap, o.State.BootstrapCommit = rendered.Layout.BootstrapSettings, r.SourceCommit
	}
	// wholeFleet is the newest run of the whole fleet before this one.
	wholeFleet := RunVersion{SourceCommit: from.State.SourceCommit}
	for _, commit := range from.Unrecorded {
		if newer, err := r.isNewer(ctx, commit); err != nil {
			return o, err
		} else if newer {
			wholeFleet.SourceCommit = commit
		}
	}
	var err error
	if o.State.SourceCommit = wholeFleet.SourceCommit; r.Filter.IsZero() {
		if o.State.SourceCommit, err = r.newest(ctx, wholeFleet.SourceCommit); err != nil {
			return o, err
		}
	}
	if o.State.Shards, err = r.recordShard(ctx, from.State.Shards); err != nil {
		return o, err
	}
	o.State.Clusters = map[string]ClusterState{}
	for _, name := range sortedUnion(maps.Keys(rendered.Clusters), maps.Keys(published.Clusters), maps.Keys(from.State.Clusters)) {
		if o.State.Clusters[name] = from.State.Clusters[name]; r.Filter.HasCluster(name) {
			earlier := append(shardRuns(from.State.Shards, name), wholeFleet)
			if err := r.orderCluster(ctx, &o, name, published.In(name), rendered.Clusters[name], earlier); err != nil {
				return o, err
			}
		}
	}
	return o, nil
}

// orderCluster adds one cluster to o. rendered is nil if the run didn't find the cluster.
func (r Run) orderCluster(ctx context.Context, o *Scope, name string, published map[string]*Application, rendered *Cluster, earlier []RunVersion) error {
	state, exists := o.State.Clusters[name], rendered != nil
	if !exists {
		rendered = &Cluster{}
	}
	ours := RunVersion{SourceCommit: r.SourceCommit, Pins: rendered.pins}
	whole := len(r.Filter.Names) == 0 && !rendered.unreadable
	// A run that saw no Application of a pinned cluster can't tell whether its pin is stale, so it may remove nothing.
	mayRemove := !rendered.unreadable && (whole || !exists || len(rendered.Applications) > 0 || len(state.LastFullRun.Pins) == 0)

	clusterReason, err := r.supersededBy(ctx, ours, append(earlier, state.LastFullRun)...)
	if err != nil {
		return err
	}
	later := map[string]RunVersion{}
	maps.Copy(later, state.LaterRuns)
	for _, app := range sortedUnion(maps.Keys(rendered.Applications), maps.Keys(published), maps.Keys(later)) {
		id := application.ID{Cluster: name, Name: app}
		next, seen := rendered.Applications[app]
		if !r.Filter.Has(id) || !seen && !mayRemove {
			continue
		}
		reason := clusterReason
		if reason == nil {
			if reason, err = r.supersededBy(ctx, ours, later[app]); err != nil {
				return err
			}
		}
		switch {
		case reason == nil && whole:
			delete(later, app)
		case reason == nil:
			later[app] = ours.replacing(later[app])
		case !seen && published[app] == nil:
		case reason.Severity == finding.Error:
			o.Held = append(o.Held, Finding{id, *reason})
		default:
			o.Superseded = append(o.Superseded, Finding{id, *reason})
		}
		if reason == nil && (next != nil || !seen && published[app] != nil) {
			o.Allowed = append(o.Allowed, id)
		}
	}
	if state.LaterRuns = later; whole && clusterReason == nil {
		state.LastFullRun = ours.replacing(state.LastFullRun)
	}
	o.State.Clusters[name] = state
	return nil
}

// supersededBy returns why this run must not change what the recorded runs published, or nil if it may.
func (r Run) supersededBy(ctx context.Context, ours RunVersion, recorded ...RunVersion) (*finding.Finding, error) {
	for _, theirs := range recorded {
		if newer, err := r.isNewer(ctx, theirs.SourceCommit); err != nil {
			return nil, err
		} else if newer {
			return new(finding.Warningf(ruleSuperseded, "this run, from commit %.7s, is superseded by one from commit %.7s", ours.SourceCommit, theirs.SourceCommit).
				Fix("This is normal if two runs overlapped. To roll back, commit a revert.")), nil
		}
	}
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
			case newer && theirs.SourceCommit == ours.SourceCommit:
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

// newest returns the later of commit and this run's source commit.
func (r Run) newest(ctx context.Context, commit string) (string, error) {
	if newer, err := r.isNewer(ctx, commit); newer || err != nil {
		return commit, err
	}
	return r.SourceCommit, nil
}

// recordShard returns State.Shards after this run. That stops an older run from adding a cluster which has no record of its own.
func (r Run) recordShard(ctx context.Context, recorded map[application.Shard]string) (shards map[application.Shard]string, err error) {
	shards = map[application.Shard]string{}
	for shard, commit := range recorded {
		keep := true
		if r.Filter.IsZero() {
			if keep, err = r.isNewer(ctx, commit); err != nil {
				return nil, err
			}
		}
		if keep {
			shards[shard] = commit
		}
	}
	if shard := r.Filter.Shard; !shard.IsWhole() && !r.Filter.HasGlobs() {
		shards[shard], err = r.newest(ctx, shards[shard])
	}
	return shards, err
}

// shardRuns returns the recorded runs of every shard that includes the cluster.
func shardRuns(shards map[application.Shard]string, cluster string) (runs []RunVersion) {
	for shard, commit := range shards {
		if shard.Has(cluster) {
			runs = append(runs, RunVersion{SourceCommit: commit})
		}
	}
	slices.SortFunc(runs, func(a, b RunVersion) int { return strings.Compare(a.SourceCommit, b.SourceCommit) })
	return runs
}

// replacing returns what to record in place of previous. A second run of a commit keeps the pins that it didn't use.
func (v RunVersion) replacing(previous RunVersion) RunVersion {
	if previous.SourceCommit != v.SourceCommit || len(previous.Pins) == 0 {
		return v
	}
	pins := maps.Clone(previous.Pins)
	maps.Copy(pins, v.Pins)
	return RunVersion{SourceCommit: v.SourceCommit, Pins: pins}
}

func sortedUnion(sets ...iter.Seq[string]) (all []string) {
	for _, set := range sets {
		all = slices.AppendSeq(all, set)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
