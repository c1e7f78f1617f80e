package render

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// finish reports a draft. It returns the Application's Result, which is held if it failed, and its children.
func (d *draft) finish(ctx context.Context, run task.Run) (result task.Result, children []task.Request) {
	if d.request.Held {
		result = d.request.Result()
		result.FailedInputs = d.failedInputs()
		return result, nil
	}
	if !d.isRendered {
		d.render(ctx, run, false)
	}
	request, result, record, failures := d.request, d.result, d.record, d.failures
	if request.Expander != nil && failures == nil {
		var err error
		if children, err = request.Expander.Children(ctx, result.App, result.Objects); err != nil {
			failures = []finding.Finding{finding.From(err, ruleFailed)}
		}
	}
	switch {
	case ctx.Err() != nil:
		return result, nil
	case failures != nil:
		// A waiver can't replace objects that were never rendered. There are only warnings if placeholders may be the cause.
		report(run, request, finding.Finalize(d.withoutPluginSecrets(failures)))
		result.Held, result.FailedInputs = true, d.failedInputs()
		return result, nil
	case !result.IsReused():
		result.Reason = d.renderReason(d.last, record)
	}
	result.APIs = application.APIUse{Shown: d.answers.served, Asked: d.Asked}
	result.Children = renderedChildren(request, result.Objects)
	subject := postrender.Subject{App: request.App, Tree: request.Tree, Children: result.Children}
	// The record has a digest of each object, and the digest of a held Secret must not reach the branch.
	if result.Held = report(run, request, d.deps.PostRender.Findings(record, subject)); !result.Held && !result.IsReused() && record.Digest != "" {
		d.deps.Cache.PutRender(reuse.RenderKey{App: request.App.ID()}, record)
	}
	return result, children
}

// renderedChildren returns a Result's Children. A child that a transformer adds later is not among them, since nothing renders it.
func renderedChildren(request task.Request, objects []manifest.Object) map[string]bool {
	children := map[string]bool{}
	for _, object := range objects {
		if request.RendersChild != nil && argoapp.IsApplicationOrSet(object) && request.RendersChild(object.Name) {
			children[object.Label()] = true
		}
	}
	return children
}

// emptyResult has no objects, but has the revisions that the job has read so far.
func (j *job) emptyResult() task.Result {
	result := j.request.Result()
	result.Pins = slices.Concat(result.Pins, j.pins)
	return result
}

// cachedResult returns a nil record on a miss.
func (j *job) cachedResult(run task.Run, inputs *inputSet) (task.Result, *reuse.Render) {
	result := j.emptyResult()
	hit, isHit := j.deps.PostRender.Cached(j.deps.Cache, reuse.RenderKey{App: j.request.App.ID()}, inputs.digest)
	if !isHit {
		return result, nil
	}
	if result.ValuesDigest = hit.ValuesDigest; hit.Decrypted {
		result.Decryption = &task.Decryption{}
	}
	if hit.IsParent && (j.request.Expander != nil || j.request.Preview != nil) {
		// Its children are among its objects, so those are needed now.
		objects, err := hit.Load()
		if err != nil || !hit.IsComplete() {
			return result, nil
		}
		result.Objects, result.InputDigest, result.Reused = objects, hit.InputDigest(), true
		return result, hit.Render
	}
	return result.FromCache(hit, func(ctx context.Context) task.Result {
		result, _, failures := j.newResult(ctx)
		if failures != nil {
			report(run, j.request, finding.Finalize(failures))
			result.InputDigest, result.Held = hit.InputDigest(), true
		} else if len(j.encrypted.unread) > 0 {
			report(run, j.request, j.encrypted.unread)
		}
		return result
	}), hit.Render
}

