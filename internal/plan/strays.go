package plan

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
)

// The argocd task tells roots from strays as far as the repository shows. The branch shows more: which roots are in use,
// and which parent was a child until now.

// topLevel is the run's manifests that no parent renders, each with its final Standing.
type topLevel struct {
	manifests []ownership.TopLevel
	// branchHasRoots is true if the branch's argocd folder has a parent.
	branchHasRoots bool
	// strays are the manifests that are left out, and their descendants.
	strays []branch.Stray
	// findings are about the manifests that only the branch shows to be strays.
	findings []branch.Finding
}

// withoutStrays returns desired and rules as if the run had not rendered any stray, or what only a stray leads to.
func withoutStrays(published, desired Side, rules Rules) (Side, Rules, topLevel) {
	top := topLevel{manifests: slices.Clone(desired.Listings[ownership.Owner{}].TopLevel)}
	if len(top.manifests) == 0 {
		return desired, rules, top
	}
	for _, owner := range published.Owners {
		top.branchHasRoots = top.branchHasRoots || owner.HasParent() && !argoapp.IsSetParent(owner.Name) && isTopLevel(published, owner.Parent())
	}
	top.keepOutRecorded(published)
	var strays []ownership.TopLevel
	for i, isStray := range top.unusedRoots(published, desired) {
		m := &top.manifests[i]
		switch isNew := !slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return published.Find(app.ID()) != nil }); {
		case isStray && m.Standing == ownership.BesideRoot:
			top.leaveOut(m, "it was not there when the roots were first published", "Argo CD should sync it")
		case isStray:
			top.leaveOut(m, "the branch has other roots", "it is a root too")
		case isNew && m.Standing == ownership.BesideRoot:
			top.findings = append(top.findings, branch.Finding{Finding: finding.Warningf("argocd-stray", "no parent renders this file, and it is published because it is beside a root").
				At(m.File, m.Line).Fix("If Argo CD should not sync it, delete it, or leave it out with the argocd task's exclude setting.")})
		}
		if m.Standing == ownership.Stray {
			strays, top.strays = append(strays, *m), append(top.strays, branch.Stray{File: m.File, Name: m.Name})
		}
	}
	if len(strays) == 0 {
		return desired, rules, top
	}
	listings, gone := desired.Listings.Without(strays)
	for owner, listing := range desired.Listings {
		for _, app := range listing.Applications {
			if owner.HasParent() && gone[app.ID()] && app.File != "" {
				top.strays = append(top.strays, branch.Stray{File: app.File, Name: app.Name})
			}
		}
	}
	fleet := *desired.Fleet
	fleet.Listings, fleet.Owners, fleet.ByParent, fleet.Clusters = listings, listings.Owners(), listings.ByParent(), maps.Clone(fleet.Clusters)
	for name, cluster := range fleet.Clusters {
		rest := *cluster
		rest.Applications = maps.Clone(cluster.Applications)
		maps.DeleteFunc(rest.Applications, func(app string, rendered *branch.Application) bool {
			return rendered != nil && gone[application.ID{Cluster: name, Name: app}]
		})
		if fleet.Clusters[name] = &rest; len(rest.Applications) == 0 && len(cluster.Applications) > 0 {
			delete(fleet.Clusters, name)
		}
	}
	desired.Fleet = &fleet
	rules.Scope.Allowed = slices.DeleteFunc(slices.Clone(rules.Scope.Allowed), func(id application.ID) bool { return gone[id] && published.Find(id) == nil })
	return desired, rules, top
}

func (t *topLevel) leaveOut(m *ownership.TopLevel, reason, condition string) {
	m.Standing = ownership.Stray
	t.findings = append(t.findings, branch.Finding{Finding: finding.Warningf("argocd-stray", "no parent renders this file, and %s, so it is not published", reason).
		At(m.File, m.Line).Fix("If %s, %s. Otherwise delete it, or leave it out with the argocd task's exclude setting.", condition, m.HowToName)})
}

// keepOutRecorded leaves out what an earlier run left out, whatever has become of the roots. What is on the branch has its own rules.
func (t *topLevel) keepOutRecorded(published Side) {
	for i := range t.manifests {
		m := &t.manifests[i]
		if m.Standing != ownership.Named && m.Standing != ownership.Stray && slices.Contains(published.Snapshot.State.Strays, branch.Stray{File: m.File, Name: m.Name}) &&
			!slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return published.Find(app.ID()) != nil }) {
			t.leaveOut(m, "an earlier run left it out", "Argo CD should sync it")
		}
	}
}

// isTopLevel reports whether a published Application has no parent, other than one that Sluice added for its ApplicationSet.
func isTopLevel(published Side, id application.ID) bool {
	app := published.Find(id)
	return app != nil && (app.HasArgoFile() || argoapp.IsSetParent(published.Owners[id].Name))
}

