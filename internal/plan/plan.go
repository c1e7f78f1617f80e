// Package plan decides what one run changes on the branch. `sluice run`, `sluice diff` and `sluice render --out` all
// use Make. The package stores nothing and never calls git: it reads blobs only through the Sides that it is passed.
package plan

import (
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// Side is one side of a plan: what is published, or what the run rendered.
type Side struct {
	*branch.Fleet
	// Blobs reads the Fleet's files. Make reads only those of parents, of Applications that change, and of
	// Applications with waived random fields.
	Blobs branch.Blobs
	// Snapshot is what the published Fleet was read from. The desired Side has none.
	Snapshot *branch.Snapshot
}

// Rules say what a run may change.
type Rules struct {
	// Scope has the run's commit and filter, and the Applications that newer runs have already published.
	Scope   branch.Scope
	Consent Consent
	// MaxRemovals is how many Applications may be removed or emptied without consent.
	MaxRemovals int
	// ReportDrift asks for a warning about each Application that changes although the source commit didn't.
	ReportDrift bool
	// Hydrator, if set, describes the source commit for hydrator.metadata files.
	Hydrator *branch.Hydrator
}

// Plan is what a run changes. The method Objects lists the changes to objects.
type Plan struct {
	// Applications are the changes to Applications, in order of ID.
	Applications []ApplicationChange
	// Held are the Applications that were rendered or removed, but must keep what they last published.
	Held []application.ID
	// Superseded counts the Applications that a newer run has already published or removed.
	Superseded int
	// LacksConsent is true if the plan would be different with consent to everything.
	LacksConsent bool
	Findings     []branch.Finding

	// Files and State are what to commit.
	Files branch.Update
	State branch.State

	steps  []step
	before branch.Reader
}

// step is a proposed change to one Application.
type step struct {
	branch.Replacement
	// oldOwner and newOwner are zero on a side that lacks the Application.
	oldOwner, newOwner ownership.Owner
	// childrenRewritten is true if rewriteParents changed After's manifests, so that they differ from what was rendered.
	childrenRewritten bool
	deletions
}

func (s step) isRemoval() bool { return s.After == nil }

// inputs is what every stage reads. No stage changes it.
type inputs struct {
	Rules
	published, desired Side
	// parents has the Applications that have children, on the branch or in this run.
	parents map[application.ID]bool
}

// draft is the plan so far. Each stage takes one and returns the next.
type draft struct {
	steps        []step
	held         []application.ID
	findings     []branch.Finding
	lacksConsent bool
}

// Make compares what is published with what a run rendered. It doesn't change its arguments. An error means that
// nothing may be published.
//
// It proposes a step for each Application, and then runs the stages in order. A stage may hold steps or change their manifests.
func Make(published, desired Side, rules Rules) (Plan, error) {
	in := inputs{rules, published, desired, findParents(published, desired)}
	if err := in.checkNamespaceChange(); err != nil {
		return Plan{}, err
	}
	blobs := branch.NewPendingBlobs(desired.Blobs)
	d := in.holdUncertainChanges(in.propose())
	d, err := in.keepRandomValues(d, blobs)
	if err != nil {
		return Plan{}, err
	}
	if d, err = in.findDeletions(d, blobs); err != nil {
		return Plan{}, err
	}
	d = in.holdWithoutConsent(in.warnAboutDrift(d))
	// A shard's removals count against the limit even if a later stage holds them.
	removals := in.removalsWithoutConsent(d.steps)
	if d, err = in.holdHandOvers(d); err != nil {
		return Plan{}, err
	}
	if d, err = in.rewriteParents(in.holdRelatives(d), blobs); err != nil {
		return Plan{}, err
	}

	replacements := make([]branch.Replacement, len(d.steps))
	for i, s := range d.steps {
		replacements[i] = s.Replacement
	}
	files, err := branch.NewUpdate(branch.UpdateInput{
		From: published.Snapshot, Published: published.Fleet, Rendered: desired.Fleet, Scope: rules.Scope, Hydrator: rules.Hydrator,
	}, replacements, blobs)
	if err != nil {
		return Plan{}, err
	}
	findings := slices.Concat(d.findings, files.Findings)
	return Plan{
		Applications: applicationChanges(d.steps, files), Held: d.held, Superseded: len(rules.Scope.Superseded), Findings: findings,
		LacksConsent: d.lacksConsent || slices.ContainsFunc(findings, func(f branch.Finding) bool { return f.Rule == ruleRemoval }),
		Files:        files, State: in.nextState(d.steps, removals), steps: d.steps, before: published.Blobs,
	}, nil
}

// propose makes a step for each Application that the order of runs allows this run to change.
func (in inputs) propose() draft {
	d := draft{findings: slices.Concat(in.Scope.Superseded, in.Scope.Held), steps: make([]step, len(in.Scope.Allowed))}
	for _, f := range in.Scope.Held {
		d.held = append(d.held, f.ID)
	}
	for i, id := range in.Scope.Allowed {
		s := step{Replacement: branch.Replacement{ID: id, Before: in.published.Find(id), After: in.desired.Find(id)}, oldOwner: in.published.Owners[id]}
		if s.After != nil {
			s.newOwner = s.After.State.Owner
		}
		d.steps[i] = s
	}
	return d
}

// report returns d with more findings about an Application.
func (d draft) report(id application.ID, findings ...finding.Finding) draft {
	for _, f := range findings {
		d.findings = append(d.findings, branch.Finding{ID: id, Finding: f})
	}
	return d
}

// hold returns d without the steps for which objections returns any findings. Their Applications are held.
func (d draft) hold(objections func(step) []finding.Finding) draft {
	kept := make([]step, 0, len(d.steps))
	for _, s := range d.steps {
		if findings := objections(s); len(findings) > 0 {
			d = d.report(s.ID, findings...)
			d.held = append(d.held, s.ID)
		} else {
			kept = append(kept, s)
		}
	}
	d.steps = kept
	return d
}

// byID indexes the steps.
func (d draft) byID() map[application.ID]*step {
	steps := make(map[application.ID]*step, len(d.steps))
	for i := range d.steps {
		steps[d.steps[i].ID] = &d.steps[i]
	}
	return steps
}

// nextState returns the state after the steps. removals counts, by cluster, the removals without consent.
func (in inputs) nextState(steps []step, removals map[string]int) branch.State {
	state := in.Scope.State
	state.Clusters = map[string]branch.ClusterState{}
	for name, cluster := range in.Scope.State.Clusters {
		records, published := map[string]branch.ApplicationState{}, in.published.In(name)
		for app, record := range cluster.Applications {
			if published[app] != nil {
				records[app] = record
			}
		}
		if used := &cluster.RemovalsWithoutConsent; removals[name] > 0 && !in.Scope.Filter.Shard.IsWhole() {
			if used.SourceCommit != in.Scope.SourceCommit {
				*used = branch.RemovalsWithoutConsent{SourceCommit: in.Scope.SourceCommit}
			}
			used.Count += removals[name]
		}
		cluster.Applications = records
		state.Clusters[name] = cluster
	}
	for _, s := range steps {
		records := state.Clusters[s.ID.Cluster].Applications
		record, known := records[s.ID.Name]
		if s.isRemoval() {
			delete(records, s.ID.Name)
		} else if known || !s.ManifestsOnly {
			if !s.ManifestsOnly {
				record = s.After.State
			}
			record.ChildrenRewritten = s.childrenRewritten
			records[s.ID.Name] = record
		}
	}
	for name, cluster := range state.Clusters {
		// A removed cluster needs no record once State.SourceCommit alone stops an older run from bringing it back.
		if in.desired.Clusters[name] == nil && len(cluster.Applications)+len(cluster.LaterRuns) == 0 && cluster.LastFullRun.SourceCommit == state.SourceCommit {
			delete(state.Clusters, name)
		}
	}
	return state
}
