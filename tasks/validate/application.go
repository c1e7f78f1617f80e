package validate

import (
	"context"

	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	ruleMissing = "schema-missing"
	ruleVersion = "schema-version"
	ruleFailed  = "schema-check-failed"
)

// check validates an Application, and holds it if there is an error that no waiver covers. If two CRDs define a kind, the first wins.
// An Application that another check has held is still validated, so that one run shows every error.
func (c *checker) check(ctx context.Context, result *task.Result, crds []crd, incomplete bool) error {
	if len(result.Objects) == 0 {
		return nil
	}
	if c.settings.deps.OnMissing != nil {
		c.listMissing(ctx, *result, crds)
		return context.Cause(ctx)
	}
	findings, err := c.validateObjects(ctx, *result, crds, incomplete)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		// A check that could not run can't be waived.
		findings = finding.Finalize([]finding.Finding{finding.From(err, ruleFailed)})
	}
	if c.Report(result.App.ID(), result.Decryption.Excuse(findings)...) && !result.Held {
		result.Held = true
		c.held.Add(1)
	}
	return nil
}

func (c *checker) validateObjects(ctx context.Context, result task.Result, crds []crd, incomplete bool) ([]finding.Finding, error) {
	var request checkRequest
	var outcomes []kube.Result
	err := c.Do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) (err error) {
		files := worker.Files{}
		if request, err = c.schemas.newRequest(ctx, result, crds, files, attempt.Number); err != nil {
			return err
		}
		outcomes, err = c.settings.op.Call(ctx, attempt.Runtime, request, files)
		return err
	})
	if err != nil {
		return nil, err
	}

	findings, tracer := checkVersion(request), fieldTracer{result: result}
	keys, unchecked := make([]objectKey, len(result.Objects)), 0
	for i, object := range result.Objects {
		outcome := outcomes[i]
		if len(outcome.Findings) > 0 && c.schemas.isRefusedChild(result, object) {
			outcome.Findings = nil
		}
		findings = append(findings, tracer.trace(object, outcome)...)
		if outcome.Unchecked {
			unchecked++
			findings = append(findings, c.missingSchema(object, incomplete)...)
		}
		keys[i] = keyOf(object, outcome.ClusterScoped, result.App.Destination.Namespace)
	}
	note := encodeNote(result, keys, unchecked)
	c.Note(result.App.ID(), note)
	c.addToTotals(result, note)
	return append(append(findings, findDuplicates(result, keys)...), c.sizes.check(result)...), nil
}

// aboutObject points a finding at an object and its template. A finding about a schema file keeps that file.
func aboutObject(f finding.Finding, result task.Result, object manifest.Object) finding.Finding {
	if f.File == "" {
		f = object.Locate(f)
		f.Revision = result.Tree.Pin
	}
	return f.About(object.Label())
}

// missingSchema returns a finding without a template, so that the report lists each kind once for the whole fleet.
func (c *checker) missingSchema(object manifest.Object, incomplete bool) []finding.Finding {
	f := finding.Warningf(ruleMissing, "there is no schema for %s %s, so only its metadata was checked", object.APIVersion, object.Kind).
		About(object.Label()).Fix("Run `sluice schemas fetch` to get it from a catalog or a chart, put its CustomResourceDefinition in %s/, or run `sluice schemas pull`.", defaultCRDs)
	if !c.settings.crdsAreDefault {
		f = f.Fix("Run `sluice schemas fetch` to get it from a catalog or a chart, add its CustomResourceDefinition to the task's crds, or run `sluice schemas pull`.")
	}
	if incomplete {
		f.Remedy = "An Application that was held may render its CustomResourceDefinition: correct that first. " + f.Remedy
	}
	switch {
	case c.settings.missing == "ignore":
		return nil
	case c.schemas.partial:
		f.Remedy = "If another Application renders its CustomResourceDefinition, leave out --app. " + f.Remedy
	case c.settings.missing == "error":
		f.Severity = finding.Error
	}
	return []finding.Finding{f}
}

func checkVersion(request checkRequest) []finding.Finding {
	nearest := catalog.NearestMinor(request.Minor)
	if nearest == request.Minor || request.PulledMinor == request.Minor {
		return nil
	}
	return []finding.Finding{finding.Warningf(ruleVersion, "Kubernetes 1.%d has no built-in schemas, so those of 1.%d stand in", request.Minor, nearest).
		Fix("Run `sluice schemas pull` to check against the cluster's own schemas. Those of 1.%d to 1.%d are built in.", catalog.OldestMinor, catalog.NewestMinor)}
}