// unusedRoots says for each manifest whether it is a Root that the branch shows to be an example or retired. That is one which
// turns up after the branch has roots, takes over nothing that is published, and is not beside another root or is a copy of one.
// The same goes for any other manifest that turns up beside a root.
func (t topLevel) unusedRoots(published, desired Side) []bool {
	unused := make([]bool, len(t.manifests))
	if !t.branchHasRoots {
		return unused
	}
	var inUse []string
	kept := underPublishedRoots(published, desired)
	for i, m := range t.manifests {
		if m.Standing != ownership.Root && m.Standing != ownership.Named {
			unused[i] = m.Standing == ownership.BesideRoot && isNewRoot(m, published, desired, kept)
			continue
		}
		if m.Standing == ownership.Root && isNewRoot(m, published, desired, kept) {
			unused[i] = true
		} else if m.Standing == ownership.Root || slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return desired.ByParent[app.ID()] != nil }) {
			inUse = append(inUse, m.File)
		}
	}
	for i, m := range t.manifests {
		if !unused[i] || m.Standing == ownership.BesideRoot {
			continue
		}
		sharesChildren := slices.ContainsFunc(slices.Collect(maps.Keys(desired.Listings.Family(m.Applications))), func(id application.ID) bool { return kept[id] })
		// With no root left, a former child may be meant to take its parent's place.
		if len(inUse) == 0 && wasChild(m, published) || !sharesChildren && slices.ContainsFunc(inUse, func(root string) bool { return isBeside(root, m.File) }) {
			unused[i] = false
		}
	}
	return unused
}

// underPublishedRoots returns the Applications in the branch's argocd folder that the run still lists there, and their descendants.
func underPublishedRoots(published, desired Side) map[application.ID]bool {
	var roots []*application.Application
	for owner, listing := range desired.Listings {
		for _, app := range listing.Applications {
			if !owner.HasParent() && isTopLevel(published, app.ID()) {
				roots = append(roots, app)
			}
		}
	}
	return desired.Listings.Family(roots)
}

func wasChild(m ownership.TopLevel, published Side) bool {
	return slices.ContainsFunc(m.Applications, func(app *application.Application) bool {
		return published.Owners[app.ID()].HasParent() && !isTopLevel(published, app.ID())
	})
}

// isNewRoot is false for a root that is on the branch in some way, and for one that no run has selected yet.
// It takes over none of the Applications in kept.
func isNewRoot(m ownership.TopLevel, published, desired Side, kept map[application.ID]bool) bool {
	if wasChild(m, published) {
		return true
	}
	if slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return isTopLevel(published, app.ID()) }) {
		return false
	}
	for id := range desired.Listings.Family(m.Applications) {
		if published.Find(id) != nil && !kept[id] {
			return false
		}
	}
	for id, owner := range published.Owners {
		// It may have a new destination, and only new children.
		if m.Owner.Set != "" && owner == m.Owner || !kept[id] && isTopLevel(published, id) && slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return app.Name == id.Name }) {
			return false
		}
	}
	state := published.Snapshot.State
	return state.SourceCommit != "" || len(published.Snapshot.Unrecorded) > 0 || slices.ContainsFunc(m.Applications, func(app *application.Application) bool {
		for shard := range state.Shards {
			if shard.Has(app.Cluster.Name) {
				return true
			}
		}
		return state.Clusters[app.Cluster.Name].LastFullRun.SourceCommit != ""
	})
}

var (
	// clustersFolder matches a folder that has a folder for each cluster, and templateFolder the one there that people copy.
	clustersFolder = regexp.MustCompile(`(?i)^(clusters?|envs?|environments?|overlays|regions|sites|stages)$`)
	templateFolder = regexp.MustCompile(`(?i)^[._]|template|skeleton|tutorial`)
)

// isBeside reports whether a file is in a root's folder, or is the same file for another cluster, as clusters/NEW/root.yaml is.
func isBeside(root, file string) bool {
	rootDir, dir := path.Dir(root), path.Dir(file)
	return rootDir == dir || path.Base(root) == path.Base(file) && path.Dir(rootDir) == path.Dir(dir) &&
		clustersFolder.MatchString(path.Base(path.Dir(dir))) && !templateFolder.MatchString(path.Base(dir))
}

