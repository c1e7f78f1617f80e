package publish

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// Preview works out what publishing would change, by the same plan, and writes nothing.
// Its base is set first, by ReadBranch or by the task that Base gives.
type Preview struct {
	store    *git.Drafts
	base     *branch.Snapshot
	warnings []finding.Finding
	// listings are who gave what at the base, if that was rendered.
	listings map[ownership.Owner]ownership.Listing

	// Secrets are hidden in the Changes.
	Secrets redact.Values
	// Branch is the name of the branch that was read.
	Branch string
	// Unknown are the Applications and clusters that failed at the base. They are not compared.
	Unknown []application.ID
	// Changes and Pinned are set once the task that Head gives has succeeded.
	Changes []diff.Change
	Pinned  []diff.Pin
}

func settingsOf(like task.Task) *settings {
	if p, ok := like.(*publish); ok {
		return &p.settings
	}
	return new(defaults())
}

// ReadBranch takes as the base what like, a publish task or nil, has published. It returns that as a shelf too.
func (v *Preview) ReadBranch(ctx context.Context, deps Deps, like task.Task) (reuse.Backend, error) {
	t := &publish{deps: deps, settings: *settingsOf(like)}
	// Only the repository matters here, so a working tree with changes will do.
	p, err := t.open(ctx, []*source.Source{{Tree: &source.Tree{Commit: "HEAD"}}})
	if err != nil {
		return nil, err
	}
	p.fleet, p.readsOnly = branch.NewFleet(p.layout, p.store), true
	attempt := &try{publication: p}
	if err := attempt.listRefs(ctx); err != nil {
		return nil, err
	}
	if v.Branch = p.layout.Branch + p.stagingSuffix; attempt.reached && attempt.remote[heads+v.Branch] != "" {
		// Argo CD syncs origin's branch, whatever trials the clone has made since.
		attempt.local = nil
	}
	if v.base, err = attempt.read(ctx); err != nil {
		return nil, err
	}
	if v.warnings = attempt.warnings; len(v.base.Present) == 0 {
		v.warnings = append(v.warnings, finding.Warningf("diff-unpublished", "nothing is published on the branch %s, so everything is new", v.Branch).
			Fix("To compare with a commit, use --base REV."))
	}
	v.store, err = p.target.NewDrafts(ctx)
	return recollection{p.target, attempt.pages, v.base.Intact(), v.base.Written}, err
}

// Base returns a task that takes the manifests it receives as the base.
func (v *Preview) Base(deps Deps, like task.Task) task.Task {
	return &previewing{v, deps, settingsOf(like), nil, true}
}

// Head returns a task that compares the manifests it receives with the base.
func (v *Preview) Head(deps Deps, like task.Task) task.Task {
	return &previewing{v, deps, settingsOf(like), nil, false}
}

type previewing struct {
	*Preview
	deps     Deps
	settings *settings
	owners   ownership.Graph
	isBase   bool
}

func (v *previewing) Run(ctx context.Context, run task.Run) (err error) {
	w := v.deps
	if v.isBase {
		v.base = &branch.Snapshot{Present: branch.Files{}, Written: branch.Files{}}
		if v.store, err = w.Checkout.NewDrafts(ctx); err != nil {
			return err
		}
	}
	run.Report(application.ID{}, v.warnings...)
	layout := v.settings.layout
	layout.RepoURL = cmp.Or(layout.RepoURL, placeholderURL)
	fleet, watched := branch.NewFleet(layout, v.store), newPinWatch(run)
	if err := (&collector{run: watched, settings: v.settings, fleet: fleet, intact: v.base.Intact()}).collect(ctx); err != nil {
		return err
	}
	v.owners = run.Owners()
	rules := branch.Rules{Source: w.Tree.Commit, History: branch.Timeless{}, Filter: w.Filter, Consents: func(application.ID) bool { return true }}
	plan, err := fleet.Plan(ctx, v.base, rules)
	if err != nil {
		return err
	}
	if v.isBase {
		v.base = &branch.Snapshot{Present: plan.Written, Written: plan.Written, State: plan.State}
		v.listings = v.owners
		return nil
	}
	for _, id := range plan.Held {
		run.SetStatus(id, task.Held)
	}
	for _, change := range plan.Changes {
		if change.Verb == branch.Removed {
			run.SetStatus(change.ID, task.Removed)
		}
	}
	if err := v.compare(fleet.Sides(v.base, plan), watched); err != nil {
		return err
	}
	run.Summarize("%s", cmp.Or(branch.Tally(plan.Changes), "no Application changes"))
	if len(plan.Changes) == 0 {
		return nil
	}
	rules.Consents, rules.MaxRemovals = w.Removals.Covers, v.settings.maxRemovals
	return v.warn(ctx, run, fleet, rules)
}

