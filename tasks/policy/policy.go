// Package policy is the task that checks manifests against Rego rules.
package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// Deps is what a policy task needs from the command that runs it.
type Deps struct {
	Filter application.Filter
	// Publishing makes it an error, and not a warning, to select only part of a cluster that has cluster rules.
	Publishing bool
	Cache      *reuse.Cache
}

// Kind returns the row for the table of task kinds.
func Kind(deps Deps) task.Kind {
	ops := newOps()
	return task.Kind{
		Name:   "policy",
		Output: task.CheckedManifests,
		Decode: func(s task.Settings) task.Task { return decode(s, deps, ops) },
		Ops:    []worker.Handler{ops.prepare, ops.checkApplication, ops.checkCluster},
	}
}

// Task is a decoded policy block.
type Task struct {
	deps    Deps
	ops     *ops
	options opa.Options
	packs   []string
	// file and line are the block's, for mistakes that are in no policy file.
	file string
	line int
}

// Run implements task.Task.
func (t *Task) Run(ctx context.Context, run task.Run) error {
	sources := run.Sources()
	if len(sources) == 0 {
		return errors.New("there is no fetch task above this one to read policies from")
	}
	rules, err := t.read(sources[0].Tree)
	if err != nil {
		return err
	}
	c := &checker{run: run, ops: t.ops}
	if c.bundle, c.files, err = pack(rules, t.options); err != nil {
		return err
	}
	prepared, err := call(ctx, run, t.ops.prepare, c.bundle, c.files)
	if err != nil {
		return err
	}
	run.Report(application.ID{}, prepared.Warnings...)
	if problems := t.located(prepared.Problems); len(problems) > 0 {
		run.Report(application.ID{}, problems[1:]...)
		return problems[0]
	}

	run = task.NewCachedCheck(run, t.deps.Cache, t.fingerprint(rules, c.bundle), func(item task.Result, _ string) { c.objects.Add(int64(item.Count())) })
	c.run = run
	if prepared.HasClusterRules {
		run = &wholeClusters{
			Run: run, checker: c, deps: t.deps, canDeny: prepared.ClusterRulesDeny,
			waiting: map[string][]task.Result{}, ended: map[string]bool{},
		}
	}
	check := func(ctx context.Context, item task.Result) error {
		if err := c.checkApplication(ctx, &item); err != nil {
			return err
		}
		return run.Emit(ctx, item)
	}
	if err := task.Each(ctx, run, task.Handlers{Result: check}); err != nil {
		return err
	}
	run.Summarize("%s", c.summary())
	return nil
}

func (t *Task) located(problems []finding.Finding) []finding.Finding {
	problems = slices.Clone(problems)
	for i, problem := range problems {
		if problem.File == "" {
			problems[i] = problem.At(t.file, t.line)
		}
	}
	return problems
}

// checker is one run of a Task.
type checker struct {
	run    task.Run
	ops    *ops
	bundle string
	files  worker.Files

	objects, held atomic.Int64
}

func (c *checker) summary() string {
	summary := words.Count(int(c.objects.Load()), "object") + " checked"
	if held := c.held.Load(); held > 0 {
		summary += fmt.Sprintf(", %d held", held)
	}
	return summary
}

func (c *checker) hold(item *task.Result) {
	if !item.Held {
		c.held.Add(1)
	}
	item.Held = true
}

// call does one unit of work in one of the run's slots.
func call[In, Out any](ctx context.Context, run task.Run, op *worker.Op[In, Out], in In, files worker.Files) (out Out, err error) {
	err = run.Do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) error {
		out, err = op.Call(ctx, attempt.Runtime, in, files)
		return err
	})
	return out, err
}
