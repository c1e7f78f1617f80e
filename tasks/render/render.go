// Package render is the task that turns Applications into manifests.
// Each source_*.go file renders one type of source. To add a type, start at source_type.go.
package render

import (
	"context"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/directory"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/render/lookup"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/render/vaultplugin"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleFailed = "render-failed"

// Deps is what a render task needs from the command that runs it.
type Deps struct {
	Filter application.Filter
	// Listing is true if the command only lists Applications. Then only possible parents are rendered, to find their children.
	Listing bool
	// ArgoCD is the version of Argo CD whose output Sluice matches. Kustomize is its kustomize.buildOptions.
	ArgoCD    argoversion.Version
	Kustomize kustomize.Options
	// Repositories and Charts read what an Application's sources refer to.
	Repositories *repository.Set
	Charts       *helm.Packer
	// Plugins are the configuration's plugin blocks. Tools says whether they may run, and where their output is logged.
	Plugins    []*tool.Plugin
	Tools      tool.Options
	SOPS       SOPS
	PostRender postrender.Stage
	Cache      *reuse.Cache
	// VaultPlugin says which plugins are argocd-vault-plugin.
	VaultPlugin vaultplugin.Settings
	// Offline and IsArgoCDPlugin limit how Helm's lookup function may reach a cluster.
	Offline, IsArgoCDPlugin bool
	// ShowSecrets is true if the user asked to see secret values, with --show-secrets.
	ShowSecrets bool
}

// Kind returns the entry for the table of task kinds. All render tasks share their loaded charts and downloads.
func Kind(deps Deps) task.Kind {
	ops := newOps()
	return task.Kind{Name: "render", Output: task.Manifests, Ops: []worker.Handler{ops.helm, ops.kustomize, ops.directory}, Decode: func(s task.Settings) task.Task {
		s.Input("applications", task.Applications)
		return &renderTask{deps: deps, ops: ops, lookups: lookup.Clusters{Settings: lookup.Decode(s.Settings)}}
	}}
}

type ops struct {
	helm      *worker.Op[helm.Request, helm.Result]
	kustomize *worker.Op[kustomize.Request, kustomize.Result]
	directory *worker.Op[directory.Request, directory.Result]
}

func newOps() ops {
	charts := helm.NewRenderer()
	return ops{
		worker.NewOp("render", charts.Render).Pure().WithObjects(func(r *helm.Result) *[]manifest.Object { return &r.Objects }),
		worker.NewOp("kustomize", kustomize.NewBuilder(charts).Build).Pure().WithObjects(func(r *kustomize.Result) *[]manifest.Object { return &r.Objects }),
		worker.NewOp("directory", directory.NewRenderer().Render).Pure().WithObjects(func(r *directory.Result) *[]manifest.Object { return &r.Objects }),
	}
}

type renderTask struct {
	deps    Deps
	ops     ops
	lookups lookup.Clusters
	// execPlugin is set for an exec task in the renderer role. It renders every source, whatever its type.
	execPlugin *tool.Plugin
	runners    memo.Map[*tool.Plugin, *tool.Runner]
	// kindsOfCRD maps the digest of a CRD to the kinds that it defines.
	kindsOfCRD memo.Map[string, []string]
}

func (r *renderTask) Run(ctx context.Context, run task.Run) error {
	r.lookups.Offline, r.lookups.IsPlugin, r.lookups.Seen = r.deps.Offline, r.deps.IsArgoCDPlugin, r.deps.PostRender.Seen
	if sources := run.Sources(); len(sources) > 0 {
		r.lookups.Tree, r.lookups.Trust = sources[0].Tree, sources[0].Trust
	}
	q := &queue{renderTask: r, run: run, names: usedNames{byKey: map[nameKey]*application.Application{}}}
	q.crds.clusters, r.kindsOfCRD.Budget = map[string]*openCluster{}, 100_000
	err := task.Each(ctx, run, task.Handlers{Request: q.handle, EndCluster: q.endCluster})
	if err == nil {
		err = q.finishClusters(ctx, nil, q.crds.lateEnds...)
	}
	run.Summarize("%s", q.summary())
	if err == nil && !q.hadRequests.Load() && r.deps.Filter.IsZero() {
		return run.WhyEmpty()
	}
	return err
}
