package publish

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// Preview works out what publishing would change, with the same plan, and writes nothing.
// Set its base first, with ReadBranch or with the task that Base returns.
type Preview struct {
	planner  planner
	base     *branch.Snapshot
	warnings []finding.Finding
	// baseListings is set if the base was rendered from a commit.
	baseListings ownership.Graph

	// Secrets are hidden in the Changes.
	Secrets redact.Values
	// Branch is the name of the branch that was read.
	Branch string
	// Unknown are the Applications and clusters that failed at the base. They are not compared.
	Unknown []application.ID
	// Changes and Pinned are set once the task that Head returns has succeeded.
	Changes []diff.Change
	Pinned  []diff.Pin
}

// settingsOf returns the settings of a publish task, and the defaults for any other task or nil.
func settingsOf(publisher task.Task) *settings {
	if p, ok := publisher.(*publish); ok {
		return &p.settings
	}
	return new(defaults())
}

// ReadBranch uses the branch of publisher, a publish task or nil, as the base. It also returns it as a cache backend.
func (v *Preview) ReadBranch(ctx context.Context, deps Deps, publisher task.Task) (reuse.Backend, error) {
	t := &publish{deps: deps, settings: *settingsOf(publisher), readOnly: true}
	// Only the repository matters here, so a working tree with changes will do.
	a, base, err := t.readPublished(ctx, &source.Tree{Commit: "HEAD"})
	if err != nil {
		return nil, err
	}
	v.base, v.Branch = base, t.targetBranch()
	if v.warnings = a.warnings; len(v.base.Present) == 0 {
		v.warnings = append(v.warnings, finding.Warningf("diff-unpublished", "nothing is published on the branch %s, so everything is new", v.Branch).
			Fix("To compare with a commit, use --base REV."))
	}
	return a.backend(v.base), v.openStore(ctx, a.target)
}

// openStore makes a planner that reads the repository's blobs, and keeps new ones in memory.
func (v *Preview) openStore(ctx context.Context, repo *git.Repo) error {
	stored, err := repo.NewBlobWriter(ctx)
	if err != nil {
		return err
	}
	v.planner = planner{branch.NewPendingBlobs(stored), stored.ID}
	return nil
}

// Base returns a task that uses the manifests it receives as the base.
func (v *Preview) Base(deps Deps, publisher task.Task) task.Task {
	return &previewTask{v, deps, settingsOf(publisher), true}
}

// Head returns a task that compares the manifests it receives with the base.
func (v *Preview) Head(deps Deps, publisher task.Task) task.Task {
	return &previewTask{v, deps, settingsOf(publisher), false}
}

type previewTask struct {
	*Preview
	deps     Deps
	settings *settings
	isBase   bool
}

func (v *previewTask) Run(ctx context.Context, run task.Run) error {
	if v.isBase {
		v.base = &branch.Snapshot{Present: branch.Files{}, Written: branch.Files{}}
		if err := v.openStore(ctx, v.deps.Checkout); err != nil {
			return err
		}
	}
	run.Report(application.ID{}, v.warnings...)
	layout, pins := v.settings.layoutOn(run, v.base.State, ""), &pinTracker{map[application.ID]string{}, map[application.ID]string{}}
	layout.RepoURL = cmp.Or(layout.RepoURL, branch.PlaceholderURL)
	c := newCollector(run, v.settings, branch.NewBuilder(layout, v.planner), v.base.Reusable())
	c.noChecks, c.observe = true, pins.observe
	fleet, err := c.collect(ctx)
	if err != nil {
		return err
	}
	planWith := func(consent plan.Consent) (plan.Plan, error) {
		return v.planner.plan(ctx, v.base, fleet, branch.Run{SourceCommit: v.deps.Tree.Commit, Filter: v.deps.Filter}, plan.Rules{Consent: consent, MaxRemovals: v.settings.maxRemovals})
	}
	actual, err := planWith(plan.Consent{All: v.isBase, Removals: v.deps.Removals})
	if v.isBase {
		v.base, v.baseListings = &branch.Snapshot{Present: actual.Files.Written, Written: actual.Files.Written, State: actual.State}, fleet.Listings
		return err
	}
	// The diff shows the changes as if all had consent. That takes a second plan only if some lack it.
	shown := actual
	if err != nil {
		actual = plan.Plan{LacksConsent: true, Findings: []branch.Finding{{Finding: finding.From(err, ruleFailed)}}}
	}
	if actual.LacksConsent {
		if shown, err = planWith(plan.Consent{All: true}); err != nil {
			return err
		}
	}
	setStatuses(run, shown)
	if err := v.compare(shown.Files.BlobChanges(v.base), fleet, pins); err != nil {
		return err
	}
	run.Summarize("%s", cmp.Or(plan.Tally(shown.Applications), "no Application changes"))
	if len(shown.Applications) == 0 {
		return nil
	}
	// What publishing would refuse is only a warning here.
	for _, f := range actual.Findings {
		f.Severity = finding.Warning
		run.Report(f.ID, f.Finding)
	}
	return context.Cause(ctx)
}

