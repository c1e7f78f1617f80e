package exec

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// job is one run of an exec task. It may invoke the tool many times.
type job struct {
	*settings
	run    task.Run
	runner *tool.Runner

	ran, reused atomic.Int64
}

func (s *settings) open(ctx context.Context, run task.Run) (*job, error) {
	runner, err := s.tool.Open(ctx, run, s.deps.Tools)
	return &job{settings: s, run: run, runner: runner}, err
}

// selectInputs returns the files that the tool receives, or an error if it may not run with them.
func (s *settings) selectInputs(run task.Run, tree *source.Tree, defaults ...string) (tool.Inputs, error) {
	inputs, err := tool.Select(tree, s.tool.InputsOr(defaults...), tool.Scripts(".", s.tool.Command)...)
	if err != nil {
		return inputs, s.tool.AddPosition(err)
	}
	return inputs, s.tool.Permit(s.deps.Tools, run.Container(), inputs, ".")
}

// skipGate reports a gate that may not run. That is only a warning, because a gate doesn't change what is listed or compared.
func skipGate(run task.Run, refusal finding.Finding) {
	refusal.Severity = finding.Warning
	run.Report(application.ID{}, refusal)
	run.Summarize(notTrusted)
}

const notTrusted = "not run, because it is not trusted"

// invocation is one run of the tool.
type invocation struct {
	logLabel string
	inputs   tool.Inputs
	env      map[string]string
	// apps are the Applications whose manifests the tool receives, by the path of their manifest file.
	apps map[string]task.Result
}

// cacheKey identifies all of an invocation's inputs, without loading objects. It is empty if the output must not be cached.
func (j *job) cacheKey(inv invocation) string {
	// Random fields are detected only by a run that checks, so other runs can't tell if the manifests are repeatable.
	if j.runner.Fingerprint == "" || len(inv.apps) > 0 && !j.deps.PostRender.Checking {
		return ""
	}
	parts := []any{j.deps.Cache.Build, j.runner.Fingerprint, j.outputs, j.per, fmt.Sprint(j.gate, j.allowEmpty, j.deps.PostRender.Checking), inv.inputs.Digest(), inv.env}
	for _, name := range slices.Sorted(maps.Keys(inv.apps)) {
		if inv.apps[name].InputDigest == "" {
			return ""
		}
		parts = append(parts, name, inv.apps[name].InputDigest)
	}
	return reuse.Digest(parts...)
}

// call runs the tool. The objects of inv.apps must be loaded. An error from read counts as the tool's failure, so it is retried.
func (j *job) call(ctx context.Context, inv invocation, read func(tool.Result) error) error {
	j.ran.Add(1)
	return j.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) error {
		files, err := worker.RunCancelable(ctx, inv.inputs.Read)
		if err != nil {
			return j.tool.AddPosition(err)
		}
		request := tool.Request{Command: j.tool.Command, Files: slices.Clone(inv.inputs.Files), Env: inv.env, Outputs: j.outputs}
		if err := j.addManifests(&request, inv.apps); err != nil {
			return err
		}
		var allowedStatuses []int
		if request.Stdout = len(request.Outputs) == 0; j.gate != nil {
			allowedStatuses, request.Stdout = j.gate.Statuses, request.Stdout && j.gate.Format != formatStatus
		}
		output, err := j.runner.Call(ctx, attempt, inv.logLabel, request, files, allowedStatuses...)
		if err != nil {
			return err
		}
		return read(output)
	})
}

// callForFiles is like call, for a tool that outputs files. If read accepts them, they are cached on this machine under key.
func (j *job) callForFiles(ctx context.Context, key string, inv invocation, read func(tool.Result) error) error {
	if files, isHit := reuse.Get[map[string][]byte](j.deps.Cache, reuse.Local("exec", key)); isHit && read(tool.Result{Files: files}) == nil {
		j.reused.Add(1)
		return nil
	}
	return j.call(ctx, inv, func(output tool.Result) error {
		if err := read(output); err != nil || key == "" {
			return err
		}
		for name, content := range output.Files {
			if j.runner.Secrets.In([]byte(name)) || j.runner.Secrets.In(content) {
				return nil
			}
		}
		// The files may contain Secrets, so they must not be pushed.
		reuse.Put(j.deps.Cache, reuse.Local("exec", key), output.Files)
		return nil
	})
}

func (j *job) summarize() {
	if reused := j.reused.Load(); reused > 0 {
		j.run.Summarize("%d run, %d reused", j.ran.Load(), reused)
	} else {
		j.run.Summarize("%d run", j.ran.Load())
	}
}
