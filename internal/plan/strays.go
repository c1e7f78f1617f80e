package plan

import (
	"cmp"
	"maps"
	"path"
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
	// findings are about the roots that the branch shows to be strays.
	findings []branch.Finding
}

// withoutStrays returns desired and rules as if the run had not rendered any stray, or what only a stray leads to.
func withoutStrays(published, desired Side, rules Rules) (Side, Rules, topLevel) {
	top := topLevel{manifests: slices.Clone(desired.Listings[ownership.Owner{}].TopLevel)}
	if len(top.manifests) == 0 {
		return desired, rules, top
	}
	for _, owner := range published.Owners {
		top.branchHasRoots = top.branchHasRoots || owner.HasParent() && hasArgoFile(published, owner.Parent())
	}
	var strays []ownership.TopLevel
	for i, isStray := range top.unusedRoots(published, desired) {
		m := &top.manifests[i]
		if isStray {
			m.Standing = ownership.Stray
			top.findings = append(top.findings, branch.Finding{Finding: finding.Warningf("argocd-stray", "no parent renders this file, and the branch has other roots, so it is not published").
				At(m.File, m.Line).Fix("If it is a root too, %s. Otherwise delete it, or leave it out with the argocd task's exclude setting.", m.HowToName)})
		}
		if m.Standing == ownership.Stray {
			strays = append(strays, *m)
		}
	}
	if len(strays) == 0 {
		return desired, rules, top
	}
	listings, gone := desired.Listings.Without(strays)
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

func hasArgoFile(published Side, id application.ID) bool {
	app := published.Find(id)
	return app != nil && app.HasArgoFile()
}

// unusedRoots says for each manifest whether it is a Root that the branch shows to be an example or retired. That is one which
// turns up after the branch has roots, takes over nothing that is published, and is not beside another root.
func (t topLevel) unusedRoots(published, desired Side) []bool {
	unused := make([]bool, len(t.manifests))
	if !t.branchHasRoots {
		return unused
	}
	var inUse []string
	for i, m := range t.manifests {
		if m.Standing != ownership.Root && m.Standing != ownership.Named {
			continue
		}
		if m.Standing == ownership.Root && isNewRoot(m, published, desired) {
			unused[i] = true
		} else if m.Standing == ownership.Root || slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return desired.ByParent[app.ID()] != nil }) {
			inUse = append(inUse, m.File)
		}
	}
	for i, m := range t.manifests {
		// With no root left, a former child may be meant to take its parent's place.
		if unused[i] && (len(inUse) == 0 && wasChild(m, published) || slices.ContainsFunc(inUse, func(root string) bool { return areSiblings(root, m.File) })) {
			unused[i] = false
		}
	}
	return unused
}

func wasChild(m ownership.TopLevel, published Side) bool {
	return slices.ContainsFunc(m.Applications, func(app *application.Application) bool {
		return published.Owners[app.ID()].HasParent() && !hasArgoFile(published, app.ID())
	})
}

// isNewRoot is false for a root that is on the branch in some way, and for one that no run has selected yet.
func isNewRoot(m ownership.TopLevel, published, desired Side) bool {
	if wasChild(m, published) {
		return true
	}
	for id := range desired.Listings.Family(m.Applications) {
		if published.Find(id) != nil {
			return false
		}
	}
	for id, owner := range published.Owners {
		// It may have a new destination, and only new children.
		if m.Owner.Set != "" && owner == m.Owner || hasArgoFile(published, id) && slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return app.Name == id.Name }) {
			return false
		}
	}
	state := published.Snapshot.State
	return state.SourceCommit != "" || len(published.Snapshot.Unrecorded) > 0 || slices.ContainsFunc(m.Applications, func(app *application.Application) bool {
		return state.Clusters[app.Cluster.Name].LastFullRun.SourceCommit != ""
	})
}

// areSiblings reports whether two files are in one folder, or have one name in folders that are side by side.
func areSiblings(a, b string) bool {
	dirA, dirB := path.Dir(a), path.Dir(b)
	return dirA == dirB || path.Base(a) == path.Base(b) && dirA != "." && dirB != "." && path.Dir(dirA) == path.Dir(dirB)
}

// holdStrays keeps what no parent renders from going live, or from being pruned, unless the user asks for that.
func (in inputs) holdStrays(d draft) draft {
	d.findings = append(d.findings, in.topLevel.findings...)
	opaque := in.desired.Listings[ownership.Owner{}].Opaque
	if len(in.topLevel.manifests)+len(opaque) == 0 {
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
	return d.hold(func(s step) []finding.Finding {
		if !s.isRemoval() {
			if m := queued[s.ID]; m != nil && m.Standing != ownership.Named && !in.FilesOnly && !s.newOwner.HasParent() {
				return in.checkGoingLive(s, *m, steps)
			}
			return nil
		}
		if !s.Before.HasArgoFile() {
			return nil
		}
		if m := cmp.Or(strays[s.ID.Name], strays[s.oldOwner.Set]); m != nil {
			return in.checkPruning(s, *m)
		}
		return in.checkOpaque(s, opaque)
	})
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
	case parent != nil && parent.isRemoval() && !m.IsSetAside:
		// The parent is deleted and its children are kept. That is a move, which needs consent.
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
	if in.parents[s.ID] && !m.IsSetAside {
		// A slip in a root can make it look like any other Application, and no consent should cover that.
		return []finding.Finding{f}
	}
	open := in.withoutConsent(s.ID, []objection{{f.Fix("To keep it, %s. Removing it needs consent.", m.HowToName), theApplication}})
	if len(open) == 0 {
		return nil
	}
	return objections{s.ID: open}.findings()[s.ID]
}

// checkOpaque objects to removing an Application whose file is now encrypted or in Git LFS.
func (in inputs) checkOpaque(s step, opaque []finding.Finding) []finding.Finding {
	record, _ := in.published.Snapshot.State.Application(s.ID)
	stem := func(file string) string {
		name, _, _ := strings.Cut(path.Base(file), ".")
		return path.Join(path.Dir(file), name)
	}
	for _, f := range opaque {
		mayHold := stem(f.File) == stem(record.File)
		if record.File == "" {
			mayHold = path.Base(stem(f.File)) == s.ID.Name || path.Ext(f.File) != ".json" && !argoapp.IsNamedForSecrets(f.File)
		}
		if mayHold {
			return []finding.Finding{f.Fix("It may hold an Application that is on the branch, so that stays. %s If Argo CD never reads this file, leave it out with the argocd task's exclude setting.", f.Remedy)}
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