func (v *previewTask) compare(changes []branch.BlobChange, fleet *branch.Fleet, pins *pinTracker) error {
	comparison, incompleteParents := diff.NewComparison(v.Secrets), v.baseListings.IncompleteParents()
	var compared []application.ID
	for _, change := range changes {
		id := change.ID
		if slices.Contains(v.Unknown, id) || slices.Contains(v.Unknown, application.ID{Cluster: id.Cluster}) {
			continue
		}
		// A failure at the base can make a parent seem changed, or an Application seem new.
		if incompleteParents[id] || change.Before == nil && v.baseListings.MayHaveMissed(id, fleet.Owners) {
			v.Unknown = append(v.Unknown, id)
			continue
		}
		before, err := readBlobs(change.Before, v.planner.Get)
		if err != nil {
			return err
		}
		after, err := readBlobs(change.After, v.planner.Get)
		if err != nil {
			return err
		}
		namespace := ""
		if app := fleet.Find(id); app != nil {
			namespace = app.Spec.Destination.Namespace
		}
		if err := comparison.Add(id, namespace, before, after); err != nil {
			return err
		}
		compared = append(compared, id)
	}
	v.Changes, v.Pinned = comparison.Changes(), pins.unchangedPins(compared)
	return nil
}

// pinTracker records what is pinned to another revision: a whole cluster (an ID with no Name), or one Application.
type pinTracker struct {
	pinned   map[application.ID]string
	elements map[application.ID]string
}

func (p *pinTracker) observe(result task.Result) {
	if result.App.Element != "" {
		p.elements[result.App.ID()] = result.App.Element
	}
	if result.Tree != nil && result.Tree.Pin != "" {
		p.pinned[application.ID{Cluster: result.App.Cluster.Name}] = result.Tree.Pin
		return
	}
	for _, tree := range result.Pins {
		if tree.URL == "" && tree.Pin != "" {
			p.pinned[result.App.ID()] = tree.Pin
		}
	}
}

// unchangedPins lists what is pinned and doesn't change. For a pinned cluster that changes in part, it lists
// the Applications whose element changes on a cluster that has no pin.
func (p *pinTracker) unchangedPins(changed []application.ID) []diff.Pin {
	changes, changedElements := map[application.ID]bool{}, map[string]bool{}
	for _, id := range changed {
		cluster := application.ID{Cluster: id.Cluster}
		changes[id], changes[cluster] = true, true
		if p.pinned[cluster] == "" {
			changedElements[p.elements[id]] = true
		}
	}
	behind := maps.Clone(p.pinned)
	for id, element := range p.elements {
		if cluster := (application.ID{Cluster: id.Cluster}); p.pinned[cluster] != "" && changes[cluster] && changedElements[element] {
			behind[id] = p.pinned[cluster]
		}
	}
	pins := []diff.Pin{}
	for _, id := range slices.SortedFunc(maps.Keys(behind), application.ID.Compare) {
		if !changes[id] {
			pins = append(pins, diff.Pin{Cluster: id.Cluster, Application: id.Name, Revision: behind[id]})
		}
	}
	return pins
}
