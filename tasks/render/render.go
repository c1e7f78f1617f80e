// Package render is the task that turns Applications into manifests.
package render

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/directory"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/render/lookup"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/internal/workspace"
)

const ruleFailed = "render-failed"

// Kind is the row for the table of kinds. Its tasks share what they load and download.
func Kind(w *workspace.Workspace) task.Kind {
	ops := newOps()
	return task.Kind{Name: "render", Gives: task.Manifests, Ops: []worker.Handler{ops.helm, ops.kustomize, ops.directory}, Decode: func(s task.Settings) task.Task {
		s.Input("applications", task.Applications)
		return &render{workspace: w, ops: ops, lookups: lookup.Clusters{Settings: lookup.Decode(s.Settings)}}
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
		worker.NewOp("render", charts.Render).Pure().Yielding(func(r *helm.Result) *[]manifest.Object { return &r.Objects }),
		worker.NewOp("kustomize", kustomize.NewBuilder(charts).Build).Pure().Yielding(func(r *kustomize.Result) *[]manifest.Object { return &r.Objects }),
		worker.NewOp("directory", directory.NewRenderer().Render).Pure().Yielding(func(r *directory.Result) *[]manifest.Object { return &r.Objects }),
	}
}

type render struct {
	workspace *workspace.Workspace
	ops       ops
	lookups   lookup.Clusters
	// tool, if set, renders every source.
	tool    *tool.Plugin
	runners memo.Map[*tool.Plugin, *tool.Runner]
}

func (r *render) Run(ctx context.Context, run task.Run) error {
	var rendered, reused, objects atomic.Int64
	names := newClaims()
	r.lookups.Tree, r.lookups.Offline = r.workspace.Tree, r.workspace.Offline
	r.lookups.IsPlugin = r.workspace.Served != nil
	if sources := run.Sources(); len(sources) > 0 {
		r.lookups.Tree = sources[0].Tree
	}
	err := r.each(ctx, run, func(ctx context.Context, run task.Run, item task.Item) (task.Item, []task.Item, error) {
		if rival, clash := names.claim(item.App); rival != nil {
			clash.Final = true
			run.Report(item.App.ID(), clash)
			run.Report(rival.ID(), clash)
			item.Held = true
			return item, nil, run.Emit(ctx, task.Item{App: rival, Held: true})
		}
		children := r.settle(ctx, run, &item)
		if item.Held {
			item.Objects, item.Stored = nil, nil
		} else if objects.Add(int64(item.Count())); isReused(item) {
			reused.Add(1)
		} else {
			rendered.Add(1)
		}
		return item, children, context.Cause(ctx)
	})
	summary := fmt.Sprintf("%d rendered", rendered.Load())
	if reused.Load() > 0 {
		summary += fmt.Sprintf(", %d reused", reused.Load())
	}
	run.Summarize("%s, %s", summary, words.Count(int(objects.Load()), "object"))
	return err
}

// settle gives item its objects or an earlier result, or else holds it.
func (r *render) settle(ctx context.Context, run task.Run, item *task.Item) (children []task.Item) {
	last := r.workspace.Memory.Last(item.App.ID())
	if item.Held {
		return nil
	}
	if item.Join != nil {
		r.assemble(ctx, run, item)
		return nil
	}
	j := &job{render: r, run: run, item: *item}
	if sources := run.Sources(); len(sources) > 0 {
		j.from = sources[0]
	}
	record, failures := j.reuseOrRender(ctx, run, item)
	if failures != nil && j.mountSubmodules() {
		if record, failures = j.reuseOrRender(ctx, run, item); failures != nil {
			failures = append(failures, j.submodules.failures...)
		}
	}
	if item.Children != nil && failures == nil {
		var err error
		if children, err = item.Children(ctx, item.Objects); err != nil {
			failures = []finding.Finding{finding.From(err, ruleFailed)}
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil
	case failures != nil:
		// No waiver can stand in for objects that were never rendered.
		item.Held = r.report(run, *item, finding.Finalize(failures))
		return nil
	case !isReused(*item):
		item.Reason = j.why(last, record)
	}
	findings := record.Findings
	if r.workspace.Checking {
		findings = slices.Concat(findings, record.Secrets)
	}
	// The record has a digest of each object, and those of a held Secret must not reach the branch.
	if item.Held = r.report(run, *item, findings); !item.Held && !isReused(*item) && record.Digest != "" {
		r.workspace.Memory.Remember(item.App.ID(), record)
	}
	return children
}

// reuseOrRender fills in item, and returns the record of that, or else why it failed.
func (j *job) reuseOrRender(ctx context.Context, run task.Run, item *task.Item) (record *reuse.Render, failures []finding.Finding) {
	var id *identity
	err := j.plan(ctx)
	if err == nil {
		id, err = j.identify(ctx)
	}
	if item.Pins = slices.Concat(j.item.Pins, j.pins); err != nil {
		return nil, []finding.Finding{finding.From(err, ruleFailed)}
	}
	if id != nil {
		if record = j.reuse(run, item, id); record != nil {
			return record, nil
		}
	}
	return j.renderInto(ctx, item)
}

func (j *job) renderInto(ctx context.Context, item *task.Item) (record *reuse.Render, failures []finding.Finding) {
	var result helm.Result
	result, j.rendered = j.renderAll(ctx)
	if item.Pins = slices.Concat(j.item.Pins, j.pins); j.rendered == nil {
		return nil, result.Findings
	}
	return j.accept(item, j.rendered, result), nil
}

// accept puts a result through the guards, and into item.
func (r *render) accept(item *task.Item, id *identity, result helm.Result) *reuse.Render {
	item.Objects = result.Objects
	record := &reuse.Render{Digest: id.digest, Inputs: id.lines(), Secrets: postrender.Secrets(item, r.workspace.Waivers)}
	exposed := postrender.Variables(item.Objects, r.workspace.Sensitive)
	record.Secrets = append(record.Secrets, exposed...)
	for i, f := range record.Secrets {
		if at := slices.IndexFunc(result.Objects, func(o manifest.Object) bool { return o.Label() == f.Object && o.File == f.File }); at >= 0 {
			record.Secrets[i], _ = overlay.Blame(f, item.App.Overlays, result.Objects[at], "")
		}
	}
	record.Findings = slices.Concat(result.Findings, postrender.Objects(result.Objects, r.workspace.Checking), guardDeterminism(item, result.Unstable))
	record.Objects = reuse.Index(item.Objects)
	record.Parent = slices.ContainsFunc(item.Objects, argoapp.Gives)
	for _, secret := range item.Omitted {
		record.Omitted = append(record.Omitted, secret.Label())
	}
	if result.LookedUp || len(exposed) > 0 {
		// Without a digest no task keeps or reuses anything of it.
		record.Digest, record.Secrets = "", append(record.Secrets, result.Leaks...)
	}
	record.Varies, item.InputDigest = result.Varies, record.InputDigest()
	if !result.Varies && record.Digest != "" {
		r.workspace.Memory.Keep(record, item.Objects)
	}
	return record
}

func (r *render) report(run task.Run, item task.Item, findings []finding.Finding) (held bool) {
	findings = slices.Clone(findings)
	for i := range findings {
		// Applications share records, so none has the name of the Application's own file.
		if findings[i].File == "" && !findings[i].Outside {
			findings[i].File = item.App.File
		}
		if findings[i].File == item.App.File && item.App.Line > 0 {
			// A block is read at the run's own revision.
			findings[i].Line = cmp.Or(findings[i].Line, item.App.Line)
		} else if findings[i].File != "" && findings[i].Revision == "" {
			findings[i].Revision = item.Tree.Pin
		}
	}
	return run.Report(item.App.ID(), findings...)
}
