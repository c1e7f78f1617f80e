package argocd

import (
	"cmp"
	"context"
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

const (
	ruleCycle = "argocd-cycle"
	// These limits stop a chart that renders an Application of itself under a new name each time.
	maxDepth        = 32
	maxApplications = 100_000
)

// expander finds one Application's children. It does so once, even if several tasks render the Application.
type expander struct {
	*discovery
	parent *foundApp

	childrenOnce, finishOnce sync.Once
	// isListed is true once Children has succeeded.
	isListed, hasChildren bool
	children, fromFiles   []task.Request
	err                   error
}

// Children implements task.Expander.
func (e *expander) Children(ctx context.Context, rendered *application.Application, objects []manifest.Object) ([]task.Request, error) {
	e.childrenOnce.Do(func() {
		children, in, err := e.childrenOf(e.parent, rendered, objects)
		if e.err = cmp.Or(err, e.checkObjects(objects)); e.err != nil {
			return
		}
		var definitions []*definition
		for _, object := range children {
			definitions = append(definitions, e.read(ctx, argoapp.Manifest{Document: object.Document, File: object.File}, in))
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.err = e.checkChildren(definitions); e.err != nil {
			return
		}
		for _, def := range definitions {
			if def.set != nil {
				e.inParents[objectKey{in.instance, def.set.Name, true}] = true
			}
			e.children = append(e.children, e.enqueue(def, e.parent)...)
		}
		e.isListed, e.hasChildren = true, len(definitions) > 0
	})
	return e.children, e.err
}

// childrenOf returns the Applications and ApplicationSets among a parent's objects, and their scope.
func (d *discovery) childrenOf(parent *foundApp, rendered *application.Application, objects []manifest.Object) (children []manifest.Object, in scope, err error) {
	namespace := parent.app.Destination.Namespace
	if children, in = lastOfEach(objects, namespace), parent.scope; !parent.isLocal && len(children) > 0 {
		// Applications that are deployed to another cluster belong to the Argo CD instance on that cluster.
		var named []string
		for _, child := range children {
			named = append(named, cmp.Or(child.Namespace, namespace))
		}
		in, err = d.scopeOf(parent.app.Cluster.Name, argoapp.GuessNamespace(named))
	}
	in.namespace, in.plugin = namespace, rendered.ArgoCD.Plugin
	return children, in, err
}

// previewOf returns a parent's task.Request.Preview.
func (d *discovery) previewOf(parent *foundApp) func(context.Context, *application.Application, []manifest.Object) []task.Request {
	return func(ctx context.Context, rendered *application.Application, objects []manifest.Object) (children []task.Request) {
		manifests, in, _ := d.childrenOf(parent, rendered, objects) // The parent's Expander reports the error.
		for _, object := range manifests {
			def := d.read(ctx, argoapp.Manifest{Document: object.Document, File: object.File}, in)
			for _, found := range def.apps {
				if def.isSkipped || !found.hasCluster {
					continue
				}
				child := task.Request{App: found.app, Tree: d.source.Tree, Held: found.invalid != nil, Unselected: true}
				if d.parents.Match(found.app.Name) {
					child.Preview = d.previewOf(found)
				}
				children = append(children, child)
			}
		}
		return children
	}
}

// checkObjects looks for mistakes that hide a child. A misspelt child blocks removals, and its siblings still go out.
func (e *expander) checkObjects(objects []manifest.Object) error {
	for _, object := range objects {
		if err := argoapp.CheckMerged(object.Document); err != nil {
			return finding.From(err, argoapp.RuleInvalid).At(object.File, 0)
		}
		if !argoapp.IsMisspelt(object.Document) {
			continue
		}
		f := finding.From(argoapp.CheckSpelling(object.Document), argoapp.RuleInvalid).At(object.File, 0)
		if !slices.ContainsFunc(objects, argoapp.IsApplicationOrSet) {
			// The result cache would take the Application for childless, and the next run would not see the mistake.
			return f
		}
		e.run.List(ownership.Parent(e.parent.app.ID()), ownership.Listing{BlocksRemovals: true, MayHideApplications: true})
		if !slices.ContainsFunc(e.files.Unreadable, func(reported finding.Finding) bool { return reported.File == f.File }) {
			f.Final = true
			e.run.Report(application.ID{}, f)
		}
	}
	return nil
}

// lastOfEach returns the Applications and ApplicationSets among objects. Of duplicates it keeps the last, as Argo CD does.
func lastOfEach(objects []manifest.Object, namespace string) (picked []manifest.Object) {
	seen := map[[3]string]bool{}
	for _, object := range slices.Backward(objects) {
		key := [3]string{object.Kind, cmp.Or(object.Namespace, namespace), object.Name}
		if argoapp.IsApplicationOrSet(object) && !seen[key] {
			seen[key], picked = true, append(picked, object)
		}
	}
	slices.Reverse(picked)
	return picked
}

// checkChildren returns an error for a nameless child, a cycle or an exceeded limit. Each makes the parent unsafe to publish.
func (e *expander) checkChildren(definitions []*definition) error {
	ancestors := slices.Collect(ownership.Ancestry(e.parent, func(found *foundApp) *foundApp { return found.parent }))
	for _, def := range definitions {
		for _, found := range def.apps {
			switch {
			case def.isSkipped && found.unfilled != nil:
				return finding.From(found.unfilled, argoapp.RuleInvalid).At(found.file, found.line)
			case def.isSkipped || found.app == nil && def.set != nil:
				// enqueue marks the listing of a set with a nameless Application as partial.
			case found.app == nil:
				return finding.From(found.invalid, argoapp.RuleInvalid).At(found.file, found.line)
			case len(ancestors) == maxDepth || e.queued >= maxApplications:
				return finding.Errorf(ruleCycle, "Applications are nested more than %d levels deep, or there are more than %d of them", maxDepth, maxApplications).
					At(found.file, found.line).Fix("Look for a chart that renders an Application of itself under a new name.")
			default:
				if at := slices.IndexFunc(ancestors, found.isSame); at > 0 || at == 0 && found.app.ID() != e.parent.app.ID() {
					return cycleError(ancestors[:at+1]).At(found.file, found.line)
				}
			}
		}
	}
	return nil
}

// cycleError takes the Applications of a cycle, starting with the deepest descendant.
func cycleError(ancestors []*foundApp) finding.Finding {
	var names []string
	for _, found := range slices.Backward(ancestors) {
		names = append(names, found.app.Name)
	}
	return finding.Errorf(ruleCycle, "Applications render each other in a cycle: %s -> %s", strings.Join(names, " -> "), names[0]).
		Fix("Remove %s from what %s renders. An Application may render itself, but only directly and with the same destination.", names[0], names[len(names)-1])
}

// Finish implements task.Expander.
func (e *expander) Finish(unreported []finding.Finding) []task.Request {
	e.finishOnce.Do(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		app := e.parent.app
		listing := ownership.Listing{Failed: !e.isListed, MayHideApplications: !e.isListed && (e.err != nil || e.looksLikeParent(e.parent))}
		listing.MayHaveChildren = listing.Failed && e.mayBeParent(e.parent)
		e.run.List(ownership.Parent(app.ID()), listing)
		if listing.MayHideApplications && len(unreported) > 0 {
			f := unreported[0]
			f.Message = "the children of " + app.Name + " can't be listed: " + f.Message
			e.run.Report(application.ID{}, f)
		}
		e.noteOutcome(e.parent, e.isListed, e.hasChildren)
		e.openExpanders--
		e.fromFiles = e.enqueueTopmost()
	})
	return e.fromFiles
}
