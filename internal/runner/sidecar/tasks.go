package sidecar

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/check/kube/scopes"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// Swap returns the function for Graph.Swap that replaces each task that lists Applications. Call it in the tasks' order.
// If the inputs are files, the first task emits their content, and only declared tasks still list their own Applications.
// server comes from the configuration, and is used for what the caller doesn't set.
func (in *Inputs) Swap(server pulled.Declared) func(kind string, original task.Task) task.Task {
	isFirst := true
	return func(kind string, original task.Task) task.Task {
		f := &inputTask{Inputs: in, server: server}
		if in.request.Application != "" || kind == "declared" && len(in.hclFiles) > 0 {
			f.original, in.hasBlockReader = original, true
		}
		f.emitsFiles, isFirst = isFirst && in.request.Application == "", false
		return f
	}
}

// inputTask replaces one task that lists Applications.
type inputTask struct {
	*Inputs
	server     pulled.Declared
	emitsFiles bool
	// original is nil if the replaced task must not run.
	original task.Task
}

func (f *inputTask) Run(ctx context.Context, run task.Run) error {
	run = destinationRun{run, f.request}
	if run.Summarize("not needed for this request"); f.emitsFiles {
		if err := f.emitFiles(ctx, run); err != nil {
			return err
		}
	}
	if f.original == nil {
		return nil
	}
	return f.original.Run(ctx, run)
}

func (f *inputTask) emitFiles(ctx context.Context, run task.Run) (err error) {
	run.Report(application.ID{}, finding.Finalize(f.findings)...)
	run.Summarize("replaced by the inputs: %s", words.ShortList(f.request.Inputs, 3))
	tree := run.Sources()[0].Tree
	cluster := &application.Cluster{Name: cmp.Or(f.request.Cluster, inventory.LocalName), Revision: cmp.Or(f.request.revision, "HEAD"), Commit: tree.Commit}
	err = pulled.In(tree).Describe(cluster, f.server)
	for _, request := range f.requests {
		if request.App.Cluster, request.Tree = cluster, tree; err == nil {
			err = run.EmitRequest(ctx, request)
		}
	}
	return err
}

// destinationRun sets Argo CD's Kubernetes version, API versions and namespace on each Application that a task emits.
type destinationRun struct {
	task.Run
	request *Request
}

func (f destinationRun) EmitRequest(ctx context.Context, request task.Request) error {
	return f.Run.EmitRequest(ctx, f.apply(request))
}

// Report turns another cluster's errors into warnings. In a fleet, an Application's name ends with its cluster's name.
func (f destinationRun) Report(id application.ID, findings ...finding.Finding) bool {
	if name := f.request.Application; name != "" && id.Name == "" && !strings.HasSuffix(name, id.Cluster) {
		findings = slices.Clone(findings)
		for i := range findings {
			findings[i].Severity, findings[i].Final = finding.Warning, false
		}
	}
	return f.Run.Report(id, findings...)
}

func (f destinationRun) apply(request task.Request) task.Request {
	if request.Expander != nil {
		request.Expander = destinationExpander{f, request.Expander}
	}
	if request.Unselected {
		return request
	}
	r, app, cluster := f.request, *request.App, *request.App.Cluster
	if cluster.KubeVersion = cmp.Or(r.kubeVersion, cluster.KubeVersion); len(r.apiVersions) > 0 {
		cluster.APIVersions, cluster.APIsAreLive = r.apiVersions, true
	}
	if r.Application != "" {
		app.Destination.Namespace = cmp.Or(r.namespace, app.Destination.Namespace)
	}
	app.Cluster, request.App = &cluster, &app
	return request
}

// destinationExpander does the same for children.
type destinationExpander struct {
	destinationRun
	original task.Expander
}

func (f destinationExpander) Children(ctx context.Context, rendered *application.Application, objects []manifest.Object) ([]task.Request, error) {
	children, err := f.original.Children(ctx, rendered, objects)
	return f.applyToAll(children), err
}

