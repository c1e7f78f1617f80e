package exec

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/task"
)

// folder is where a tool finds the manifests.
const folder = "rendered"

// onManifests runs a tool on what was rendered.
type onManifests struct{ *settings }

func (t onManifests) Run(ctx context.Context, run task.Run) error {
	sources := run.Sources()
	if len(sources) == 0 {
		return errors.New("there is no fetch task above this one to read inputs from")
	}
	if t.gate != nil && !t.deps.PostRender.Checking {
		run.Summarize("not run, as nothing is checked")
		return task.Each(ctx, run, task.Handlers{Unloaded: true, Result: run.Emit})
	}
	j, err := t.open(ctx, run)
	if err != nil {
		return err
	}
	defer j.summarize()
	inputs, err := j.choose(sources[0].Tree)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(inputs.Files, func(f tool.File) bool { return strings.HasPrefix(f.Path+"/", folder+"/") }) {
		return t.tool.Problem(tool.RuleFailed, "has an input in %s/, where the manifests go", folder).Fix(`Add "!%s" to inputs.`, folder)
	}
	if t.per != perApplication {
		return j.inGroups(ctx, inputs)
	}
	return task.Each(ctx, run, task.Handlers{Unloaded: true, Result: func(ctx context.Context, item task.Result) error {
		if !isRendered(item) {
			return run.Emit(ctx, item)
		}
		u := unit{item.App.Name, inputs, tool.Variables(item.App), map[string]task.Result{folder + "/manifest.yaml": item}}
		if t.gate != nil {
			item.Held = j.check(ctx, u)[item.App.ID()] || item.Held
		} else if !item.Held {
			item = j.transform(ctx, u, item)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return run.Emit(ctx, item)
	}})
}

// isRendered is true too of an Item that a check has held, which other checks may have more to say of.
func isRendered(item task.Result) bool { return !item.Held || item.Count() > 0 }

func pathOf(item task.Result) string {
	return strings.Join([]string{folder, url.PathEscape(item.App.Cluster.Name), url.PathEscape(item.App.Name), "manifest.yaml"}, "/")
}

// load reads the objects of a unit's members. A transformer needs what was omitted and what is random too, which aren't stored.
func (j *job) load(ctx context.Context, u unit) (unit, error) {
	u.members = maps.Clone(u.members)
	for name, item := range u.members {
		if j.gate == nil {
			item = item.Complete(ctx)
		}
		if u.members[name] = item.Loaded(ctx); !isRendered(u.members[name]) {
			return u, j.tool.Problem(tool.RuleFailed, "was not run, because manifests that had been rendered before could not be again")
		}
	}
	return u, nil
}

func (j *job) addManifests(request *tool.Request, members map[string]task.Result) error {
	request.Texts = map[string][]byte{}
	for name, item := range members {
		text := bytes.NewBuffer(make([]byte, 0, manifest.Size(item.Objects)))
		if err := manifest.Write(text, item.Objects); err != nil {
			return err
		}
		if request.Texts[name] = text.Bytes(); j.per == perApplication {
			request.Stdin = text.Bytes()
		} else if j.gate == nil {
			request.Outputs = []string{folder}
		}
	}
	return nil
}

// failure is the finding for an error that leaves nothing to go on with.
func (j *job) failure(err error) finding.Finding {
	f := finding.From(j.tool.Locate(finding.From(err, tool.RuleFailed)), tool.RuleFailed)
	f.Final = true
	return f
}
