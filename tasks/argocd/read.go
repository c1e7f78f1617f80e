package argocd

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/appset"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// scope says which Argo CD instance a manifest is applied to.
type scope struct {
	instance string
	// argoNamespace is the one that the instance runs in.
	argoNamespace string
	// namespace is the default for a manifest that has none.
	namespace string
	// plugin is set if argocd-vault-plugin fills the manifest's placeholders first.
	plugin *application.Plugin
}

// scopeOf takes the namespace that an instance's Applications suggest. The scope is usable even after an error.
func (d *discovery) scopeOf(instance, suggested string) (scope, error) {
	configured, err := d.namespace(instance)
	return scope{instance: instance, argoNamespace: cmp.Or(configured, suggested)}, err
}

// foundApp is an Application that discovery has found, valid or not.
type foundApp struct {
	// app is nil if the manifest has no valid name.
	app *application.Application
	scope
	file string
	line int
	// invalid says what is wrong with the Application, or is nil.
	invalid error
	// unfilled is set if it is left to Argo CD with a placeholder that nothing fills.
	unfilled error
	// findings are the lesser mistakes in its manifest, which can be waived.
	findings []finding.Finding
	// hasCluster is true if the destination is a known cluster, and isLocal if that is the cluster that Argo CD runs in.
	hasCluster, isLocal bool
	// includes are the files with Applications that this one's sources include.
	includes []string
	// folders are its sources in this repository.
	folders []string
	// showsChildren is true if its sources plainly declare an Application. isEmptyParent is true if it syncs a folder
	// with no manifests to Argo CD's namespace, as a parent does whose last child is gone.
	showsChildren, isEmptyParent bool
	// isParent is set once it is rendered. isUnlisted is true if it failed, so that its children aren't known.
	isParent, isUnlisted bool
	// parent is set later for an Application from a file, if a parent then renders it too.
	parent *foundApp
	// lineage is set when it is queued, for the Definitions of its children.
	lineage *task.Parent
}

// definition is one Application or ApplicationSet manifest, with the Applications that it defines.
type definition struct {
	name string
	// described is passed on with its Applications.
	described *task.Definition
	// set is nil unless the manifest is an ApplicationSet.
	set  *argoapp.Manifest
	apps []*foundApp
	// setParent is the Application that Sluice adds to sync a set from a file, or nil.
	setParent *foundApp
	// failure says why the set's Applications couldn't be generated.
	failure  error
	warnings []finding.Finding
	// pins are the other revisions that the set's generators read.
	pins []*source.Tree
	// isSkipped is true if the skip setting leaves it to Argo CD, and blocksRemovals if Kubernetes would reject one of its Applications.
	isSkipped, blocksRemovals bool
	// neverDeletes is true if the set's policy keeps the Applications that it no longer generates.
	neverDeletes bool
}

func (d *discovery) decodeApp(text []byte, in scope, file string, line int) *foundApp {
	found := &foundApp{scope: in, file: file, line: line}
	if found.app, found.invalid = argoapp.Decode(text, argoapp.Namespaces{ArgoCD: in.argoNamespace, Default: in.namespace}); found.app == nil {
		return found
	}
	found.app.File, found.invalid = file, cmp.Or(found.invalid, d.resolveCluster(found))
	found.findings = append(found.findings, d.checkGates(found, text)...)
	for _, s := range d.sourcesInRepo(found.app) {
		_, statErr := d.source.Tree.Reader().Stat(s.Path + "/Chart.yaml")
		included := d.files.IncludedFiles(s, statErr == nil)
		found.includes, found.folders = append(found.includes, included...), append(found.folders, path.Clean(s.Path))
		found.showsChildren = found.showsChildren || d.files.Declares(s, included)
		found.isEmptyParent = len(found.app.Sources) == 1 && d.targetsArgoCD(found) && d.files.IsEmpty(d.source.Tree, s)
	}
	return found
}

