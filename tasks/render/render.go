// Package render is the task that turns Applications into manifests.
// Each source_*.go file renders one type of source. To add a type, start at source_type.go.
package render

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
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
}

func (r *renderTask) Run(ctx context.Context, run task.Run) error {
	r.lookups.Offline, r.lookups.IsPlugin, r.lookups.Seen = r.deps.Offline, r.deps.IsArgoCDPlugin, r.deps.PostRender.Seen
	if sources := run.Sources(); len(sources) > 0 {
		r.lookups.Tree, r.lookups.Trust = sources[0].Tree, sources[0].Trust
	}
	q := &queue{renderTask: r, run: run, names: usedNames{byKey: map[nameKey]*application.Application{}}}
	err := task.Each(ctx, run, task.Handlers{Request: q.handle})
	run.Summarize("%s", q.summary())
	if err == nil && !q.hadRequests.Load() && r.deps.Filter.IsZero() {
		return run.WhyEmpty()
	}
	return err
}

// queue is one run of a render task.
type queue struct {
	*renderTask
	run   task.Run
	names usedNames

	hadRequests               atomic.Bool
	rendered, reused, objects atomic.Int64
}

// handle renders and emits one Application, and returns those that join the queue after it.
func (q *queue) handle(ctx context.Context, request task.Request) (children []task.Request, err error) {
	q.hadRequests.Store(true)
	result, search := request.Result(), &childSearch{Run: q.run}
	if !request.Unselected && !q.deps.Listing {
		if result, children, err = q.renderSelected(ctx, request); err != nil {
			return nil, err
		}
	} else if request.Expander != nil {
		_, children = q.renderOrReuse(ctx, search, request)
	}
	if request.Expander != nil {
		children = slices.Concat(children, request.Expander.Finish(search.errors))
	}
	if ctx.Err() != nil || request.Unselected {
		return children, context.Cause(ctx)
	}
	return children, q.run.Emit(ctx, result)
}

// renderSelected renders an Application that the run selected. If another has the same name, it holds both.
func (q *queue) renderSelected(ctx context.Context, request task.Request) (result task.Result, children []task.Request, err error) {
	if other, duplicate := q.names.add(request.App); other != nil {
		duplicate.Final = true
		q.run.Report(request.App.ID(), duplicate)
		q.run.Report(other.ID(), duplicate)
		return request.Result().Failed(), nil, q.run.Emit(ctx, task.Result{App: other, Held: true})
	}
	if result, children = q.renderOrReuse(ctx, q.run, request); result.Held {
		result = result.Failed()
	} else if q.objects.Add(int64(result.Count())); result.IsReused() {
		q.reused.Add(1)
	} else {
		q.rendered.Add(1)
	}
	return result, children, context.Cause(ctx)
}

func (q *queue) summary() string {
	summary := fmt.Sprintf("%d rendered", q.rendered.Load())
	if reused := q.reused.Load(); reused > 0 {
		summary += fmt.Sprintf(", %d reused", reused)
	}
	return summary + ", " + words.Count(int(q.objects.Load()), "object")
}

// childSearch is the Run for an Application that is rendered only to find its children. It keeps findings out of the report.
type childSearch struct {
	task.Run
	errors []finding.Finding
}

func (s *childSearch) Report(_ application.ID, findings ...finding.Finding) bool {
	for _, f := range findings {
		if f.Severity == finding.Error {
			s.errors = append(s.errors, f)
		}
	}
	return finding.HasError(findings)
}
