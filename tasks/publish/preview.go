package publish

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// Preview works out what publishing would change, with the same plan, and writes nothing. It serves `check` and `diff`.
// Set its base first, with ReadBranch or with the task that Base returns.
type Preview struct {
	planner  planner
	base     *branch.Snapshot
	warnings []finding.Finding
	// behind warns that the branch was published from a commit which the checkout lacks. isSuperseded is true if the
	// checkout has nothing new either, so that a run would leave the branch alone.
	behind       []finding.Finding
	isSuperseded bool
	// branchKey is the key that signed the branch, and projects checks the manifests that are planned.
	branchKey branchKey
	projects  *projectGate
	// baseListings is set if the base was rendered from a commit.
	baseListings ownership.Graph
	// baseKey is then the key for its sealed values, which are known and need no other.
	baseKey seal.Key
	// isBaseline is set by ForBaseline. showsWarnings is true if the plan of the change under review changes or holds something.
	isBaseline, showsWarnings bool
	// compared has the Applications in Comparison. In a baseline, heldFiles has the files of those that the change holds.
	compared   map[application.ID]comparedFiles
	held       []application.ID
	heldFiles  map[application.ID]diff.Side
	appDigests appDigests
	// fleet is what the task that Head returns received, and planAgain plans another in the same way.
	fleet     *branch.Fleet
	planAgain func(context.Context, *branch.Fleet) (plan.Plan, error)
	// heldByPlan are the Applications that its plan holds.
	heldByPlan []application.ID

	// Branch is the name of the branch that was read. IsPublished is false if it has no files.
	Branch      string
	IsPublished bool
	// Unknown are the Applications and clusters that failed at the base. They are not compared.
	Unknown []application.ID
	// Comparison and Pinned are set once the task that Head returns has succeeded.
	Comparison *diff.Comparison
	Pinned     []diff.Pin
	// HeldButCompared are the Applications that the plan holds, and that are in Comparison all the same.
	HeldButCompared []application.ID
	// HidingOwners failed to list their Applications, and are known or likely to have some.
	HidingOwners []ownership.Owner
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
	v.base, v.Branch, v.IsPublished = base, t.targetBranch(), len(base.Present) > 0
	v.branchKey = keyOfBranch(ctx, a.target, a.bases[t.layout.Branch].start())
	if !v.isBaseline {
		v.compareCommits(ctx, deps, a.remote)
	}
	if v.warnings = a.warnings; !v.IsPublished {
		v.warnings = append(v.warnings, finding.Warningf("diff-unpublished", "nothing is published on the branch %s, so everything is new", v.Branch).
			Fix("To compare with a commit, use --base REV."))
	}
	return a.backend(v.base), v.openStore(ctx, a.target)
}

// compareCommits finds out whether the plan would also undo other people's commits. A shallow clone may not show that.
func (v *Preview) compareCommits(ctx context.Context, deps Deps, origin git.Refs) {
	published := v.base.State.BootstrapCommit
	if published == "" || published == deps.Tree.Commit || deps.Tree.Commit == "" {
		return
	}
	// A commit that the clone lacks can't be related to anything, and is as good as unrelated.
	relation, _ := deps.Checkout.Relate(ctx, deps.Tree.Commit, published)
	if relation == git.Before || relation == git.Unrelated && !deps.Checkout.IsShallow(ctx) {
		// The tip of a source branch that was reset still publishes.
		v.isSuperseded = relation == git.Before && !deps.Tree.Dirty && !slices.Contains(slices.Collect(maps.Values(origin)), deps.Tree.Commit)
		v.behind = []finding.Finding{finding.Warningf("publish-behind", "the branch %s was published from a commit that this checkout lacks, so the plan also undoes that commit's changes", v.Branch).
			Fix("Pull or rebase, so that the checkout has commit %.7s.", published)}
	}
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
	return baseTask{previewTask{v, deps, settingsOf(publisher)}}
}

// Head returns a task that plans the manifests it receives, and compares their files with the base.
func (v *Preview) Head(deps Deps, publisher task.Task) task.Task {
	return diffTask{previewTask{v, deps, settingsOf(publisher)}}
}

// Plan returns a task that only plans. It takes the inputs of publisher, including the verdicts of its checks.
func (v *Preview) Plan(deps Deps, publisher task.Task) task.Task {
	return planTask{previewTask{v, deps, settingsOf(publisher)}}
}

type previewTask struct {
	*Preview
	deps     Deps
	settings *settings
}

type (
	baseTask struct{ previewTask }
	diffTask struct{ previewTask }
	planTask struct{ previewTask }
)

func (v previewTask) newCollector(ctx context.Context, run task.Run) *collector {
	run.Report(application.ID{}, v.warnings...)
	layout := v.settings.layoutOn(ctx, run, v.base, v.deps.Checkout, "")
	layout.RepoURL = cmp.Or(layout.RepoURL, branch.PlaceholderURL)
	return newCollector(run, v.settings, branch.NewBuilder(layout, v.planner), v.base.Reusable())
}

// newGatedCollector is for the manifests that Argo CD would sync, which must be allowed by their projects.
func (v previewTask) newGatedCollector(ctx context.Context, run task.Run) *collector {
	c := v.newCollector(ctx, run)
	v.projects = newProjectGate(run, v.deps, v.branchKey)
	c.projects = v.projects
	return c
}

