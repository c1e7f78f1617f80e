package exec

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// job is one run of a task.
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

func (j *job) choose(tree *source.Tree, usual ...string) (tool.Inputs, error) {
	inputs, err := tool.Select(tree, j.tool.InputsOr(usual...), tool.Scripts(".", j.tool.Command)...)
	return inputs, j.tool.Locate(err)
}

// unit is one run of the tool.
type unit struct {
	// subject labels its log.
	subject string
	inputs  tool.Inputs
	env     map[string]string
	// members are the Applications whose manifests it is given, by path.
	members map[string]task.Result
}

// key identifies all that a unit's answer follows from, and is empty if it must not be reused. It needs no objects.
func (j *job) key(u unit) string {
	// Without the checks it isn't known which manifests are random.
	if j.runner.Fingerprint == "" || len(u.members) > 0 && !j.deps.PostRender.Checking {
		return ""
	}
	parts := []any{j.deps.Cache.Build, j.runner.Fingerprint, j.outputs, j.per, fmt.Sprint(j.gate, j.allowEmpty, j.deps.PostRender.Checking), u.inputs.Digest(), u.env}
	for _, name := range slices.Sorted(maps.Keys(u.members)) {
		if u.members[name].InputDigest == "" {
			return ""
		}
		parts = append(parts, name, u.members[name].InputDigest)
	}
	return reuse.Digest(parts...)
}

// call runs a unit whose members are loaded. read is given its result, and an error from that counts as the tool's own, so it is retried.
func (j *job) call(ctx context.Context, u unit, read func(tool.Result) error) error {
	j.ran.Add(1)
	return j.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) error {
		files, err := worker.Detached(ctx, u.inputs.Read)
		if err != nil {
			return j.tool.Locate(err)
		}
		request := tool.Request{Command: j.tool.Command, Files: slices.Clone(u.inputs.Files), Env: u.env, Outputs: j.outputs}
		if err := j.addManifests(&request, u.members); err != nil {
			return err
		}
		var expected []int
		if request.Stdout = len(request.Outputs) == 0; j.gate != nil {
			expected, request.Stdout = j.gate.Statuses, request.Stdout && j.gate.Format != formatStatus
		}
		result, err := j.runner.Call(ctx, attempt, u.subject, request, files, expected...)
		if err != nil {
			return err
		}
		return read(result)
	})
}

// edit is call for a tool whose answer is files. It keeps those that read accepts in the cache folder, under key.
func (j *job) edit(ctx context.Context, key string, u unit, read func(tool.Result) error) error {
	if files, isHit := reuse.Get[map[string][]byte](j.deps.Cache, reuse.Local("exec", key)); isHit && read(tool.Result{Files: files}) == nil {
		j.reused.Add(1)
		return nil
	}
	return j.call(ctx, u, func(result tool.Result) error {
		if err := read(result); err != nil || key == "" {
			return err
		}
		for name, content := range result.Files {
			if j.runner.Secrets.In([]byte(name)) || j.runner.Secrets.In(content) {
				return nil
			}
		}
		// The files may have Secrets in them, so they must not be pushed.
		reuse.Put(j.deps.Cache, reuse.Local("exec", key), result.Files)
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
