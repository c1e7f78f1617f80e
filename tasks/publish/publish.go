// Package publish is the task that commits manifests to a branch. It also serves `sluice check`, `diff` and `render --out`.
//
// A run collects the results, reads the branch, asks git which runs are newer, calls plan.Make, and commits. If its push
// loses a race, it starts again from reading the branch. pending.go describes the pushes.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	ruleFailed  = "publish-failed"
	ruleRefused = "publish-refused"
	ruleTarget  = "publish-target"
	ruleRemote  = "publish-remote"
	ruleLocal   = "publish-local-branch"

	heads = "refs/heads/"
)

// Deps is what a publish task needs from the command that runs it.
type Deps struct {
	// Checkout is the repository that the command runs in, or nil. Tree is the revision of it that the command reads.
	Checkout *git.Repo
	Tree     *source.Tree
	// Remotes has the other repositories that are read from or published to.
	Remotes *git.ScratchSet
	Filter  application.Filter
	// Removals are the configuration's removal blocks. AllowRemoval consents to every removal.
	Removals     []plan.Removal
	AllowRemoval bool
	Waivers      waiver.Set
	// SealingKey and RenderEarlier are the two ways to tell whether a sealed value has changed. Both are optional.
	SealingKey    seal.Key
	RenderEarlier RenderEarlier
	// Projects and Inventory are the variables argocd_projects and inventory, which are relative to Dir.
	Dir, Projects, Inventory string
	// Repositories has those that the sources were read from, whose commits a project may require to be signed.
	Repositories *repository.Set
	// Secrets are masked in the diff, in commit messages and in hydrator.metadata.
	Secrets *redact.Set
	// ArgoCD is the version whose syncs the plan predicts.
	ArgoCD argoversion.Version
	// Push, DryRun and AllowOffBranch are the flags of `sluice run`.
	Push, DryRun, AllowOffBranch bool
	// Cache has its records stored beside the branch. If its NoCache is set, drift is reported.
	Cache *reuse.Cache
	// Publishers returns the tasks of the pipeline whose output is a Publication.
	Publishers func() []task.Task
	// Inputs returns the other repositories, charts and downloads that the run has read, and Commits has what its fetch tasks resolved.
	Inputs  func() []input.Input
	Commits *source.Commits
	// SourceBranch is that of the Checkout. Started is when the command began.
	SourceBranch string
	Started      time.Time
	// Version is Sluice's own.
	Version string
}

// Kind describes the publish task.
func Kind(deps Deps) task.Kind {
	return task.Kind{Name: "publish", Output: task.Publication, UsesGitRemotes: true, Decode: func(s task.Settings) task.Task {
		return &publish{deps: deps, settings: decode(s)}
	}}
}

type publish struct {
	settings
	deps Deps
	// storesCache is true if the run's result cache is stored beside this task's branch.
	storesCache bool
	// readOnly is true for a Preview. No branch will move, so any branch may be the target.
	readOnly bool
	trees    memo.Map[string, []source.Entry]
	// first is what the run found when it first read the branch.
	first branch.FirstRead
}

// publication is one run of the task.
type publication struct {
	*publish
	source *source.Source
	// sources has source, and the other sources upstream.
	sources []*source.Source
	// sourceRepo has the source's history, and target the branch. They are often the same repository.
	sourceRepo, target *git.Repo
	hasOrigin          bool
	// sharesRemote is true if the source's branches are in target too.
	sharesRemote bool

	store      *git.BlobWriter
	parents    parentStore
	fleet      *branch.Fleet
	projects   *projectGate
	provenance branch.Provenance
	// secrets is nil unless hydrator.metadata is written.
	secrets *changedSecrets

	// The fields below outlast an attempt.

	lock *git.RunLock
	// notes are findings about what any attempt did to origin.
	notes []finding.Finding
	// blocked has the Applications whose files origin refuses. If it is not nil, the cache records are left out too.
	blocked map[application.ID][]finding.Finding
	// formerSources are the source commits that an earlier release recorded after the state had moved to its branch.
	formerSources []string
}

