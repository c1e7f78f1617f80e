// Package plan decides what one run changes on the branch, and what a sync will then do. `sluice run`, `check`, `diff` and
// `render --out` all use Make. The package stores nothing and never calls git: it reads blobs only through its Sides.
package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/render/seal"
)

// Side is one side of a plan: what is published, or what the run rendered.
type Side struct {
	*branch.Fleet
	// Blobs reads the Fleet's files. Make reads only those of parents, of Applications that change, and of
	// Applications with waived random fields or sealed Secrets.
	Blobs branch.Blobs
	// Snapshot is what the published Fleet was read from. The desired Side has none.
	Snapshot *branch.Snapshot
}

// Rules say what a run may change.
type Rules struct {
	// Scope has the run's commit and filter, and the Applications that newer runs have already published.
	Scope   branch.Scope
	Consent Consent
	// MaxRemovals is how many Applications a source commit may remove or empty without consent.
	MaxRemovals int
	// ProtectedKinds are globs of KIND.GROUP that add to the built-in table.
	ProtectedKinds []string
	// Waivers can lift the hold on a refused update.
	Waivers waiver.Set
	ArgoCD  argoversion.Version
	Sealing Sealing
	// Projects and HasSyncWindows, which takes a project's name, may be nil.
	Projects       Projects
	HasSyncWindows func(project string) bool
	// Blocked has an error for each Application whose new files the git host refuses.
	Blocked map[application.ID][]finding.Finding
	// FilesOnly is true if Argo CD won't sync the result. The plan then has no Changes, and holds nothing for what a sync would do.
	FilesOnly bool
	// PlainFolders puts every Application in the folder of its name, and keeps no other.
	PlainFolders bool
	// Now is when the run started. It decides when kept folders expire.
	Now time.Time
	// NoCache is true if nothing was reused. The plan then warns about each Application that changes although the source commit didn't.
	NoCache bool
	// Hydrator, if set, describes the source commit for hydrator.metadata files.
	Hydrator *branch.Hydrator
}

// Plan is what a run changes.
type Plan struct {
	// Changes are what a sync will do to each object, and what it would do if the held Applications went out.
	Changes []change.Change
	// Applications are the changes to Applications, in order of ID.
	Applications []ApplicationChange
	// Held are the Applications that were rendered or removed, but must keep what they last published.
	Held []application.ID
	// Superseded counts the Applications that a newer run has already published or removed.
	Superseded int
	Findings   []branch.Finding
	// Unsure are the entries that are sealed again although their values may be unchanged.
	Unsure map[application.ID][]seal.Entry

	// Files and State are what to commit.
	Files branch.Update
	State branch.State
}

// HasRule reports whether a rule's findings come from a plan or from publishing, and so depend on the branch.
func HasRule(rule string) bool {
	return strings.HasPrefix(rule, "publish-") || rule == update.RuleRefused
}

// step is a proposed change to one Application.
type step struct {
	branch.Replacement
	// oldOwner and newOwner are zero on a side that lacks the Application.
	oldOwner, newOwner ownership.Owner
	// childrenRewritten is true if rewriteParents changed After's manifests, so that they differ from what was rendered.
	childrenRewritten bool
	sealedChanges
	relocation
	effects
}

func (s step) isRemoval() bool { return s.After == nil }

// wasGenerated reports whether the published Application belongs to an ApplicationSet that is on the branch.
func (s step) wasGenerated() bool { return s.oldOwner.HasParent() && s.oldOwner.Set != "" }

// inputs is what every stage reads. Only its caches, and pending, change.
type inputs struct {
	Rules
	published, desired Side
	// parents has the Applications that have children, on the branch or in this run.
	parents  map[application.ID]bool
	blocks   []block
	topLevel topLevel
	// pending has the files that the stages make. It also reads those of desired.
	pending *branch.PendingBlobs

	read       *reader
	predictor  *predictor
	protection protection
}

// draft is the plan so far. Each stage takes one and returns the next.
type draft struct {
	steps []step
	held  []application.ID
	// heldSteps are the steps of the held Applications, as far as they are certain.
	heldSteps []step
	// hidden are the published Applications that a failure may have kept the run from finding.
	hidden []application.ID
	// fixedChildren has the parents that rendered, but are held. Their children go out if that leaves the parent's manifests as they are.
	fixedChildren map[application.ID]bool
	// edited are held to keep a hand edit.
	edited []application.ID
	// removalsHeld are held for a reason that a later commit might hide.
	removalsHeld []application.ID
	// notAdded are the new manifests that are held because no parent renders them.
	notAdded []branch.Stray
	findings []branch.Finding
}

