package sidecar

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/kube/scopes"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

// Output is the task that takes the place of publish. It prints nothing itself, since a check may yet fail.
type Output struct {
	inputs *Inputs
	items  map[application.ID]task.Result
}

// Output returns a new one.
func (in *Inputs) Output() *Output { return &Output{in, map[application.ID]task.Result{}} }

// Run implements task.Task.
func (o *Output) Run(ctx context.Context, run task.Run) error {
	objects := 0
	err := run.Receive(ctx, func(event task.Event) error {
		if event.Result != nil {
			o.items[event.Result.App.ID()], objects = *event.Result, objects+len(event.Result.Objects)
		}
		return nil
	})
	run.Summarize("%s", words.Count(objects, "object"))
	switch name := o.inputs.request.Application; {
	case err != nil:
		return err
	case !o.inputs.blocksAreRead && slices.ContainsFunc(o.inputs.Blocks, declares):
		return finding.Errorf(ruleInput, "the inputs have application or module blocks, and the pipeline runs no declared task").Fix("Add one, or turn it on.")
	case len(o.items) == 0 && !finding.HasError(o.inputs.findings):
		return o.inputs.nothing()
	case len(o.items) > 1 && name != "":
		return finding.Errorf(ruleInput, "%d clusters have an Application named %s", len(o.items), name).Fix("Name one in the parameter cluster.")
	}
	return nil
}

// Manifests returns the answer of a run that had no error, and that knew of so many Applications.
func (o *Output) Manifests(applications int) ([]byte, error) {
	var all []manifest.Object
	for _, item := range o.items {
		if all = append(all, item.Objects...); !item.Held {
			applications--
		}
	}
	if applications != 0 {
		return nil, fmt.Errorf("%s did not reach the pipeline's first publish task, so there is no whole answer", words.Count(applications, "Application"))
	}
	known, err := scopes.Of(all)
	if err != nil {
		return nil, err
	}
	// An Application that is named gives the very objects of the branch, if Argo CD will put them where they belong.
	isPlaced := o.inputs.request.Application != "" && o.inputs.request.namespace != ""
	var text bytes.Buffer
	for _, id := range slices.SortedFunc(maps.Keys(o.items), application.ID.Compare) {
		objects, namespace := slices.Clone(o.items[id].Objects), o.items[id].App.Destination.Namespace
		for i, object := range objects {
			if isPlaced || namespace == "" || object.Namespace != "" || known.IsClusterScoped(object.Document) {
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
		return nil, fmt.Errorf("%s can't be given a namespace: %w", d.Label(), err)
	}
	return manifest.New(fields)
}
