package publish

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/apps/appproject"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/task"
)

// projectGate checks a run's Applications against their AppProjects. Any Application may render a project, so it can decide only
// after the last one has arrived. Until then it keeps an outline of each.
type projectGate struct {
	deps Deps
	run  task.Run
	// layout is nil if no task publishes.
	layout     *branch.Layout
	signatures *signatures

	apps        map[application.ID]*gatedApp
	definitions []update.Definitions

	// The fields below are set by finish.
	files  outline.Files
	export []appproject.Exported
	// inventory is for the Applications that no argocd task has found a cluster for.
	inventory func() inventory.Inventory
	// scopes says which of the kinds that the run's Applications define are cluster-scoped.
	scopes func() map[schema.GroupKind]bool
	// published has the objects that concern projects in each blob that has been read.
	published map[string][]manifest.Object

	// others are the findings of the last decision that hold nothing.
	others []branch.Finding
}

type gatedApp struct {
	app     *application.Application
	trees   []*source.Tree
	outline outline.Outline
	// objects are those that concern projects.
	objects []manifest.Object
	// isChecked is false for an Application that is already held, or that the run didn't select.
	isChecked, isHeld bool
}

func newProjectGate(run task.Run, deps Deps, key branchKey) *projectGate {
	return &projectGate{
		deps: deps, run: run, apps: map[application.ID]*gatedApp{}, published: map[string][]manifest.Object{},
		signatures: &signatures{deps: deps, branchKey: key},
	}
}

// add notes one Result. One from a check carries only a verdict, which ignoresChecks discards. g may be nil.
func (g *projectGate) add(ctx context.Context, event task.Event, ignoresChecks bool) {
	if g == nil || event.Result == nil {
		return
	}
	result, isManifests := *event.Result, event.Input != requireSetting
	if result.Definitions != nil && !slices.Contains(g.definitions, result.Definitions) {
		g.definitions = append(g.definitions, result.Definitions)
	}
	a := g.appOf(result.App)
	if a.isHeld = a.isHeld || result.Held && (isManifests || !ignoresChecks); isManifests && !result.Held {
		a.trees, a.outline, a.isChecked = result.Trees(), result.Outline(), true
		a.objects = result.ProjectObjects(ctx)
	}
}

func (g *projectGate) appOf(app *application.Application) *gatedApp {
	if g.apps[app.ID()] == nil {
		g.apps[app.ID()] = &gatedApp{app: app}
	}
	return g.apps[app.ID()]
}

// finish reads what doesn't come with the Results. Call it after the last has been added.
func (g *projectGate) finish(ctx context.Context, layout *branch.Layout) error {
	g.layout = layout
	listings, sources := g.run.Listings(), g.run.Sources()
	for _, listing := range listings {
		for _, app := range listing.Applications {
			if objects := listings[ownership.Parent(app.ID())].ProjectObjects; objects != nil && !g.appOf(app).isChecked {
				g.appOf(app).objects = objects
			}
		}
	}
	src := &source.Source{Tree: g.deps.Tree}
	if len(sources) > 0 {
		src = sources[0]
	}
	g.signatures.ctx, g.signatures.source = ctx, src
	if g.files = listings[ownership.Owner{}].ProjectFiles; g.files == nil {
		// The files of a fleet's clusters and their values are many, and hold no objects.
		files, err := argoapp.Search(src.Tree, nil, []string{"fleet", "values"})
		if err != nil {
			return err
		}
		g.files = argoapp.NewSchemas(files, pulled.In(src.Tree), g.deps.ArgoCD).ProjectFiles()
	}
	g.inventory = sync.OnceValue(func() (clusters inventory.Inventory) {
		// The task that lists the Applications has reported any error.
		if src.AllowFile(g.deps.Dir, g.deps.Inventory) == nil {
			clusters, _ = inventory.Read(src.Tree.Reader(), g.deps.Dir, g.deps.Inventory)
		}
		return clusters
	})
	g.scopes = sync.OnceValue(g.definedScopes)
	return g.readExport(src)
}

func (g *projectGate) readExport(src *source.Source) error {
	if g.deps.Projects == "" {
		return nil
	}
	if err := src.AllowFile(g.deps.Dir, g.deps.Projects); err != nil {
		return err
	}
	root, files, problems, err := inventory.ReadFiles(src.Tree.Reader(), g.deps.Dir, g.deps.Projects)
	if err != nil {
		return finding.Errorf(appproject.RuleExport, "argocd_projects can't be read: %v", err).Fix("Point it at a file or folder of AppProjects.")
	} else if problems != nil {
		return problems[0]
	}
	g.export, err = appproject.ParseExport(root, files)
	return err
}