// holdStrays keeps what no parent renders from going live, or from being pruned, unless the user asks for that.
func (in inputs) holdStrays(d draft) draft {
	d.findings = append(d.findings, in.topLevel.findings...)
	files := in.desired.Listings[ownership.Owner{}]
	if len(in.topLevel.manifests)+len(files.Opaque) == 0 && files.CheckIntact == nil {
		return d
	}
	queued, strays := map[application.ID]*ownership.TopLevel{}, map[string]*ownership.TopLevel{}
	for i := range in.topLevel.manifests {
		m := &in.topLevel.manifests[i]
		for _, app := range m.Applications {
			// A stray's destination may be invalid, so only its name finds it on the branch.
			if m.Standing == ownership.Stray {
				strays[app.Name] = m
			} else {
				queued[app.ID()] = m
			}
		}
		if m.Standing == ownership.Stray && m.Owner.Set != "" {
			strays[m.Owner.Set] = m
		}
	}
	steps := d.byID()
	var notAdded []branch.Stray
	d = d.hold(func(s step) []finding.Finding {
		if !s.isRemoval() {
			if m := queued[s.ID]; m != nil && m.Standing != ownership.Named && !in.FilesOnly && !s.newOwner.HasParent() {
				findings := in.checkGoingLive(s, *m, steps)
				if findings != nil && s.Before == nil {
					notAdded = append(notAdded, branch.Stray{File: m.File, Name: m.Name})
				}
				return findings
			}
			return nil
		}
		if !s.Before.HasArgoFile() {
			return nil
		}
		if m := cmp.Or(strays[s.ID.Name], strays[s.oldOwner.Set]); m != nil {
			return in.checkPruning(s, *m)
		}
		return in.checkFile(s, files)
	})
	d.notAdded = notAdded
	return d
}

// checkGoingLive objects to putting an Application in the argocd folder if it may be a retired child, or if the run lacks the roots
// that would show it to be a stray.
func (in inputs) checkGoingLive(s step, m ownership.TopLevel, steps map[application.ID]*step) []finding.Finding {
	reason := ""
	switch parent := steps[s.oldOwner.Parent()]; {
	case s.Before == nil && m.Standing == ownership.Plain && in.topLevel.branchHasRoots:
		reason = "no parent renders this file, and the branch has parents, so it is not added"
	case s.Before == nil || s.Before.HasArgoFile() || !s.oldOwner.HasParent():
		return nil
	case parent != nil && parent.isRemoval() && parent.Before.HasArgoFile() && !m.IsSetAside:
		// The root is deleted and its children are kept. That is a move, which needs consent.
		return nil
	case in.desired.Listings[ownership.Parent(s.oldOwner.Parent())].Failed || in.desired.Listings[ownership.Owner{}].Failed:
		// The failure holds it, and is all that needs fixing.
		return heldBecause("a parent, an ApplicationSet or a file that may list it has failed")
	default:
		reason = "its parent no longer renders this file, and it is not moved to the branch's argocd folder unless the configuration names it"
	}
	return []finding.Finding{finding.Errorf(ruleStray, "%s", reason).At(m.File, m.Line).
		Fix("If Argo CD should sync it, %s. Otherwise delete the file, or leave it out with the argocd task's exclude setting.", m.HowToName)}
}

const ruleStray = "publish-stray"

// checkPruning objects to removing an Application whose file is still there, and that is only not published any more.
func (in inputs) checkPruning(s step, m ownership.TopLevel) []finding.Finding {
	f := finding.Errorf(ruleStray, "the Application is on the branch, but no parent renders its file, so it is neither updated nor removed").At(m.File, m.Line).
		Fix("To keep it, %s. To have Argo CD prune it, delete the file.", m.HowToName)
	if !m.IsSetAside && (in.parents[s.ID] || in.desired.Failed()) {
		// A slip in a root can make it look like any other Application, and one that failed may be its new parent. No consent covers those.
		return []finding.Finding{f}
	}
	open := in.withoutConsent(s.ID, []objection{{f.Fix("To keep it, %s. Removing it needs consent.", m.HowToName), theApplication}})
	if len(open) == 0 {
		return nil
	}
	return objections{s.ID: open}.findings()[s.ID]
}

// checkFile objects to removing an Application whose file is now encrypted, in Git LFS or damaged.
func (in inputs) checkFile(s step, files ownership.Listing) []finding.Finding {
	record, _ := in.published.Snapshot.State.Application(s.ID)
	stem := func(file string) string {
		name, _, _ := strings.Cut(path.Base(file), ".")
		return path.Join(path.Dir(file), name)
	}
	for _, f := range files.Opaque {
		mayHold := stem(f.File) == stem(record.File)
		if record.File == "" {
			mayHold = path.Base(stem(f.File)) == s.ID.Name || path.Ext(f.File) != ".json" && !argoapp.IsNamedForSecrets(f.File)
		}
		if mayHold {
			return []finding.Finding{f.Fix("It may hold an Application that is on the branch, so that stays. %s If Argo CD never reads this file, leave it out with the argocd task's exclude setting.", f.Remedy)}
		}
	}
	if record.File != "" && files.CheckIntact != nil {
		if err := files.CheckIntact(record.File); err != nil {
			f := finding.From(err, argoapp.RuleInvalid)
			return []finding.Finding{f.Fix("The Application was published from this file, so it stays. %s", f.Remedy)}
		}
	}
	return nil
}

// fileOf returns what the state records as an Application's File.
func (in inputs) fileOf(s step) string {
	if len(in.topLevel.manifests) == 0 || s.newOwner.HasParent() {
		return ""
	}
	return s.After.Spec.File
}