func (f destinationExpander) Finish(unreported []finding.Finding) []task.Request {
	return f.applyToAll(f.original.Finish(unreported))
}

func (f destinationRun) applyToAll(requests []task.Request) (applied []task.Request) {
	for _, request := range requests {
		applied = append(applied, f.apply(request))
	}
	return applied
}

// noApplicationError returns the finding for a run that found no Application.
func (in *Inputs) noApplicationError() finding.Finding {
	r := in.request
	if r.Application == "" {
		return in.noInputsError(strings.Join(r.Inputs, ", "))
	}
	return finding.Errorf(ruleInput, "no Application named %s was found", strings.TrimSuffix(r.Application+" on "+r.Cluster, " on ")).
		Fix(`Correct the parameter. "sluice list" shows the names.`)
}

// Output is the task that takes the place of publish. It prints nothing itself, because a check may still fail.
type Output struct {
	inputs  *Inputs
	results map[application.ID]task.Result
}

// Output returns a new Output.
func (in *Inputs) Output() *Output { return &Output{in, map[application.ID]task.Result{}} }

// Run implements task.Task.
func (o *Output) Run(ctx context.Context, run task.Run) error {
	objects := 0
	err := run.Receive(ctx, func(event task.Event) error {
		if event.Result != nil {
			o.results[event.Result.App.ID()], objects = *event.Result, objects+len(event.Result.Objects)
		}
		return nil
	})
	run.Summarize("%s", words.Count(objects, "object"))
	switch name := o.inputs.request.Application; {
	case err != nil:
		return err
	case !o.inputs.hasBlockReader && slices.ContainsFunc(o.inputs.hclFiles, hasApplicationBlock):
		return finding.Errorf(ruleInput, "the inputs have application or module blocks, and the pipeline runs no declared task").Fix("Add a declared task to the pipeline, or turn it on.")
	case len(o.results) == 0 && !finding.HasError(o.inputs.findings):
		return o.inputs.noApplicationError()
	case len(o.results) > 1 && name != "":
		return finding.Errorf(ruleInput, "%d clusters have an Application named %s", len(o.results), name).Fix("Set the parameter \"cluster\" to one of them.")
	}
	return nil
}

// Manifests returns the YAML for Argo CD, after a run without errors. It fails unless the expected number of Applications reached Output.
func (o *Output) Manifests(expected int) ([]byte, error) {
	var all []manifest.Object
	for _, result := range o.results {
		if all = append(all, result.Objects...); !result.Held {
			expected--
		}
	}
	if expected != 0 {
		return nil, fmt.Errorf("%s did not reach the pipeline's first publish task, so the output would be incomplete", words.Count(expected, "Application"))
	}
	known := scopes.Of(all)
	// A named Application gets exactly the objects that the branch would have, if Argo CD has a destination namespace for them.
	keepsNamespaces := o.inputs.request.Application != "" && o.inputs.request.namespace != ""
	var text bytes.Buffer
	var err error
	for _, id := range slices.SortedFunc(maps.Keys(o.results), application.ID.Compare) {
		objects, namespace := slices.Clone(o.results[id].Objects), o.results[id].App.Destination.Namespace
		for i, object := range objects {
			if keepsNamespaces || namespace == "" || object.Namespace != "" || known.IsClusterScoped(object.Document) {
				continue
			}
			if objects[i].Document, err = inNamespace(object.Document, namespace); err != nil {
				return nil, err
			}
		}
		if err := manifest.Write(&text, objects); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

func inNamespace(d *manifest.Document, namespace string) (*manifest.Document, error) {
	fields, err := d.Fields()
	if err == nil {
		err = unstructured.SetNestedField(fields, namespace, "metadata", "namespace")
	}
	if err != nil {
		return nil, fmt.Errorf("%s can't have its namespace set: %w", d.Label(), err)
	}
	return manifest.New(fields)
}