func (t *publish) Run(ctx context.Context, run task.Run) error {
	if t.storesCache {
		// Loading the backend opens the same repository, so wait for that first.
		t.deps.Cache.Backend()
	}
	p, err := t.open(ctx, run.Sources())
	if err != nil {
		return err
	}
	// This only matters after a failure. A successful run has already flushed.
	defer func() { _ = p.store.Flush() }()
	if err := p.checkTargets(ctx, []string{p.layout.Branch}); err != nil {
		return err
	}
	p.parents = newParentStore(p.store, p.store.ID)
	c := newCollector(run, &p.settings, branch.NewBuilder(p.layoutToPublish(ctx, run), p.parents), p.reusable())
	p.projects = newProjectGate(run, p.deps, keyOfAuthor(ctx, p.target))
	if c.projects = p.projects; p.hydrator {
		p.secrets = &changedSecrets{reusable: c.reusable}
		c.secrets = p.secrets
	}
	if p.fleet, err = c.collect(ctx); err != nil {
		return err
	}
	if t.sharesBranch(ctx) {
		p.holdAll(run)
		return finding.Errorf(ruleTarget, "more than one task publishes to branch %s", p.targetBranch()).
			Fix("Give each its own branch or repository, or list all the manifests in one task.")
	}
	p.provenance = branch.Provenance{SourceCommit: p.source.Tree.Commit, Version: p.deps.Version, Pins: c.pins}
	if own := p.deps.Tree.Commit; p.source.URL == "" && own != p.provenance.SourceCommit {
		// The fetch task names a revision. That counts as a pin, and the configuration's own commit is the source.
		c.pins[cmp.Or(p.source.Tree.Ref, p.source.Tree.Commit)], p.provenance.SourceCommit = p.source.Tree.Commit, own
	}

	var result *outcome
	err = run.Do(ctx, func(ctx context.Context, _ worker.Attempt) (err error) {
		result, err = p.publishWithRetries(ctx)
		if f, ok := errors.AsType[finding.Finding](err); ok && f.Rule != ruleRemote {
			return task.NoRetry(f)
		}
		return err
	})
	if run.Report(application.ID{}, p.notes...); err != nil {
		p.holdAll(run)
		return finding.From(err, ruleFailed)
	}
	return p.report(run, result)
}

// sharesBranch reports whether another task publishes to the same branch. Each would remove the other's Applications.
// It compares settings, because the other task may not have started yet.
func (t *publish) sharesBranch(ctx context.Context) bool {
	return slices.ContainsFunc(t.deps.Publishers(), func(publisher task.Task) bool {
		other, isPublish := publisher.(*publish)
		if !isPublish || other == t || other.targetBranch() != t.targetBranch() {
			return false
		}
		origin := ""
		if t.deps.Checkout != nil {
			origin = t.deps.Checkout.OriginURL(ctx)
		}
		ours, theirs := cmp.Or(t.repository, origin), cmp.Or(other.repository, origin)
		// Outside a checkout, the default is the fetched repository, which may be any.
		return git.SameRepository(ours, theirs) || t.deps.Checkout == nil && (ours == "" || theirs == "")
	})
}

func (t *publish) open(ctx context.Context, sources []*source.Source) (p *publication, err error) {
	deps := t.deps
	if len(sources) == 0 || sources[0].Tree.Commit == "" || sources[0].Tree.Dirty {
		return nil, finding.Errorf(ruleFailed, "the source is not a commit, and only manifests that were rendered from a commit can be published").Fix("Commit the source first.")
	}
	p = &publication{publish: t, source: sources[0], sources: sources, sourceRepo: deps.Checkout}
	if p.source.URL != "" {
		if p.sourceRepo, err = deps.Remotes.Get(ctx, p.source.URL); err != nil {
			return nil, err
		}
	}
	p.target = cmp.Or(deps.Checkout, p.sourceRepo)
	if p.repository != "" && !git.SameURL(p.repository, p.target.OriginURL(ctx)) {
		if p.target, err = deps.Remotes.Get(ctx, p.repository); err != nil {
			return nil, err
		}
		if deps.Checkout != nil {
			if err := p.target.CopyIdentityFrom(ctx, deps.Checkout); err != nil {
				return nil, err
			}
		}
	}
	url := p.target.OriginURL(ctx)
	p.hasOrigin = url != ""
	p.sharesRemote = p.target == p.sourceRepo || git.SameRepository(url, p.sourceRepo.OriginURL(ctx)) || p.source.URL == "" && git.SameRepository(url, p.sourceURL)
	if deps.Push && !p.hasOrigin {
		return nil, finding.Errorf(ruleTarget, "there is nowhere to push: the repository has no remote named origin").
			Fix("Add one, or set repository in the publish task.")
	}
	p.store, err = p.target.NewBlobWriter(ctx)
	return p, err
}

// ref returns the ref that gets a branch's commits: the staging branch, if there is one.
func (p *publication) ref(name string) string { return heads + name + p.stagingSuffix }

func (p *publication) stateRef() string { return heads + git.StateBranches + p.targetBranch() }

