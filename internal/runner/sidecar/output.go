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

// Manifests returns the YAML for Argo CD, after a run without errors. It fails unless all of the run's applications reached Output.
func (o *Output) Manifests(applications int) ([]byte, error) {
	var all []manifest.Object
	for _, result := range o.results {
		if all = append(all, result.Objects...); !result.Held {
			applications--
		}
	}
	if applications != 0 {
		return nil, fmt.Errorf("%s did not reach the pipeline's first publish task, so the output would be incomplete", words.Count(applications, "Application"))
	}
	known, err := scopes.Of(all)
	if err != nil {
		return nil, err
	}
	// A named Application gets exactly the objects that the branch would have, if Argo CD has a destination namespace for them.
	keepsNamespaces := o.inputs.request.Application != "" && o.inputs.request.namespace != ""
	var text bytes.Buffer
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
