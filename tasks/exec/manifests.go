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

// manifestsDir is the folder in which a tool finds the manifests.
const manifestsDir = "rendered"

// manifestsTask runs a tool on rendered manifests.
type manifestsTask struct{ *settings }

func (t manifestsTask) Run(ctx context.Context, run task.Run) error {
	sources := run.Sources()
	if len(sources) == 0 {
		return errors.New("this task has no upstream fetch task to read inputs from")
	}
	if t.gate != nil && !t.deps.PostRender.Checking {
		run.Summarize("not run, because this command runs no checks")
		return task.Each(ctx, run, task.Handlers{Unloaded: true, Result: run.Emit})
	}
	inputs, err := t.selectInputs(run, sources[0].Tree)
	if refusal, isRefused := tool.NotPermitted(err); isRefused {
		return t.skip(ctx, run, refusal)
	}
	if err != nil {
		return err
	}
	j, err := t.open(ctx, run)
	if err != nil {
		return err
	}
	defer j.summarize()
	if slices.ContainsFunc(inputs.Files, func(f tool.File) bool { return strings.HasPrefix(f.Path+"/", manifestsDir+"/") }) {
		return t.tool.Errorf(tool.RuleFailed, "has an input in %s/, where the manifests go", manifestsDir).Fix(`Add "!%s" to inputs.`, manifestsDir)
	}
	if t.per != perApplication {
		return j.runPerGroup(ctx, inputs)
	}
	return task.Each(ctx, run, task.Handlers{Unloaded: true, Result: func(ctx context.Context, result task.Result) error {
		if !isRendered(result) {
			return run.Emit(ctx, result)
		}
		inv := invocation{result.App.Name, inputs, tool.Variables(result.App), map[string]task.Result{manifestsDir + "/manifest.yaml": result}}
		if t.gate != nil {
			result.Held = j.check(ctx, inv)[result.App.ID()] || result.Held
		} else if !result.Held {
			result = j.transform(ctx, inv, result)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return run.Emit(ctx, result)
	}})
}

// skip passes the Applications on without a tool that may not run. Without a transformer their manifests are unknown, so it holds them.
func (t manifestsTask) skip(ctx context.Context, run task.Run, refusal finding.Finding) error {
	if t.gate != nil {
		skipGate(run, refusal)
		return task.Each(ctx, run, task.Handlers{Unloaded: true, Result: run.Emit})
	}
	run.Summarize(notTrusted)
	return task.Each(ctx, run, task.Handlers{Unloaded: true, Result: func(ctx context.Context, result task.Result) error {
		run.Report(result.App.ID(), refusal)
		return run.Emit(ctx, result.Failed())
	}})
}

// isRendered is also true if a check has held the Application, so that other checks can still report on its objects.
func isRendered(result task.Result) bool { return !result.Held || result.Count() > 0 }

func manifestPath(result task.Result) string {
	return strings.Join([]string{manifestsDir, url.PathEscape(result.App.Cluster.Name), url.PathEscape(result.App.Name), "manifest.yaml"}, "/")
}

// load loads the objects of inv.apps. A transformer also needs omitted Secrets and random fields, which are not cached.
func (j *job) load(ctx context.Context, inv invocation) (invocation, error) {
	inv.apps = maps.Clone(inv.apps)
	for name, result := range inv.apps {
		if j.gate == nil {
			result = result.Complete(ctx)
		}
		if inv.apps[name] = result.Loaded(ctx); !isRendered(inv.apps[name]) {
			return inv, j.tool.Errorf(tool.RuleFailed, "was not run, because cached manifests could not be read, and rendering them again failed")
		}
	}
	return inv, nil
}

func (j *job) addManifests(request *tool.Request, apps map[string]task.Result) error {
	request.InlineFiles = map[string][]byte{}
	for name, result := range apps {
		text := bytes.NewBuffer(make([]byte, 0, manifest.Size(result.Objects)))
		if err := manifest.Write(text, result.Objects); err != nil {
			return err
		}
		if request.InlineFiles[name] = text.Bytes(); j.per == perApplication {
			request.Stdin = text.Bytes()
		} else if j.gate == nil {
			request.Outputs = []string{manifestsDir}
		}
	}
	return nil
}

// finalFinding turns an error into a finding that can't be waived.
func (j *job) finalFinding(err error) finding.Finding {
	f := finding.From(j.tool.AddPosition(finding.From(err, tool.RuleFailed)), tool.RuleFailed)
	f.Final = true
	return f
}