// checkTargets refuses branches that hold something other than rendered manifests, or that someone is working on.
func (p *publication) checkTargets(ctx context.Context, names []string) error {
	if p.readOnly {
		return nil
	}
	checkedOut, err := p.target.CheckedOut(ctx)
	if err != nil {
		return err
	}
	// On macOS and Windows, two refs that differ in case are the same file.
	sources := map[string]string{strings.ToLower(heads + p.source.Branch): "is the source branch"}
	for _, revision := range p.source.Pinned() {
		if ref := strings.ToLower(heads + strings.TrimPrefix(revision, heads)); sources[ref] == "" {
			sources[ref] = "holds the source that a cluster is pinned to"
		}
	}
	if what := sources[strings.ToLower(p.stateRef())]; what != "" && p.sharesRemote {
		return finding.Errorf(ruleTarget, "branch %s is for Sluice's state, and %s", p.stateRef()[len(heads):], what).Fix("Keep the source on a branch outside %s.", git.StateBranches)
	}
	taken := map[string]string{}
	for _, name := range names {
		for _, ref := range []string{heads + name, p.ref(name)} {
			if git.IsStateBranch(ref[len(heads):]) {
				return finding.Errorf(ruleTarget, "branch %s has a name that is reserved for Sluice's state", ref[len(heads):]).Fix("Publish to a branch outside %s.", git.StateBranches)
			}
			if what := sources[strings.ToLower(ref)]; what != "" && p.sharesRemote {
				return finding.Errorf(ruleTarget, "branch %s %s", ref[len(heads):], what).Fix("Publish to a branch of its own.")
			}
			if other, clash := taken[strings.ToLower(ref)]; clash && other != name {
				return finding.Errorf(ruleTarget, "branches %s and %s would share a ref", other, name).Fix("Rename one.")
			}
			taken[strings.ToLower(ref)] = name
		}
		for ref, folder := range checkedOut {
			if strings.EqualFold(ref, p.ref(name)) || strings.EqualFold(ref, p.stateRef()) {
				return finding.Errorf(ruleTarget, "branch %s is checked out in %s", ref[len(heads):], folder).
					Fix("Switch that working tree to another branch, or detach its HEAD.")
			}
		}
	}
	for ref, name := range taken {
		for i := len(heads); i < len(ref); i++ {
			if other, clash := taken[ref[:i]]; clash && ref[i] == '/' {
				return finding.Errorf(ruleTarget, "git can't have both a branch %s and a branch %s", other, name).Fix("Rename one, so that it isn't a folder of the other.")
			}
		}
	}
	return nil
}

func (p *publication) holdAll(run task.Run) {
	for id := range p.fleet.All {
		run.SetStatus(id, task.Held)
	}
}

func (p *publication) report(run task.Run, o *outcome) error {
	run.Report(application.ID{}, o.warnings...)
	p.projects.report()
	for _, f := range o.plan.Findings {
		if !o.withheld || f.Severity == finding.Error {
			run.Report(f.ID, f.Finding)
		}
	}
	run.ReportChanges(slices.DeleteFunc(slices.Clone(o.plan.Changes), func(c change.Change) bool { return (c.Held || o.withheld) && c.Action != change.Refused }))
	if o.withheld {
		setStatuses(run, plan.Plan{Held: o.plan.Held})
		p.holdAll(run)
		return finding.Errorf("publish-withheld", "nothing was published, because something failed and on_failure is publish_nothing").At(p.position("on_failure"))
	}
	setStatuses(run, o.plan)
	run.Summarize("%s", p.summary(o))
	return nil
}

func (p *publication) summary(o *outcome) string {
	where := p.targetBranch()
	if len(o.committed) > 1 {
		where = fmt.Sprintf("%d branches", len(o.committed))
	} else if len(o.committed) == 1 {
		where = o.committed[0][len(heads):]
	}
	tally := cmp.Or(plan.Tally(o.plan.Applications), "no Application changed")
	var line string
	switch {
	case len(o.committed) == 0 && o.plan.Superseded > 0:
		return fmt.Sprintf("superseded by a newer run: %s stays as it is", where)
	case len(o.committed) == 0 && (p.fleet.Failed() || len(o.plan.Held) > 0):
		return where + " is up to date, except for what is held"
	case len(o.committed) == 0:
		return where + " is up to date"
	case p.deps.DryRun:
		var names []string
		for _, change := range o.plan.Applications {
			names = append(names, strings.ToLower(string(change.Verb))+" "+change.ID.Name)
		}
		if line = fmt.Sprintf("dry run, for %s: %s", where, tally); len(names) > 0 {
			line += " (" + words.ShortList(names, 10) + ")"
		}
	case !p.deps.Push && p.target != p.deps.Checkout:
		line = fmt.Sprintf("%s; only --push writes to %s of another repository", tally, where)
	default:
		if len(o.committed) == 1 {
			where += fmt.Sprintf(" as %.7s", o.refs[o.committed[0]])
		}
		if line = fmt.Sprintf("%s; committed to %s", tally, where); p.deps.Push {
			line = fmt.Sprintf("%s; pushed to %s", tally, where)
		}
	}
	if o.plan.Superseded > 0 {
		line += fmt.Sprintf("; %d superseded by a newer run", o.plan.Superseded)
	}
	return line
}
