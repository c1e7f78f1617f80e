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
	owners ownership.Owners
	files  outline.Files
	export []appproject.Exported
	// managing has the Argo CD instances that manage an Application.
	managing map[string]bool
	// outputs and registry have the run's own projects, without those that stay on the branch.
	outputs  []appproject.Output
	registry *appproject.Registry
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
	app *application.Application
	outline.Rendered
	isSelected, isHeld bool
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
	a.isSelected = true
	if a.isHeld = a.isHeld || result.Held && (isManifests || !ignoresChecks); isManifests && !result.Held {
		a.Rendered = *result.Outlined(ctx)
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
	g.layout, g.managing = layout, map[string]bool{}
	listings, sources := g.run.Listings(), g.run.Sources()
	for _, listing := range listings {
		for _, app := range listing.Applications {
			g.managing[appproject.Instance(app)] = true
			if rendered := listings[ownership.Parent(app.ID())].Unselected; rendered != nil && !g.appOf(app).isSelected {
				g.appOf(app).Rendered = *rendered
			}
		}
	}
	g.owners = listings.Owners()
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
	for _, id := range g.ids() {
		if a := g.apps[id]; a.ProjectObjects != nil {
			g.outputs = append(g.outputs, appproject.Output{ID: id, Instance: appproject.InstanceOfObjects(a.app), Namespace: a.app.Destination.Namespace, Objects: a.ProjectObjects})
		}
	}
	err := g.readExport(src)
	g.registry = appproject.NewRegistry(g.outputs, g.export, g.files, g.managing)
	return err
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
		for _, scope := range g.apps[id].Defined() {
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
	registry := g.registry
	// An Application with a mistake in one of its projects is about to be held.
	kept, err := g.keptOutputs(published, func(id application.ID) bool { return stays(id) || finding.HasError(registry.Mistakes[id]) })
	if err != nil {
		return nil, err
	} else if kept != nil {
		registry = appproject.NewRegistry(slices.Concat(g.outputs, kept), g.export, g.files, g.managing)
	}

	g.others = nil
	g.note(application.ID{}, registry.Mistakes[application.ID{}])
	refused, tops, ofParents := map[application.ID][]finding.Finding{}, map[string][]*application.Application{}, map[application.ID][]finding.Finding{}
	for _, id := range g.ids() {
		a := g.apps[id]
		if !a.isSelected || a.isHeld {
			continue
		}
		if instance := a.app.Cluster.Instance; a.app.Parent == "" {
			tops[instance] = append(tops[instance], a.app)
		}
		for _, f := range slices.Concat(registry.Mistakes[id], registry.Check(g.syncOf(a)), registry.CheckImageUpdaters(a.app), g.checkAncestors(registry, id, ofParents)) {
			if f.Severity == finding.Error {
				refused[id] = append(refused[id], f)
			} else {
				g.note(id, []finding.Finding{f})
			}
		}
	}
	for _, apps := range tops {
		g.note(application.ID{}, g.checkOwnApplications(registry, apps))
	}
	return refused, nil
}

// checkAncestors returns the errors of the parents above an Application that the run doesn't select. The Application's spec comes
// from their sources, and a run that selected them would hold it with them. known has the errors of the parents checked so far.
func (g *projectGate) checkAncestors(registry *appproject.Registry, id application.ID, known map[application.ID][]finding.Finding) (findings []finding.Finding) {
	for parent := range ownership.Ancestry(g.owners.ParentOf(id), g.owners.ParentOf) {
		if _, isKnown := known[parent]; !isKnown && g.apps[parent] != nil && !g.apps[parent].isSelected {
			known[parent] = slices.DeleteFunc(registry.Check(g.syncOf(g.apps[parent])), func(f finding.Finding) bool { return f.Severity != finding.Error })
		}
		for _, f := range known[parent] {
			f.Message = "for its parent or ancestor " + parent.Name + ", " + f.Message
			findings = append(findings, f)
		}
	}
	return findings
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
		if record.ProjectsFor == "" && (a == nil || !a.isHeld && a.ProjectObjects == nil) || !stays(id) {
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
		if project := g.layout.ProjectOf(a.app); project != a.app.ArgoCD.Project {
			sync.App = new(*a.app)
			sync.App.ArgoCD.Project = project
		}
		if sync.BranchURL = cmp.Or(a.app.ArgoCD.RepoURL, g.layout.RepoURL); sync.BranchURL == branch.PlaceholderURL {
			sync.BranchURL = ""
		}
	}
	return sync
}

// checkOwnApplications checks the Applications by which Sluice's bootstrap syncs the top-level ones of one instance.
func (g *projectGate) checkOwnApplications(registry *appproject.Registry, tops []*application.Application) []finding.Finding {
	if g.layout == nil {
		return nil
	}
	own := &gatedApp{app: &application.Application{
		Cluster: tops[0].Cluster, ArgoCD: application.ArgoCD{Project: g.layout.Project},
		Destination: application.Destination{Server: application.LocalServer, Namespace: g.layout.NamespaceOf(tops[0].Cluster)},
	}}
	files := make([]manifest.Object, len(tops))
	for i, app := range tops {
		files[i].Document = &manifest.Document{APIVersion: "argoproj.io/v1alpha1", Kind: "Application", Namespace: app.ArgoCD.Namespace}
	}
	own.Outline = appproject.Outline(files, false)
	findings := registry.Check(g.syncOf(own))
	for i, f := range findings {
		if f.Rule != appproject.RuleUnknown || f.Severity == finding.Error {
			findings[i].Message = "for the Applications that Sluice adds to sync the branch, " + f.Message
			if f.Rule != appproject.RuleUnsure {
				findings[i].Remedy = "Set argocd_project in the publish task to a project that allows it, or change this one."
			}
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