func (g *projectGate) definedScopes() map[schema.GroupKind]bool {
	isCluster := map[schema.GroupKind]bool{}
	for _, id := range g.ids() {
		for _, scope := range g.apps[id].outline.Defined() {
			isCluster[schema.GroupKind{Group: scope.Group, Kind: scope.Kind}] = scope.IsCluster
		}
	}
	return isCluster
}

func (g *projectGate) ids() []application.ID {
	return slices.SortedFunc(maps.Keys(g.apps), application.ID.Compare)
}

// decide implements plan.Projects.
func (g *projectGate) decide(published plan.Side, stays func(application.ID) bool) (map[application.ID][]finding.Finding, error) {
	outputs, ids := []appproject.Output(nil), g.ids()
	for _, id := range ids {
		if a := g.apps[id]; a.objects != nil {
			outputs = append(outputs, appproject.Output{ID: id, Instance: appproject.InstanceOfObjects(a.app), Namespace: a.app.Destination.Namespace, Objects: a.objects})
		}
	}
	registry := appproject.NewRegistry(outputs, g.export, g.files)
	// An Application with a mistake in one of its projects is about to be held.
	kept, err := g.keptOutputs(published, func(id application.ID) bool { return stays(id) || finding.HasError(registry.Mistakes[id]) })
	if err != nil {
		return nil, err
	} else if kept != nil {
		registry = appproject.NewRegistry(append(outputs, kept...), g.export, g.files)
	}

	refused, tops := map[application.ID][]finding.Finding{}, map[string]*application.Application{}
	g.others = nil
	g.note(application.ID{}, registry.Mistakes[application.ID{}])
	for _, id := range ids {
		a := g.apps[id]
		if !a.isChecked || a.isHeld {
			continue
		}
		if a.app.Parent == "" {
			tops[appproject.Instance(a.app)] = a.app
		}
		for _, f := range slices.Concat(registry.Mistakes[id], registry.Check(g.syncOf(a))) {
			if f.Severity == finding.Error {
				refused[id] = append(refused[id], f)
			} else {
				g.note(id, []finding.Finding{f})
			}
		}
	}
	for _, top := range tops {
		g.note(application.ID{}, g.checkOwnApplications(registry, top))
	}
	return refused, nil
}

func (g *projectGate) note(id application.ID, findings []finding.Finding) {
	for _, f := range finding.Finalize(findings) {
		g.others = append(g.others, branch.Finding{ID: id, Finding: f})
	}
}

// keptOutputs reads the projects that stay on the branch, from the Applications that are likely to have some.
func (g *projectGate) keptOutputs(published plan.Side, stays func(application.ID) bool) (outputs []appproject.Output, err error) {
	if published.Fleet == nil {
		return nil, nil
	}
	for id, onBranch := range published.All {
		record, _ := published.Snapshot.State.Application(id)
		a := g.apps[id]
		// A state from an earlier release doesn't say which Applications have projects.
		if record.ProjectsFor == "" && (a == nil || !a.isHeld && a.objects == nil) || !stays(id) {
			continue
		}
		output := appproject.Output{ID: id, Instance: record.ProjectsFor, IsPublished: true}
		if a != nil {
			output.Instance, output.Namespace = cmp.Or(output.Instance, appproject.InstanceOfObjects(a.app)), a.app.Destination.Namespace
		}
		for _, file := range onBranch.Manifests {
			objects, err := g.readPublished(published.Blobs, file)
			if err != nil {
				return nil, err
			}
			output.Objects = append(output.Objects, objects...)
		}
		if output.Objects != nil {
			outputs = append(outputs, output)
		}
	}
	slices.SortFunc(outputs, func(a, b appproject.Output) int { return a.ID.Compare(b.ID) })
	return outputs, nil
}

func (g *projectGate) readPublished(blobs branch.Reader, file branch.File) ([]manifest.Object, error) {
	if objects, isRead := g.published[file.Blob]; isRead {
		return objects, nil
	}
	content, err := blobs.Get(file.Blob)
	if err != nil {
		return nil, err
	}
	var objects []manifest.Object
	for _, text := range slices.DeleteFunc(branch.SplitObjects(content), func(text []byte) bool { return !outline.MayConcernProjects(text) }) {
		documents, _ := manifest.ParseStream(text) // Sluice wrote it.
		for _, d := range documents {
			if o := (manifest.Object{Document: d}); outline.ConcernsProjects(o) {
				objects = append(objects, o)
			}
		}
	}
	g.published[file.Blob] = objects
	return objects, nil
}

func (g *projectGate) syncOf(a *gatedApp) appproject.Sync {
	sync := appproject.Sync{App: a.app, OwnURL: g.deps.Repositories.OwnURL, ArgoCD: g.deps.ArgoCD, Facts: projectFacts{g, a}}
	if g.layout != nil {
		if sync.BranchURL = cmp.Or(a.app.ArgoCD.RepoURL, g.layout.RepoURL); sync.BranchURL == branch.PlaceholderURL {
			sync.BranchURL = ""
		}
	}
	return sync
}

