package argocd

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

// In a repository with parents, a manifest that no parent renders is used only if it is a root or beside one, or if the paths setting names it.
// This file decides that from the repository alone. The plan then compares the roots with those on the branch.

// markSetAside sets isSetAside on the candidates with such a path, and on those that they include.
// If that would leave nothing to publish, the paths mean nothing in this repository.
func markSetAside(candidates []*candidate, paths []string, hasRootBlocks bool) {
	byFile := map[string][]*candidate{}
	for _, c := range candidates {
		byFile[c.file] = append(byFile[c.file], c)
	}
	var mark func(*candidate)
	mark = func(c *candidate) {
		c.isSetAside = true
		for _, file := range c.includes {
			for _, included := range byFile[file] {
				// A root that manages itself is also included by an example that is a copy of it.
				if !included.isSetAside && !slices.Contains(included.includes, file) && !slices.Contains(paths, file) {
					mark(included)
				}
			}
		}
	}
	for _, c := range candidates {
		if argoapp.IsSetAside(c.file, paths) {
			mark(c)
		}
	}
	if !hasRootBlocks && !slices.ContainsFunc(candidates, func(c *candidate) bool { return !c.isSetAside }) {
		for _, c := range candidates {
			c.isSetAside = false
		}
	}
}

// admit queues a manifest that no parent has rendered, or leaves it out. The caller holds d.mu.
func (d *discovery) admit(c *candidate) []task.Request {
	hasParents := len(d.knownParents) > 0
	switch {
	case c.isSkipped:
		return d.enqueue(c.definition, nil)
	case d.isNamed(c):
	case d.inLeftOut[c.file], c.isSetAside && (hasParents || c.showsChildren), hasParents && (len(d.deps.Roots) > 0 || d.isInParentsFolder(c)):
		return d.leaveOut(c)
	case !hasParents, c.showsChildren, c.failure != nil, c.isUncertain, d.isBesideRoot(c):
	case !c.isProbed:
		return d.probe(c)
	default:
		return d.leaveOut(c)
	}
	for _, found := range c.apps {
		if found.app != nil {
			d.parentless[objectKey{instance: found.instance, name: found.app.Name}] = found
		}
	}
	d.topLevel = append(d.topLevel, c)
	return d.enqueue(c.definition, nil)
}

func (d *discovery) leaveOut(c *candidate) []task.Request {
	c.isLeftOut, d.topLevel = true, append(d.topLevel, c)
	for _, file := range c.includes {
		d.inLeftOut[file] = d.inLeftOut[file] || file != c.file
	}
	return nil
}

// isNamed reports whether paths has a manifest's file, or a folder that can only be there for the sake of such files.
func (d *discovery) isNamed(c *candidate) bool {
	return slices.ContainsFunc(d.paths, func(named string) bool {
		if named == c.file || named == "." || !argoapp.Within(c.file, named) {
			return named == c.file
		}
		holdsParent := slices.ContainsFunc(d.knownParents, func(p *foundApp) bool { return argoapp.Within(p.file, named) })
		return !c.isSetAside && !d.isInParentsFolder(c) && (path.Dir(c.file) == named || !holdsParent)
	})
}

// isInParentsFolder reports whether a manifest is in the source folder of a parent that passes it over.
func (d *discovery) isInParentsFolder(c *candidate) bool {
	reads := func(found *foundApp, file string) bool {
		return slices.ContainsFunc(found.folders, func(dir string) bool { return dir != "." && argoapp.Within(file, dir) })
	}
	return slices.ContainsFunc(d.knownParents, func(parent *foundApp) bool {
		if !reads(parent, c.file) {
			return false
		}
		top := parent
		for top = range ownership.Ancestry(parent, func(found *foundApp) *foundApp { return found.parent }) {
			if slices.Contains(c.apps, top) {
				return false
			}
		}
		// Two roots that are in each other's folders are equals.
		return !slices.ContainsFunc(c.apps, func(found *foundApp) bool { return reads(found, top.file) })
	})
}

// isBesideRoot reports whether a manifest is in the folder of a root's file, which people apply as a whole. That doesn't hold
// for a folder that a parent reads.
func (d *discovery) isBesideRoot(c *candidate) bool {
	dir := path.Dir(c.file)
	return len(d.deps.Roots) == 0 &&
		slices.ContainsFunc(d.knownParents, func(p *foundApp) bool {
			return p.parent == nil && path.Dir(p.file) == dir && !argoapp.IsSetAside(p.file, d.paths)
		}) &&
		!slices.ContainsFunc(d.knownParents, func(p *foundApp) bool { return slices.Contains(p.folders, dir) })
}

// probe renders a manifest's Applications, unreported, if only that can show whether they are parents. It then waits again.
func (d *discovery) probe(c *candidate) (requests []task.Request) {
	c.isProbed, d.waiting = true, append(d.waiting, c)
	for _, found := range c.apps {
		switch {
		case found.invalid != nil:
			// It may be a root with a slip in it.
			c.isUncertain = true
		case d.parents.Match(found.app.Name) && (c.likelyParent || found.isLocal && len(found.folders) < len(found.app.Sources)):
			d.openExpanders++
			requests = append(requests, task.Request{App: found.app, Tree: d.source.Tree, Unselected: true, Expander: &prober{discovery: d, of: c}})
		}
	}
	return requests
}

// prober is a task.Expander that only notes whether an Application has children.
type prober struct {
	*discovery
	of *candidate

	isRendered bool
	finishOnce sync.Once
	next       []task.Request
}

