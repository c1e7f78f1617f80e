package sidecar

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// Swap returns what stands for each of a pipeline's tasks that give Applications, to be called in their order.
// If files are the inputs, the first gives what those hold, and only a declared task gives its own too.
// kubeVersion is the configuration's, for a caller that names none.
func (in *Inputs) Swap(kubeVersion string) func(kind string, original task.Task) task.Task {
	isFirst := true
	return func(kind string, original task.Task) task.Task {
		f := &feeder{Inputs: in, kubeVersion: kubeVersion}
		if in.request.Application != "" || kind == "declared" && len(in.Blocks) > 0 {
			f.original, in.blocksAreRead = original, true
		}
		f.givesFiles, isFirst = isFirst && in.request.Application == "", false
		return f
	}
}

type feeder struct {
	*Inputs
	kubeVersion string
	givesFiles  bool
	// original may be nil.
	original task.Task
}

func (f *feeder) Run(ctx context.Context, run task.Run) error {
	run = fitting{run, f.request}
	if run.Summarize("not asked"); f.givesFiles {
		if err := f.giveFiles(ctx, run); err != nil {
			return err
		}
	}
	if f.original == nil {
		return nil
	}
	return f.original.Run(ctx, run)
}

func (f *feeder) giveFiles(ctx context.Context, run task.Run) (err error) {
	run.Report(application.ID{}, finding.Finalize(f.findings)...)
	run.Summarize("replaced by the inputs: %s", words.Some(f.request.Inputs, 3))
	tree := run.Sources()[0].Tree
	cluster := &application.Cluster{Name: cmp.Or(f.request.Cluster, inventory.LocalName), Revision: cmp.Or(f.request.revision, "HEAD"), Commit: tree.Commit}
	cluster.KubeVersion, cluster.APIVersions, err = pulled.In(tree).Capabilities(cluster.Name, pulled.Declared{DefaultKubeVersion: f.kubeVersion, Builtin: true})
	for _, item := range f.items {
		if item.App.Cluster, item.Tree = cluster, tree; err == nil {
			err = run.EmitRequest(ctx, item)
		}
	}
	return err
}

// fitting gives each Application what Argo CD knows of the destination.
type fitting struct {
	task.Run
	request *Request
}

func (f fitting) EmitRequest(ctx context.Context, item task.Request) error {
	return f.Run.EmitRequest(ctx, f.fit(item))
}

// Report doesn't let a cluster that can't be read fail the Applications of others. A fleet's are named after their cluster.
func (f fitting) Report(id application.ID, findings ...finding.Finding) bool {
	if name := f.request.Application; name != "" && id.Name == "" && !strings.HasSuffix(name, id.Cluster) {
		findings = slices.Clone(findings)
		for i := range findings {
			findings[i].Severity, findings[i].Final = finding.Warning, false
		}
	}
	return f.Run.Report(id, findings...)
}

func (f fitting) fit(item task.Request) task.Request {
	if item.Expander != nil {
		item.Expander = fittingExpander{f, item.Expander}
	}
	if item.Unselected {
		return item
	}
	r, app, cluster := f.request, *item.App, *item.App.Cluster
	if cluster.KubeVersion = cmp.Or(r.KubeVersion, cluster.KubeVersion); len(r.apiVersions) > 0 {
		cluster.APIVersions = r.apiVersions
	}
	if r.Application != "" {
		app.Destination.Namespace = cmp.Or(r.namespace, app.Destination.Namespace)
	}
	app.Cluster, item.App = &cluster, &app
	return item
}

// fittingExpander does the same for children.
type fittingExpander struct {
	fitting
	original task.Expander
}

func (f fittingExpander) Children(ctx context.Context, objects []manifest.Object) ([]task.Request, error) {
	children, err := f.original.Children(ctx, objects)
	return f.fitAll(children), err
}

func (f fittingExpander) Finish(unreported []finding.Finding) []task.Request {
	return f.fitAll(f.original.Finish(unreported))
}

func (f fitting) fitAll(requests []task.Request) (fitted []task.Request) {
	for _, request := range requests {
		fitted = append(fitted, f.fit(request))
	}
	return fitted
}

// nothing is the finding for a run that came to no Application.
func (in *Inputs) nothing() finding.Finding {
	r := in.request
	if r.Application == "" {
		return in.nothingIn(strings.Join(r.Inputs, ", "))
	}
	return finding.Errorf(ruleInput, "no Application named %s was found", strings.TrimSuffix(r.Application+" on "+r.Cluster, " on ")).
		Fix(`Correct the parameter. "sluice list" shows the names.`)
}
