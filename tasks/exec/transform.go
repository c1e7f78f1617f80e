package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleRandom = "exec-random-field"

// transform returns an Application with the objects that the tool makes of its own, or else held.
func (j *job) transform(ctx context.Context, u unit, item task.Result) task.Result {
	digest, key := j.key(u), reuse.RenderKey{App: item.App.ID(), Transformer: j.tool.Name}
	if digest != "" {
		if hit, isHit := j.deps.PostRender.Cached(j.deps.Cache, key, digest); isHit {
			j.reused.Add(1)
			return j.conclude(item.FromCache(hit, func(ctx context.Context) task.Result {
				after, _ := j.transformAnew(ctx, u, item)
				return after
			}), hit.Render)
		}
	}
	after, record := j.transformAnew(ctx, u, item)
	if after.Held {
		return after
	}
	// The record has a digest of each object, and the digest of a held Secret must not reach the branch.
	if after = j.conclude(after, record); !after.Held && digest != "" && record.Digest != "" {
		if j.deps.Cache.PutRender(key, record); len(j.runner.Leaks(after.Objects)) == 0 {
			j.deps.Cache.PutObjects(record, after.Objects)
		}
	}
	return after
}

func (j *job) transformAnew(ctx context.Context, u unit, item task.Result) (task.Result, *reuse.Render) {
	var objects []manifest.Object
	u, err := j.load(ctx, u)
	for _, only := range u.members {
		item = only
	}
	if err == nil {
		err = j.call(ctx, u, func(result tool.Result) error {
			answers, err := j.runner.Answers(result, j.outputs)
			if err == nil {
				objects, err = j.objects(item, answers...)
			}
			return err
		})
	}
	if ctx.Err() != nil {
		return task.Result{App: item.App, Tree: item.Tree, Held: true}, nil
	}
	if err != nil {
		return j.hold(item, err), nil
	}
	return j.accept(item, objects, j.key(u))
}

// objects reads the tool's answer for item. An object that keeps its name keeps its template, for findings and waivers.
func (j *job) objects(item task.Result, answers ...[]byte) ([]manifest.Object, error) {
	objects, err := j.runner.Objects(j.tool.File, answers...)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 && len(item.Objects) > 0 && !j.allowEmpty {
		return nil, j.tool.Empty()
	}
	type name struct{ group, label, namespace string }
	templates := map[name]string{}
	for _, object := range item.Objects {
		templates[name{object.Group(), object.Label(), object.Namespace}] = object.File
	}
	for i, object := range objects {
		if template, ok := templates[name{object.Group(), object.Label(), object.Namespace}]; ok {
			objects[i].File = template
		}
	}
	return objects, nil
}

// accept passes the tool's objects through the post-render stage, and returns item with them.
// digest identifies the tool's inputs. If it is empty, a digest of the objects is used.
func (j *job) accept(item task.Result, objects []manifest.Object, digest string) (task.Result, *reuse.Render) {
	out := j.deps.PostRender.Apply(item.App.ID(), objects, cmp.Or(digest, item.InputDigest))
	// The digest stays empty for what was made from a Helm lookup. Omitted Secrets are left out of it, since it is pushed.
	if digest == "" && out.Record.Digest != "" {
		digests := []string{item.InputDigest}
		for _, object := range out.Objects {
			digests = append(digests, object.Digest)
		}
		out.Record.Digest = reuse.Digest(digests)
	}
	item, record := item.WithObjects(out.Objects), out.Record
	if record.HasRandomFields = len(item.RandomFields) > 0; j.deps.PostRender.Checking {
		record.Findings = slices.Concat(record.Findings, j.runner.Leaks(item.Objects), j.lostRandomFields(item))
	}
	item.Omitted, item.InputDigest = slices.Concat(item.Omitted, out.Omitted), record.InputDigest()
	item.Reason = cmp.Or(item.Reason, j.tool.Name+" was run")
	return item, record
}

// lostRandomFields finds the waived random fields whose published values can no longer be kept.
func (j *job) lostRandomFields(item task.Result) (findings []finding.Finding) {
	for _, field := range item.RandomFields {
		if len(field.Path) > 0 && !slices.ContainsFunc(item.Objects, func(o manifest.Object) bool { return o.File == field.Template && field.In(o.Document) }) {
			findings = append(findings, j.tool.Problem(ruleRandom, "renamed or dropped an object that has a random field, so its published value can't be kept").
				About(field.Label()).Fix("Give the value in a layer, or add a waiver if the object is meant to go."))
		}
	}
	return findings
}

// conclude reports what the guards found.
func (j *job) conclude(item task.Result, record *reuse.Render) task.Result {
	findings := j.deps.PostRender.Findings(record)
	for i, f := range findings {
		if f.File != j.tool.File {
			findings[i].Revision = item.Tree.Pin
		}
	}
	if j.run.Report(item.App.ID(), findings...) {
		return item.Failed()
	}
	return item
}

func (j *job) hold(item task.Result, cause error) task.Result {
	j.run.Report(item.App.ID(), j.failure(cause))
	return item.Failed()
}