func (v *previewing) compare(changed []branch.Sides, pins *pinWatch) error {
	comparison, obscured := diff.NewComparison(v.Secrets), v.obscured()
	var compared []application.ID
	for _, sides := range changed {
		cluster := application.ID{Cluster: sides.ID.Cluster}
		if slices.Contains(v.Unknown, sides.ID) || slices.Contains(v.Unknown, cluster) {
			continue
		}
		if obscured(sides) {
			v.Unknown = append(v.Unknown, sides.ID)
			continue
		}
		before, err := v.read(sides.Before)
		if err != nil {
			return err
		}
		after, err := v.read(sides.After)
		if err != nil {
			return err
		}
		if err := comparison.Add(sides.ID, sides.Namespace, before, after); err != nil {
			return err
		}
		compared = append(compared, sides.ID)
	}
	v.Changes, v.Pinned = comparison.Changes(), pins.leftBehind(compared)
	return nil
}

// obscured returns a test for what a failure at the base may have hidden there: a parent whose ApplicationSet
// failed, and an Application that seems new because what gives it failed.
func (v *previewing) obscured() func(branch.Sides) bool {
	failed, parents := map[ownership.Owner]bool{}, map[application.ID]bool{}
	for owner, listing := range v.listings {
		if listing.Failed || listing.Partial {
			failed[owner], parents[owner.Parent()] = true, true
		}
	}
	owners := map[application.ID]ownership.Owner{}
	for owner, listing := range v.owners {
		for _, app := range listing.Applications {
			// A parent that renders an Application outranks a file that has it too.
			if other, isGiven := owners[app.ID()]; app.ID() != owner.Parent() && (!isGiven || owner.Compare(other) > 0) {
				owners[app.ID()] = owner
			}
		}
	}
	return func(sides branch.Sides) bool {
		for id, seen := sides.ID, map[application.ID]bool{}; sides.Before == nil && !seen[id]; id = owners[id].Parent() {
			owner, isGiven := owners[id]
			if seen[id] = true; isGiven && (failed[owner] || failed[ownership.Owner{Cluster: owner.Cluster, Name: owner.Name}]) {
				return true
			}
		}
		return parents[sides.ID]
	}
}

func (v *previewing) read(ids []string) (diff.Side, error) {
	if ids == nil {
		return nil, nil
	}
	files := make(diff.Side, len(ids))
	for i, id := range ids {
		var err error
		if files[i], err = v.store.Get(id); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// warn says what publishing would object to, such as a removal without consent.
func (v *previewing) warn(ctx context.Context, run task.Run, fleet *branch.Fleet, rules branch.Rules) error {
	plan, err := fleet.Plan(ctx, v.base, rules)
	if err != nil {
		plan = &branch.Plan{Notes: []branch.Note{{Finding: finding.From(err, ruleFailed)}}}
	}
	for _, note := range plan.Notes {
		note.Finding.Severity = finding.Warning
		run.Report(note.ID, note.Finding)
	}
	return context.Cause(ctx)
}