// Make compares what is published with what a run rendered. It doesn't change its arguments. An error means that
// nothing may be published.
//
// It proposes a step for each Application, and then runs the stages in order. A stage may hold steps or change their manifests.
func Make(published, desired Side, rules Rules) (Plan, error) {
	rules.Consent.All = rules.Consent.All || rules.FilesOnly
	desired, rules, top := withoutStrays(published, desired, rules)
	in := inputs{
		topLevel: top,
		Rules:    rules, published: published, desired: desired, parents: findParents(published, desired), blocks: readBlocks(rules, published.Snapshot),
		pending: branch.NewPendingBlobs(desired.Blobs), read: newReader(), predictor: &predictor{made: map[predictionKey]update.Prediction{}}, protection: newProtection(rules.ProtectedKinds),
	}
	if err := in.checkNamespaceChange(); err != nil {
		return Plan{}, err
	}
	d, err := in.keepPublishedValues(in.holdStrays(in.holdUncertainChanges(in.propose())))
	if err != nil {
		return Plan{}, err
	}
	if d, err = in.chooseFolders(d); err != nil {
		return Plan{}, err
	}
	if d = in.keepUntypedSources(d); !in.FilesOnly {
		d = in.holdUnsafeSteps(in.findEffects(in.warnAboutHookFinalizers(in.warnAboutDrift(d))))
	}
	if d, err = in.settle(d); err != nil {
		return Plan{}, err
	}
	var changes []change.Change
	if !in.FilesOnly {
		changes = in.listChanges(in.compareSets(d))
	}
	if in.read.err != nil {
		return Plan{}, in.read.err
	}

	replacements := make([]branch.Replacement, len(d.steps))
	for i, s := range d.steps {
		replacements[i] = s.Replacement
		d = d.report(s.ID, s.dataWarnings()...)
	}
	files, err := branch.NewUpdate(branch.UpdateInput{
		From: published.Snapshot, Published: published.Fleet, Rendered: desired.Fleet, Scope: rules.Scope, Hydrator: rules.Hydrator,
		HeldForEdits: d.edited, OverwriteEdits: rules.Consent.All, Now: rules.Now,
	}, replacements, in.pending)
	if err != nil {
		return Plan{}, err
	}
	return Plan{
		Changes: changes, Applications: applicationChanges(d.steps, files), Held: d.held, Superseded: len(rules.Scope.Superseded),
		Findings: slices.Concat(d.findings, files.Findings), Files: files, State: in.nextState(d, files), Unsure: unsureEntries(d.steps),
	}, nil
}

// settle holds the steps that depend on held ones, and writes the parents. Only then is it known whether a file agrees with
// a hand edit, so it starts again if it finds one that doesn't.
func (in inputs) settle(d draft) (draft, error) {
	settled, err := in.rewriteParents(in.holdRelatives(d))
	if err != nil {
		return d, err
	}
	if next, holdsMore := in.holdRefused(d, settled); holdsMore {
		return in.settle(next)
	}
	if next := in.holdForAPIs(d, settled); len(next.steps) < len(d.steps) {
		return in.settle(next)
	}
	if edits := in.overwrittenEdits(settled.steps); len(edits) > 0 {
		return in.settle(d.holdEdited(edits))
	}
	if blocked := in.blockedSteps(settled); len(blocked) > 0 {
		return in.settle(d.holdFiles(blocked))
	}
	return settled, nil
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
	going := make([]step, 0, len(d.steps))
	for _, s := range d.steps {
		if findings := objections(s); len(findings) > 0 {
			d = d.report(s.ID, findings...)
			d.held, d.heldSteps = append(d.held, s.ID), append(d.heldSteps, s)
		} else {
			going = append(going, s)
		}
	}
	d.steps = going
	return d
}

// fixChildren returns d with more parents in fixedChildren.
func (d draft) fixChildren(parents []application.ID) draft {
	fixed := map[application.ID]bool{}
	maps.Copy(fixed, d.fixedChildren)
	for _, id := range parents {
		fixed[id] = true
	}
	d.fixedChildren = fixed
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
