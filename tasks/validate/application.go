package validate

import (
	"context"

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

// check judges an Item, and holds it if an error stands. Of two definitions of one kind the earlier counts.
// One that only failed another check is still judged, so that one run shows every mistake.
func (c *checker) check(ctx context.Context, item *task.Result, definitions []definition, incomplete bool) error {
	if len(item.Objects) == 0 {
		return nil
	}
	findings, err := c.judge(ctx, *item, definitions, incomplete)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		// No waiver can stand in for a check that was not made.
		findings = finding.Finalize([]finding.Finding{finding.From(err, ruleFailed)})
	}
	if c.Report(item.App.ID(), findings...) && !item.Held {
		item.Held = true
		c.held.Add(1)
	}
	return nil
}

func (c *checker) judge(ctx context.Context, item task.Result, definitions []definition, incomplete bool) ([]finding.Finding, error) {
	var u unit
	var verdicts []verdict
	err := c.Do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) (err error) {
		files := worker.Files{}
		if u, err = c.library.gather(ctx, item, definitions, files, attempt.Number); err != nil {
			return err
		}
		verdicts, err = c.settings.op.Call(ctx, attempt.Runtime, u, files)
		return err
	})
	if err != nil {
		return nil, err
	}

	findings := versionGap(u)
	places, unchecked := make([]place, len(item.Objects)), 0
	for i, object := range item.Objects {
		v := verdicts[i]
		for _, f := range v.Findings {
			findings = append(findings, locate(at(f, item, object), v.Keys[f.Message], item, object))
		}
		if v.Unchecked {
			unchecked++
			findings = append(findings, c.missingSchema(object, incomplete)...)
		}
		places[i] = placeOf(object, v.ClusterScoped, item.App.Destination.Namespace)
	}
	note := encodeNote(item, places, unchecked)
	c.Note(item.App.ID(), note)
	c.replay(item, note)
	return append(append(findings, repeats(item, places)...), c.scales.oversize(item)...), nil
}

// at ties a finding to an object and its template, unless it is about a file of schemas.
func at(f finding.Finding, item task.Result, object manifest.Object) finding.Finding {
	if f.File == "" {
		f.File, f.Revision = object.File, item.Tree.Pin
	}
	return f.About(object.Label())
}

// missingSchema names no template, so that a kind is reported once for the whole fleet.
func (c *checker) missingSchema(object manifest.Object, incomplete bool) []finding.Finding {
	f := finding.Warningf(ruleMissing, "there is no schema for %s %s, so only its metadata was checked", object.APIVersion, object.Kind).
		About(object.Label()).Fix("Put its CustomResourceDefinition in %s/, or run `sluice schemas pull`.", defaultCRDs)
	if !c.settings.crdsAreDefault {
		f = f.Fix("Add its CustomResourceDefinition to the task's crds, or run `sluice schemas pull`.")
	}
	if incomplete {
		f.Remedy = "An Application that was held may render its CustomResourceDefinition: correct that first. " + f.Remedy
	}
	switch {
	case c.settings.missing == "ignore":
		return nil
	case c.library.partial:
		f.Remedy = "If another Application renders its CustomResourceDefinition, leave out --app. " + f.Remedy
	case c.settings.missing == "error":
		f.Severity = finding.Error
	}
	return []finding.Finding{f}
}

func versionGap(u unit) []finding.Finding {
	nearest := catalog.NearestMinor(u.Minor)
	if nearest == u.Minor || u.PulledMinor == u.Minor {
		return nil
	}
	return []finding.Finding{finding.Warningf(ruleVersion, "Kubernetes 1.%d has no built-in schemas, so those of 1.%d stand in", u.Minor, nearest).
		Fix("Run `sluice schemas pull` to check against the cluster's own. 1.%d to 1.%d are built in.", catalog.OldestMinor, catalog.NewestMinor)}
}