// targetsArgoCD reports whether an Application deploys to Argo CD's own namespace. For a remote chart, that is the only sign of being a parent.
func (d *discovery) targetsArgoCD(found *foundApp) bool {
	return found.isLocal && found.app.Destination.Namespace == found.argoNamespace
}

func (d *discovery) sourcesInRepo(app *application.Application) []application.Source {
	return slices.DeleteFunc(slices.Clone(app.Sources), func(s application.Source) bool {
		return s.Path == "" || !d.deps.Repositories.IsOwn(d.source, s.RepoURL)
	})
}

// read decodes an Application or expands a set. It reports nothing, because a manifest in a file may be dropped later.
func (d *discovery) read(ctx context.Context, m argoapp.Manifest, in scope) *definition {
	def := &definition{name: m.Name, isSkipped: d.skip.Match(m.Name), described: d.describe(m, in.instance)}
	defer def.checkPlaceholders(m.Document, in.plugin)
	if argoapp.IsApplication(m.Document) {
		found := d.decodeApp(m.JSON, in, m.File, m.Line)
		found.invalid, def.apps = cmp.Or(found.invalid, argoapp.CheckSpelling(m.Document)), []*foundApp{found}
		d.checkFields(found, m)
		return def
	}
	if def.set = &m; def.isSkipped {
		return def
	}
	if def.failure = cmp.Or(argoapp.CheckSpelling(m.Document), m.CheckGenerators(), d.checkSetFields(def, in.instance)); def.failure != nil {
		return def
	}
	var result appset.Result
	if result, def.failure = d.generate(ctx, def, in.instance); def.failure != nil {
		return def
	}
	def.warnings, def.blocksRemovals, in.namespace = append(def.warnings, result.Warnings...), result.BlocksRemovals, cmp.Or(m.Namespace, in.namespace)
	def.neverDeletes = result.NeverDeletes
	for _, valid := range result.Applications {
		def.apps = append(def.apps, d.checkPatched(d.decodeApp(valid.JSON, in, m.File, m.Line), valid, m))
	}
	for _, invalid := range result.Invalid {
		found := d.decodeApp(invalid.JSON, in, m.File, m.Line)
		found.invalid, def.apps = invalid.Cause, append(def.apps, found)
	}
	return def
}

func (d *discovery) generate(ctx context.Context, def *definition, instance string) (appset.Result, error) {
	options, err := d.setOptions(ctx, instance)
	if err != nil {
		return appset.Result{}, err
	}
	options.Tree = func(ctx context.Context, url, revision string) (*source.Tree, error) {
		tree, err := d.deps.Repositories.Tree(ctx, d.source, url, revision)
		if err == nil && tree != d.source.Tree && !slices.Contains(def.pins, tree) {
			def.pins = append(def.pins, tree)
		}
		return tree, err
	}
	return appset.Generate(ctx, def.set.JSON, options)
}

// setOptions returns the options for an instance's ApplicationSets, except for Tree.
func (d *discovery) setOptions(ctx context.Context, instance string) (appset.Options, error) {
	known, err := d.inventoryOf(instance)
	if err != nil {
		return appset.Options{}, err
	}
	options := appset.Options{
		Version: d.deps.ArgoCD, Inventory: known.Inventory, InventoryIncomplete: known.isIncomplete,
		Supplied: d.parameters, Projects: d.projects, NewGlobbing: d.newGlobbing,
	}
	// A generator's fetch takes its own job slot and slots can't be nested, so only the templates run in a slot.
	// This call just finds out whether the task has a runtime.
	err = d.run.Do(ctx, func(_ context.Context, attempt worker.Attempt) error {
		if attempt.Runtime != nil {
			options.Runtime = slotRuntime{d.run}
		}
		return nil
	})
	return options, err
}

// slotRuntime runs each call on the task's runtime, in a job slot and under the task's timeout.
type slotRuntime struct{ run task.Run }

func (s slotRuntime) Exchange(ctx context.Context, op string, input []byte, files worker.Files) (output []byte, err error) {
	err = s.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		output, err = attempt.Runtime.Exchange(ctx, op, input, files)
		return err
	})
	return output, err
}
