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

// unrendered is whether an Item failed before it had objects. One that only
// failed another check is still judged, so that one run shows every mistake.
func unrendered(item task.Result) bool {
	return item.Held && len(item.Objects) == 0
}

func (c *checker) checkApplication(ctx context.Context, item *task.Result) error {
	if unrendered(*item) {
		return nil
	}
	files := maps.Clone(c.files)
	unit := applicationUnit{c.bundle, clusterOf(item.App.Cluster), memberOf(*item, files)}
	verdict, err := call(ctx, c.run, c.ops.checkApplication, unit, files)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		c.run.Report(item.App.ID(), finding.From(err, opa.RuleEvaluation))
		c.hold(item)
		return nil
	}
	c.objects.Add(int64(len(item.Objects)))
	if c.run.Report(item.App.ID(), verdict.findings(*item)...) {
		c.hold(item)
	}
	return nil
}

func (v applicationVerdict) findings(item task.Result) []finding.Finding {
	var findings []finding.Finding
	for i, results := range v.Objects {
		object := item.Objects[i]
		for _, result := range results {
			f := result.About(object.Label())
			// A pack's Rego is not the user's to open, but the template is.
			if strings.HasPrefix(f.File, packPrefix) {
				f = f.At(object.File, 0)
				f.Revision = item.Tree.Pin
				f, _ = overlay.Blame(f, item.App.Overlays, object, "")
			}
			findings = append(findings, f)
		}
	}
	for _, result := range v.Whole {
		findings = append(findings, result.Finding)
	}
	return findings
}

func clusterOf(cluster *application.Cluster) opa.Cluster {
	return opa.Cluster{Name: cluster.Name, KubeVersion: cluster.KubeVersion, Labels: cluster.Labels}
}

// memberOf describes an Item, and adds its objects to files.
func memberOf(item task.Result, files worker.Files) member {
	app := item.App
	m := member{Application: opa.Application{
		Name:      app.Name,
		Namespace: app.Destination.Namespace,
		Labels:    app.ArgoCD.Labels,
		File:      path.Join("clusters", app.Cluster.Name, app.Name, "manifest.yaml"),
	}}
	for _, object := range item.Objects {
		id := object.Digest + ".json"
		files[id] = object.JSON
		m.Objects = append(m.Objects, id)
	}
	return m
}