// checkOwnApplications checks the Applications by which Sluice's bootstrap syncs top, and the others of its instance.
func (g *projectGate) checkOwnApplications(registry *appproject.Registry, top *application.Application) []finding.Finding {
	if g.layout == nil {
		return nil
	}
	own := &gatedApp{
		app: &application.Application{
			Cluster: top.Cluster, ArgoCD: application.ArgoCD{Project: g.layout.Project},
			Destination: application.Destination{Server: application.LocalServer, Namespace: g.layout.NamespaceOf(top.Cluster)},
		},
	}
	var files []manifest.Object
	for _, a := range g.apps {
		if a.isChecked && a.app.Parent == "" && a.app.Cluster.Instance == top.Cluster.Instance {
			files = append(files, manifest.Object{Document: &manifest.Document{APIVersion: "argoproj.io/v1alpha1", Kind: "Application", Namespace: a.app.ArgoCD.Namespace}})
		}
	}
	own.outline = appproject.Outline(files, false)
	findings := registry.Check(g.syncOf(own))
	for i, f := range findings {
		if f.Rule != appproject.RuleUnknown || f.Severity == finding.Error {
			findings[i].Message = "for the Applications that Sluice adds to sync the branch, " + f.Message
			findings[i].Remedy = "Set argocd_project in the publish task to a project that allows it, or change this one."
		}
	}
	return findings
}

// report reports the findings that aren't in a plan.
func (g *projectGate) report() {
	for _, f := range g.others {
		g.run.Report(f.ID, f.Finding)
	}
}

// projectFacts implements appproject.Facts for one Application.
type projectFacts struct {
	*projectGate
	of *gatedApp
}

func (f projectFacts) Resources() []outline.Resource { return f.of.outline.Resources() }

func (f projectFacts) Target() application.Target {
	if f.of.app.Target != (application.Target{}) {
		return f.of.app.Target
	}
	if cluster, err := f.inventory().Find(f.of.app.Destination, f.deps.ArgoCD); err == nil {
		return cluster.Target()
	}
	return application.Target{Name: f.of.app.Destination.Name, Server: f.of.app.Destination.Server}
}

func (f projectFacts) IsNamespaced(group, kind string) appproject.Answer {
	if answer := appproject.IsKnownNamespaced(group, kind); answer != appproject.Maybe {
		return answer
	}
	groupKind := schema.GroupKind{Group: group, Kind: kind}
	isCluster, isKnown := f.scopes()[groupKind]
	for i := 0; i < len(f.definitions) && !isKnown; i++ {
		if document := f.definitions[i].Definition(f.of.app, groupKind); document != nil {
			var scope outline.Scope
			scope, isKnown = outline.ScopeIn(document)
			isCluster = scope.IsCluster
		}
	}
	switch {
	case !isKnown:
		return appproject.Maybe
	case isCluster:
		return appproject.No
	}
	return appproject.Yes
}

func (f projectFacts) CheckSource(s application.Source, signing *appproject.Signing, publicKeys []string) []finding.Finding {
	return f.signatures.checkSource(s, f.of.trees, signing, publicKeys)
}

func (f projectFacts) CheckBranch(signing *appproject.Signing) []finding.Finding {
	return f.signatures.branchKey.check(signing)
}

// CheckProjects returns a task that checks the Applications against their projects, for a check that makes no plan.
// It takes the inputs of publisher, which may be nil.
func CheckProjects(deps Deps, publisher task.Task) task.Task { return projectsTask{deps, publisher} }

type projectsTask struct {
	deps      Deps
	publisher task.Task
}

// IsQuiet implements task.Quiet.
func (projectsTask) IsQuiet() {}

func (t projectsTask) Run(ctx context.Context, run task.Run) error {
	g := newProjectGate(run, t.deps, branchKey{})
	var layout *branch.Layout
	if p, isPublish := t.publisher.(*publish); isPublish {
		layout = new(p.layoutOn(ctx, run, &branch.Snapshot{}, t.deps.Checkout, ""))
	}
	err := run.ReceiveUnloaded(ctx, func(event task.Event) error {
		g.add(ctx, event, false)
		return nil
	})
	if err == nil {
		err = g.finish(ctx, layout)
	}
	if err != nil {
		return err
	}
	refused, err := g.decide(plan.Side{}, func(application.ID) bool { return false })
	for id, findings := range refused {
		run.Report(id, finding.Finalize(findings)...)
		run.SetStatus(id, task.Held)
	}
	g.report()
	return err
}
