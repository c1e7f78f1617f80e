package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleRandom = "exec-random-field"

// transform returns one Application with the objects that the tool outputs for it, or held if that fails.
func (j *job) transform(ctx context.Context, inv invocation, result task.Result) task.Result {
	digest, key := j.cacheKey(inv), reuse.RenderKey{App: result.App.ID(), Transformer: j.tool.Name}
	if digest != "" {
		if hit, isHit := j.deps.PostRender.Cached(j.deps.Cache, key, digest); isHit {
			j.reused.Add(1)
			return j.reportRecord(result.FromCache(hit, func(ctx context.Context) task.Result {
				after, _ := j.transformUncached(ctx, inv, result)
				return after
			}), hit.Render)
		}
	}
	after, record := j.transformUncached(ctx, inv, result)
	if after.Held {
		return after
	}
	// The record has a digest of each object, and the digest of a held Secret must not reach the branch.
	if after = j.reportRecord(after, record); !after.Held && digest != "" && record.Digest != "" {
		if j.deps.Cache.PutRender(key, record); len(j.runner.FindSecrets(after.Objects)) == 0 {
			j.deps.Cache.PutObjects(record, after.Objects)
		}
	}
	return after
}

func (j *job) transformUncached(ctx context.Context, inv invocation, result task.Result) (task.Result, *reuse.Render) {
	inv, err := j.load(ctx, inv)
	var name string
	for path, loaded := range inv.apps {
		name, result = path, loaded
	}
	call := func(inv invocation) (transformed, error) {
		objects := transformed{}
		return objects, j.call(ctx, inv, func(output tool.Result) error {
			outputs, err := j.runner.Outputs(output, j.outputs)
			if err == nil {
				objects[name], err = j.parseObjects(result, outputs...)
			}
			return err
		})
	}
	var objects transformed
	var flows map[string]sops.Flow
	if err == nil {
		objects, err = call(inv)
	}
	if err == nil {
		flows = j.traceDecrypted(inv, objects, call)
	}
	if ctx.Err() != nil {
		return task.Result{App: result.App, Tree: result.Tree, Held: true}, nil
	}
	if err != nil {
		return j.hold(result, err), nil
	}
	return j.postRender(result, objects[name], j.cacheKey(inv), flows[name])
}

// parseObjects parses the tool's output. An object whose name is unchanged keeps its template, for findings and waivers.
func (j *job) parseObjects(result task.Result, outputs ...[]byte) ([]manifest.Object, error) {
	objects, err := j.runner.ParseObjects(j.tool.File, outputs...)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 && len(result.Objects) > 0 && !j.allowEmpty {
		return nil, j.tool.NoObjectsError()
	}
	type name struct{ group, label, namespace string }
	before := map[name]manifest.Object{}
	for _, object := range result.Objects {
		before[name{object.Group(), object.Label(), object.Namespace}] = object
	}
	for i, object := range objects {
		if old, ok := before[name{object.Group(), object.Label(), object.Namespace}]; ok {
			objects[i].File, objects[i].ChangedBy = old.File, old.ChangedBy
		}
	}
	return objects, nil
}

// postRender passes the tool's objects through the post-render stage, and returns result with them.
// digest identifies the tool's inputs. If it is empty, a digest of the objects is used.
func (j *job) postRender(result task.Result, objects []manifest.Object, digest string, flow sops.Flow) (task.Result, *reuse.Render) {
	result = withFlow(result, flow)
	out := j.deps.PostRender.Apply(postrender.Input{App: result.App, Objects: objects, Digest: cmp.Or(digest, result.InputDigest), Decrypted: result.Decryption != nil})
	// The digest stays empty after a Helm lookup. It leaves out omitted Secrets, because it is pushed.
	if digest == "" && out.Record.Private {
		out.Record.Digest = ""
	} else if digest == "" && out.Record.Digest != "" {
		digests := []string{result.InputDigest}
		for _, object := range out.Objects {
			digests = append(digests, object.Digest)
		}
		out.Record.Digest = reuse.Digest(digests)
	}
	if out.Sealing != nil {
		result.RandomFields = seal.Follow(result.RandomFields, result.Objects, out.Objects)
	}
	result, record := result.WithObjects(out.Objects), out.Record
	record.Findings = slices.Concat(result.Decryption.Excuse(record.Findings), finding.Finalize(flow.Refused), flow.Waived)
	if record.HasRandomFields = len(result.RandomFields) > 0; j.deps.PostRender.Checking {
		record.Findings = slices.Concat(record.Findings, j.runner.FindSecrets(result.Objects), j.lostRandomFields(result))
	}
	result.Omitted, result.InputDigest = slices.Concat(result.Omitted, out.Omitted), record.InputDigest()
	if result.Sealing = nil; out.Sealing != nil {
		result.Sealing = &seal.Request{Target: out.Sealing, Inputs: record.Digest}
	}
	result.Reason = cmp.Or(result.Reason, j.tool.Name+" was run")
	return result, record
}

// lostRandomFields finds the waived random fields whose published values can no longer be kept.
func (j *job) lostRandomFields(result task.Result) (findings []finding.Finding) {
	for _, field := range result.RandomFields {
		if len(field.Path) > 0 && !slices.ContainsFunc(result.Objects, func(o manifest.Object) bool { return o.File == field.Template && field.In(o.Document) }) {
			findings = append(findings, j.tool.Errorf(ruleRandom, "renamed or dropped an object that has a random field, so its published value can't be kept").
				About(field.Label()).Fix("Set the field's value in a values file, or add a waiver if you meant to remove the object."))
		}
	}
	return findings
}

// reportRecord reports the findings of the post-render stage, and holds the Application if one is an error.
func (j *job) reportRecord(result task.Result, record *reuse.Render) task.Result {
	findings := j.deps.PostRender.Findings(record, postrender.Subject{App: result.App, Tree: result.Tree, Children: result.Children})
	for i, f := range findings {
		if f.File != j.tool.File {
			findings[i].Revision = result.Tree.Pin
		}
	}
	if j.run.Report(result.App.ID(), findings...) {
		return result.Failed()
	}
	return result
}

func (j *job) hold(result task.Result, cause error) task.Result {
	j.run.Report(result.App.ID(), j.finalFinding(cause))
	return result.Failed()
}