// newResult renders the Application, and passes its objects through the post-render stage.
func (j *job) newResult(ctx context.Context) (task.Result, *reuse.Render, []finding.Finding) {
	var rendered helm.Result
	j.encrypted = encryptedFiles{}
	rendered, j.renderedInputs = j.renderAll(ctx)
	result := j.emptyResult()
	if j.askedAPIs = rendered.APIs.Asked; j.renderedInputs == nil {
		return result, nil, slices.Concat(j.explainFailure(ctx, rendered), j.apiFindings(rendered.APIs.Findings...))
	}
	decryption, traced, failures := j.traceDecrypted(ctx, rendered)
	if result.Decryption = decryption; failures != nil {
		return result, nil, failures
	}
	if len(j.encrypted.files) > 0 && !j.deps.PostRender.Checking {
		// They were needed only for the trace.
		rendered.Unstable = nil
	}
	out := j.deps.PostRender.Apply(postrender.Input{App: result.App, Objects: rendered.Objects, Digest: j.renderedInputs.digest, Decrypted: decryption != nil})
	result.Objects, result.Omitted = out.Objects, out.Omitted

	record := out.Record
	for i, f := range record.SensitiveFindings {
		if index := slices.IndexFunc(rendered.Objects, func(o manifest.Object) bool { return o.Label() == f.Object && o.File == f.File }); index >= 0 {
			record.SensitiveFindings[i], _ = overlay.LocateFinding(f, result.App.Overlays, rendered.Objects[index], "")
		}
	}
	if out.Sealing != nil {
		result.Sealing = &seal.Request{Target: out.Sealing}
	}
	record.Findings = slices.Concat(traced, rendered.Findings, j.apiFindings(rendered.APIs.Findings...), decryption.Excuse(record.Findings), findRandomFields(&result, rendered.Unstable))
	record.Inputs, record.HasRandomFields, record.IsParent = j.renderedInputs.encode(), rendered.Varies, slices.ContainsFunc(result.Objects, argoapp.IsApplicationOrSet)
	record.APIs = reuse.APIs{Asked: j.askedAPIs, Installs: j.definedKinds(result.Objects)}
	if rendered.LookedUp {
		// A lookup may return something else next time. Without a digest, no task caches anything that was made from this.
		record.Digest, record.SensitiveFindings = "", append(record.SensitiveFindings, rendered.Leaks...)
	}
	if j.renderedInputs.coversObjects && (record.Private || len(record.Omitted) > 0) {
		// It would let anyone test a guess of a Secret.
		record.Digest = ""
	}
	if result.Sealing != nil && record.Digest != "" {
		result.Sealing.Inputs = j.renderedInputs.sourcesDigest
	}
	record.SensitiveFindings = decryption.Excuse(record.SensitiveFindings)
	if record.Decrypted = decryption != nil; !decryption.MayBeCached() {
		record.Digest = ""
	}
	record.ValuesDigest = j.renderedInputs.valuesDigest
	result.InputDigest, result.ValuesDigest = record.InputDigest(), record.ValuesDigest
	j.deps.Cache.PutObjects(record, result.Objects)
	return result, record, nil
}

// report adds the Application's file and revision to the findings that lack them, and reports them.
func report(run task.Run, request task.Request, findings []finding.Finding) (held bool) {
	findings, app := slices.Clone(findings), request.App
	for i := range findings {
		f := &findings[i]
		// Applications with the same inputs share a cache record, so no record names an Application's own file.
		if f.File == "" && !f.RuntimeFailure {
			f.File = app.File
		}
		if f.File == app.File && app.Line > 0 {
			// An application block is read at the run's own revision.
			f.Line = cmp.Or(f.Line, app.Line)
		} else if f.File != "" && f.Revision == "" {
			f.Revision = request.Tree.Pin
		}
	}
	return run.Report(app.ID(), findings...)
}

// combine finishes the parts of a task.Combination and joins them.
// A part's findings are reported under its own name, so that its waivers apply.
func (r *renderTask) combine(ctx context.Context, run task.Run, p *pending) task.Result {
	request := p.request
	var parts []task.Result
	var values []string
	var decryption *task.Decryption
	var failures []finding.Finding
	for _, each := range p.parts {
		part, _ := each.finish(ctx, run)
		if part = part.Loaded(ctx); part.Held {
			failures = append(failures, finding.Errorf(ruleFailed, "the Application includes the objects of %s, which failed", part.App.Name).Fix("Fix that Application first."))
		}
		if part.Decryption != nil && !part.Decryption.IsUntraced && r.deps.SOPS.IsRequired {
			failures = append(failures, finding.Errorf(sops.RuleExposed, "the Application includes the objects of %s, which has decrypted values, and is never sealed", part.App.Name).
				Fix("Print it with --show-secrets, and pipe it to kubectl."))
		}
		parts, values, decryption = append(parts, part), append(values, part.ValuesDigest), decryption.Join(part.Decryption)
	}
	result := request.Result()
	result.Decryption = decryption
	if failures == nil {
		var err error
		if result.Objects, err = request.Combine.Join(parts); err != nil {
			failures = []finding.Finding{finding.From(err, ruleFailed)}
		}
	}
	if failures != nil {
		result.Held = ctx.Err() != nil || report(run, request, finding.Finalize(failures))
		return result
	}
	var contents []string
	for _, object := range result.Objects {
		contents = append(contents, object.File, object.Digest)
	}
	// A part without a digest used a Helm lookup or holds a sensitive variable, so the whole must not be cached either.
	// Nor may a digest cover decrypted text.
	if !slices.ContainsFunc(parts, func(part task.Result) bool { return part.InputDigest == "" }) && decryption == nil {
		result.InputDigest = reuse.Digest(contents)
	}
	result.ValuesDigest, result.Reason = joinValuesDigests(values), "it combines the objects of other Applications"
	return result
}
