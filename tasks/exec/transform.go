package exec

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleRandom = "exec-random-field"

// transform returns an Application with the objects that the tool makes of its own, or else held.
func (j *job) transform(ctx context.Context, u unit, item task.Item) task.Item {
	key, id, kept := j.key(u), reuse.Stage(item.App.ID(), j.tool.Name), j.workspace.Memory
	if key != "" {
		if record, load := kept.Find(id, key); record != nil && slices.Equal(record.Omitted, postrender.Omitted(item, record.Secrets, j.workspace.Waivers)) {
			j.reused.Add(1)
			return j.conclude(j.stored(u, item, record, load), record)
		}
	}
	after, record := j.transformAnew(ctx, u, item)
	if after.Held {
		return after
	}
	// The record has a digest of each object, and those of a held Secret must not reach the branch.
	if after = j.conclude(after, record); !after.Held && key != "" {
		if kept.Remember(id, record); !record.Varies && len(j.leaks(after.Objects)) == 0 {
			kept.Keep(record, after.Objects)
		}
	}
	return after
}

func (j *job) transformAnew(ctx context.Context, u unit, item task.Item) (task.Item, *reuse.Render) {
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
		return task.Item{App: item.App, Tree: item.Tree, Held: true}, nil
	}
	if err != nil {
		return j.hold(item, err), nil
	}
	return j.accept(item, objects, j.key(u))
}

// stored returns item with an earlier result, whose objects are read, or made again, only if a task needs them.
func (j *job) stored(u unit, item task.Item, record *reuse.Render, load reuse.Loader) task.Item {
	afresh := task.Once(func(ctx context.Context) task.Item {
		after, _ := j.transformAnew(ctx, u, item)
		return after
	})
	after := item
	after.Objects, after.Stored, after.Afresh, after.InputDigest = nil, nil, nil, record.InputDigest()
	if record.Varies || len(record.Omitted) > 0 || len(item.Omitted) > 0 || item.Afresh != nil {
		after.Afresh = afresh
	}
	loaded := after
	after.Stored = &task.Stored{Count: record.Count(), Load: task.Once(func(ctx context.Context) task.Item {
		var err error
		if loaded.Objects, err = load(); err != nil {
			return afresh(ctx)
		}
		return loaded
	})}
	return after
}

// objects reads the tool's answer for item. An object that keeps its name keeps its template, for findings and waivers.
func (j *job) objects(item task.Item, answers ...[]byte) ([]manifest.Object, error) {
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

// accept puts objects through a render's guards, and into item. Without a key, their content stands for their inputs.
func (j *job) accept(item task.Item, objects []manifest.Object, key string) (task.Item, *reuse.Render) {
	w, omittedBefore := j.workspace, item.Omitted
	item.Objects, item.Omitted, item.Stored, item.Afresh = objects, nil, nil, nil
	record := &reuse.Render{Digest: key, Secrets: postrender.Secrets(&item, w.Waivers), Varies: len(item.Volatile) > 0}
	record.Objects, record.Findings = reuse.Index(item.Objects), postrender.Objects(objects, w.Checking)
	if w.Checking {
		record.Findings = slices.Concat(record.Findings, j.leaks(item.Objects), j.lostRandomFields(item))
	}
	for _, secret := range item.Omitted {
		record.Omitted = append(record.Omitted, secret.Label())
	}
	// What rests on a lookup has no digest, and gets none.
	if key == "" && item.InputDigest != "" {
		digests := []string{item.InputDigest}
		for _, object := range item.Objects {
			digests = append(digests, object.Digest)
		}
		record.Digest = reuse.Digest(digests)
	}
	item.Omitted, item.InputDigest = slices.Concat(omittedBefore, item.Omitted), record.InputDigest()
	if item.Reason == "" {
		item.Reason = j.tool.Name + " was run"
	}
	return item, record
}

// leaks finds the objects that hold one of the tool's secrets, or a sensitive variable.
func (j *job) leaks(objects []manifest.Object) []finding.Finding {
	return append(j.runner.Leaks(objects), postrender.Variables(objects, j.workspace.Sensitive)...)
}

// lostRandomFields finds the waived random fields whose published values can no longer be kept.
func (j *job) lostRandomFields(item task.Item) (findings []finding.Finding) {
	for _, field := range item.Volatile {
		if len(field.Path) > 0 && !slices.ContainsFunc(item.Objects, func(o manifest.Object) bool { return o.File == field.Template && field.In(o.Document) }) {
			findings = append(findings, j.tool.Problem(ruleRandom, "renamed or dropped an object that has a random field, so its published value can't be kept").
				About(field.Label()).Fix("Give the value in a layer, or add a waiver if the object is meant to go."))
		}
	}
	return findings
}

// conclude reports what the guards found.
func (j *job) conclude(item task.Item, record *reuse.Render) task.Item {
	findings := slices.Clone(record.Findings)
	if j.workspace.Checking {
		findings = append(findings, record.Secrets...)
	}
	for i, f := range findings {
		if f.File != j.tool.File {
			findings[i].Revision = item.Tree.Pin
		}
	}
	if j.run.Report(item.App.ID(), findings...) {
		item.Held, item.Objects, item.Stored = true, nil, nil
	}
	return item
}

func (j *job) hold(item task.Item, cause error) task.Item {
	j.run.Report(item.App.ID(), j.failure(cause))
	item.Held, item.Objects, item.Stored = true, nil, nil
	return item
}
