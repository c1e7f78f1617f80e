package policy

import (
	"context"
	"maps"
	"path"
	"strings"

	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// failedToRender is true if an Application was held before it had objects. One that only
// failed another check is still checked, so that one run shows every error.
func failedToRender(result task.Result) bool {
	return result.Held && len(result.Objects) == 0
}

func (c *checker) checkApplication(ctx context.Context, result *task.Result) error {
	if failedToRender(*result) {
		return nil
	}
	files := maps.Clone(c.files)
	request := applicationRequest{c.bundle, clusterOf(result.App.Cluster), newAppInput(*result, files)}
	response, err := call(ctx, c.run, c.ops.checkApplication, request, files)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		c.run.Report(result.App.ID(), finding.From(err, opa.RuleEvaluation))
		c.hold(result)
		return nil
	}
	c.objects.Add(int64(len(result.Objects)))
	if c.run.Report(result.App.ID(), result.Decryption.Excuse(response.findings(*result))...) {
		c.hold(result)
	}
	return nil
}

func (response applicationResponse) findings(result task.Result) []finding.Finding {
	var findings []finding.Finding
	for i, found := range response.Objects {
		object := result.Objects[i]
		for _, r := range found {
			f := r.About(object.Label())
			// Users can't open a built-in pack's Rego, so point at the template instead.
			if strings.HasPrefix(f.File, packPrefix) {
				f = object.Locate(f)
				f.Revision = result.Tree.Pin
				f, _ = overlay.LocateFinding(f, result.App.Overlays, object, "")
			}
			findings = append(findings, f)
		}
	}
	for _, r := range response.Whole {
		findings = append(findings, r.Finding)
	}
	return findings
}

func clusterOf(cluster *application.Cluster) opa.Cluster {
	return opa.Cluster{Name: cluster.Name, KubeVersion: cluster.KubeVersion, Labels: cluster.Labels}
}

// newAppInput describes an Application to a worker, and adds its objects to files.
func newAppInput(result task.Result, files worker.Files) appInput {
	app := result.App
	input := appInput{Application: opa.Application{
		Name:      app.Name,
		Namespace: app.Destination.Namespace,
		Labels:    app.ArgoCD.Labels,
		File:      path.Join("clusters", app.Cluster.Name, app.Name, "manifest.yaml"),
	}}
	for _, object := range result.Objects {
		id := object.Digest + ".json"
		files[id] = object.JSON
		input.Objects = append(input.Objects, id)
	}
	return input
}