// Children implements task.Expander.
func (p *prober) Children(_ context.Context, _ *application.Application, objects []manifest.Object) ([]task.Request, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isRendered, p.of.showsChildren = true, p.of.showsChildren || slices.ContainsFunc(objects, argoapp.IsApplicationOrSet)
	return nil, nil
}

// Finish implements task.Expander.
func (p *prober) Finish([]finding.Finding) []task.Request {
	p.finishOnce.Do(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.of.isUncertain = p.of.isUncertain || !p.isRendered && p.of.likelyParent
		p.openExpanders--
		p.next = p.enqueueTopmost()
	})
	return p.next
}

// listTopLevel tells the plan about every manifest that no parent renders, and warns about those that are left out.
// It runs once, when all parents are known.
func (d *discovery) listTopLevel() {
	// An example that turned out to be a parent doesn't make this a repository with parents.
	examples := map[*foundApp]bool{}
	for _, c := range d.topLevel {
		for _, found := range c.apps {
			examples[found] = c.isSetAside && !d.isNamed(c)
		}
	}
	hasParents := slices.ContainsFunc(d.knownParents, func(p *foundApp) bool { return p.parent == nil && !examples[p] })
	harmless := d.reportUnreadableAside(hasParents)
	mayLackParent := d.parentFailed || len(d.files.Unreadable) > harmless || slices.ContainsFunc(d.topLevel, func(c *candidate) bool {
		return !c.isLeftOut && (c.failure != nil || slices.ContainsFunc(c.apps, func(found *foundApp) bool { return found.app == nil }))
	})
	var all []ownership.TopLevel
	for _, c := range d.topLevel {
		if c.isLeftOut && (d.includedFiles[c.file] || d.inParents[c.key]) {
			// A parent that was found later renders it after all.
			continue
		}
		top := ownership.TopLevel{File: c.file, Line: c.line, Name: c.key.name, Standing: d.standing(c, hasParents), IsSetAside: c.isSetAside, HowToName: d.howToName(c.file)}
		for _, found := range c.apps {
			if found.app != nil && found.parent == nil {
				top.Applications = append(top.Applications, found.app)
			}
		}
		if c.setParent != nil {
			top.Applications = append(top.Applications, c.setParent.app)
		}
		if c.set != nil {
			top.Owner.Set = argoapp.SetName(c.set.Document)
		} else if top.Applications == nil && !c.isLeftOut {
			continue
		}
		// While a parent fails, the file may be one of its children.
		if top.Standing == ownership.Stray && !d.inLeftOut[c.file] && !mayLackParent {
			d.run.Report(application.ID{}, finding.Warningf("argocd-stray", "no parent renders this file, so it is not published").At(c.file, c.line).About(c.label).
				Fix("If Argo CD should sync it, %s. Otherwise delete it, or leave it out with the argocd task's exclude setting.", top.HowToName))
		}
		all = append(all, top)
	}
	if all != nil {
		d.run.List(ownership.Owner{}, ownership.Listing{TopLevel: all})
	}
}

// reportUnreadableAside only warns about a broken file that would be left out even if it were sound. It returns how many those are.
func (d *discovery) reportUnreadableAside(hasParents bool) (harmless int) {
	// If all that is in use has such a path, the paths mean nothing.
	hasOthers := len(d.deps.Roots) > 0 || slices.ContainsFunc(d.topLevel, func(c *candidate) bool { return !argoapp.IsSetAside(c.file, d.paths) })
	for _, f := range d.unreadableAside {
		if !hasParents || !hasOthers || d.includedFiles[f.File] || d.isInParentsFolder(&candidate{definition: &definition{}, file: f.File}) {
			d.reportUnreadable(f)
			continue
		}
		harmless++
		d.run.List(ownership.Owner{}, ownership.Listing{Opaque: []finding.Finding{f}})
		d.run.Report(application.ID{}, finding.Warningf("argocd-stray", "no parent renders this file, and it can't be read: %s", f.Message).At(f.File, f.Line).Fix("%s", f.Remedy))
	}
	return harmless
}

func (d *discovery) standing(c *candidate, hasParents bool) ownership.Standing {
	isParent := slices.ContainsFunc(c.apps, func(found *foundApp) bool { return found.isParent })
	failed := c.failure != nil || slices.ContainsFunc(c.apps, func(found *foundApp) bool { return found.isUnlisted || found.app == nil })
	switch {
	case c.isLeftOut:
		return ownership.Stray
	case d.isNamed(c):
		return ownership.Named
	case c.isSetAside && (isParent || hasParents), d.isInParentsFolder(c):
		return ownership.Stray
	case isParent:
		return ownership.Root
	case hasParents && !failed && d.isBesideRoot(c):
		return ownership.BesideRoot
	case hasParents && !failed:
		return ownership.Stray
	}
	return ownership.Plain
}

func (d *discovery) howToName(file string) string {
	quoted := strings.NewReplacer("${", "$${", "%{", "%%{").Replace(fmt.Sprintf("%q", file))
	if len(d.paths) > 0 {
		return "add " + quoted + " to argocd_paths, or to the argocd task's paths"
	}
	return `name its file in sluice.hcl: variable "argocd_paths" { default = [".", ` + quoted + "] }"
}

// noteOutcome records whether a queued Application is a parent. isListed is false if it failed, and then its sources decide.
// The caller holds d.mu.
func (d *discovery) noteOutcome(found *foundApp, isListed, hasChildren bool) {
	found.isUnlisted = !isListed
	if found.isParent = hasChildren || found.isEmptyParent || !isListed && found.showsChildren; found.isParent {
		d.knownParents = append(d.knownParents, found)
	}
	d.parentFailed = d.parentFailed || !isListed && (found.isParent || d.targetsArgoCD(found))
}