func (v previewTask) plan(ctx context.Context, fleet *branch.Fleet, filesOnly bool) (plan.Plan, error) {
	rules, commit := v.settings.rules(ctx, v.deps), v.deps.Tree.Commit
	if rules.Sealing.IsPreview = true; v.baseKey.ID() != "" {
		rules.Sealing.Key, rules.renderEarlier = v.baseKey, nil
	}
	if !filesOnly {
		rules.Projects, rules.HasSyncWindows = v.projects.decide, v.projects.registry.HasSyncWindows
	}
	if rules.FilesOnly = filesOnly; v.deps.Tree.Dirty {
		// The edits will be a commit of their own, with a limit on removals of its own.
		commit = ""
	}
	return v.planner.plan(ctx, v.base, fleet, branch.Run{SourceCommit: commit, Filter: v.deps.Filter}, rules)
}

// report fails the command for whatever would fail a run. The warnings matter only to a change.
func (v previewTask) report(run task.Run, made plan.Plan) {
	v.projects.report()
	if !v.isBaseline {
		v.showsWarnings = len(made.Applications)+len(made.Held) > 0
	}
	for _, f := range made.Findings {
		if v.isSuperseded {
			f.Severity = finding.Warning
		}
		if f.Severity == finding.Error || v.showsWarnings {
			f.Final = f.Severity == finding.Error && f.Rule != update.RuleRefused
			run.Report(f.ID, f.Finding)
		}
	}
	if v.isSuperseded {
		made.Held = nil
	}
	if v.showsWarnings {
		run.Report(application.ID{}, v.behind...)
	}
	setStatuses(run, made)
	run.ReportChanges(slices.DeleteFunc(made.Changes, func(c change.Change) bool {
		return v.isUnknown(application.ID{Cluster: c.Cluster, Name: c.Application})
	}))
}

func (v *Preview) isUnknown(id application.ID) bool {
	return slices.Contains(v.Unknown, id) || slices.Contains(v.Unknown, application.ID{Cluster: id.Cluster})
}

func (v baseTask) Run(ctx context.Context, run task.Run) error {
	v.base, v.baseKey = &branch.Snapshot{Present: branch.Files{}, Written: branch.Files{}}, seal.NewKey()
	if err := v.openStore(ctx, v.deps.Checkout); err != nil {
		return err
	}
	c := v.newCollector(ctx, run)
	c.noChecks = true
	fleet, err := c.collect(ctx)
	if err != nil {
		return err
	}
	made, err := v.plan(ctx, fleet, true)
	v.base, v.baseListings = &branch.Snapshot{Present: made.Files.Written, Written: made.Files.Written, State: made.State}, fleet.Listings
	return err
}

func (v planTask) Run(ctx context.Context, run task.Run) error {
	fleet, err := v.newGatedCollector(ctx, run).collect(ctx)
	if err != nil {
		return err
	}
	made, err := v.plan(ctx, fleet, false)
	if err != nil {
		return finding.From(err, ruleFailed)
	}
	v.report(run, made)
	run.Summarize("%s, compared with the branch %s", cmp.Or(plan.Tally(made.Applications), "no Application changes"), v.Branch)
	return nil
}

func (v diffTask) Run(ctx context.Context, run task.Run) error {
	c, pins := v.newGatedCollector(ctx, run), &pinTracker{map[application.ID]string{}, map[application.ID]string{}}
	c.noChecks, v.appDigests = true, appDigests{}
	c.observe = func(r task.Result) {
		pins.observe(r)
		v.appDigests.observe(r)
	}
	fleet, err := c.collect(ctx)
	if err != nil {
		return err
	}
	made, err := v.plan(ctx, fleet, false)
	if err != nil {
		made = plan.Plan{Findings: []branch.Finding{{Finding: finding.From(err, ruleFailed)}}}
	}
	v.appDigests.addOutput(fleet)
	v.fleet, v.heldByPlan = fleet, slices.Clone(made.Held)
	v.planAgain = func(ctx context.Context, fleet *branch.Fleet) (plan.Plan, error) { return v.plan(ctx, fleet, false) }
	// The diff also shows what the plan holds, since that is what the reviewer must decide on.
	shown := made
	if slices.ContainsFunc(made.Findings, func(f branch.Finding) bool { return f.Severity == finding.Error }) {
		if shown, err = v.plan(ctx, fleet, true); err != nil {
			return err
		}
	}
	if v.isBaseline {
		v.report(run, made)
		return v.keepHeldFiles(shown)
	}
	if err := v.compare(shown, fleet, pins); err != nil {
		return err
	}
	v.report(run, made)
	v.HidingOwners = v.hidingOwners()
	v.HeldButCompared = slices.DeleteFunc(made.Held, func(id application.ID) bool { return shown.Files.Branches[id] == nil })
	run.Summarize("%s", cmp.Or(plan.Tally(shown.Applications), "no Application changes"))
	return context.Cause(ctx)
}

func (v diffTask) compare(shown plan.Plan, fleet *branch.Fleet, pins *pinTracker) error {
	comparison, incompleteParents := diff.NewComparison(v.deps.Secrets), v.baseListings.IncompleteParents()
	v.compared = map[application.ID]comparedFiles{}
	for _, change := range slices.Concat(shown.Files.BlobChanges(v.base), shown.Files.RootChanges(v.base)) {
		id := change.ID
		if v.isUnknown(id) {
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
		for _, e := range shown.Unsure[id] {
			comparison.MayHaveChanged(id, e.Namespace, e.Name, e.Key)
		}
		if err := comparison.Add(id, namespace, before, after); err != nil {
			return err
		}
		// A file in argocd/root belongs to none of the user's Applications.
		if shown.Files.Branches[id] != nil {
			v.compared[id] = comparedFiles{change, namespace}
		}
	}
	v.Comparison, v.Pinned = comparison, pins.unchangedPins(slices.SortedFunc(maps.Keys(v.compared), application.ID.Compare))
	return nil
}
