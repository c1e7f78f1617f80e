// Package policy is the task that checks manifests against Rego rules.
package policy

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/policies"
)

// Deps is what a policy task needs from the command that runs it.
type Deps struct {
	Filter application.Filter
	// Publishing makes it an error, not a warning, to select only part of a cluster if there are cluster rules.
	Publishing bool
	Cache      *reuse.Cache
}

// Kind returns the entry for the table of task kinds.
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
	// file and line are the block's position, for errors that are not in a policy file.
	file string
	line int
}

// Run implements task.Task.
func (t *Task) Run(ctx context.Context, run task.Run) error {
	sources := run.Sources()
	if len(sources) == 0 {
		return errors.New("this task has no upstream fetch task to read policies from")
	}
	rules, err := t.readFiles(sources[0].Tree)
	if err != nil {
		return err
	}
	c := &checker{ops: t.ops}
	if c.bundle, c.files, err = encodeBundle(rules, t.options); err != nil {
		return err
	}
	compiled, err := call(ctx, run, t.ops.prepare, c.bundle, c.files)
	if err != nil {
		return err
	}
	run.Report(application.ID{}, compiled.Warnings...)
	if problems := t.withPositions(compiled.Problems); len(problems) > 0 {
		run.Report(application.ID{}, problems[1:]...)
		return problems[0]
	}

	c.run = task.NewCachedCheck(run, t.deps.Cache, t.cacheKey(rules, c.bundle), func(result task.Result, _ string) { c.objects.Add(int64(result.Count())) })
	emit, endCluster := c.run.Emit, c.run.EndCluster
	if compiled.HasClusterRules {
		clusters := &clusterChecker{checker: c, deps: t.deps, canDeny: compiled.ClusterRulesDeny, waiting: map[string][]task.Result{}, ended: map[string]bool{}}
		emit, endCluster = clusters.add, clusters.endCluster
	}
	check := func(ctx context.Context, result task.Result) error {
		if err := c.checkApplication(ctx, &result); err != nil {
			return err
		}
		return emit(ctx, result)
	}
	if err := task.Each(ctx, c.run, task.Handlers{Result: check, EndCluster: endCluster}); err != nil {
		return err
	}
	run.Summarize("%s", c.summary())
	return nil
}

func (t *Task) withPositions(problems []finding.Finding) []finding.Finding {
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

func (c *checker) hold(result *task.Result) {
	if !result.Held {
		c.held.Add(1)
	}
	result.Held = true
}

// call runs op in one of the --jobs slots.
func call[In, Out any](ctx context.Context, run task.Run, op *worker.Op[In, Out], in In, files worker.Files) (out Out, err error) {
	err = run.Do(task.Pure(ctx), func(ctx context.Context, attempt worker.Attempt) error {
		out, err = op.Call(ctx, attempt.Runtime, in, files)
		return err
	})
	return out, err
}

// Test runs the Rego tests in the task's paths whose names match the regular expression filter.
func (t *Task) Test(ctx context.Context, tree *source.Tree, filter string) ([]opa.TestResult, error) {
	rules, err := t.readFiles(tree)
	if err != nil {
		return nil, err
	}
	return opa.Test(ctx, rules, t.options, filter)
}

func decode(s task.Settings, deps Deps, ops *ops) *Task {
	s.Input("manifests", task.Manifests)
	list := func(name string) []string { return hcl.Get[[]string](s.Settings, name, nil) }
	t := &Task{deps: deps, ops: ops, packs: list("packs")}
	t.file, t.line = s.Position("namespaces")
	var defaultPaths []string
	if len(t.packs) == 0 {
		defaultPaths = []string{"policies"}
	}
	t.options = opa.Options{
		Paths:             s.Paths("paths", defaultPaths...),
		Data:              s.Paths("data"),
		Namespaces:        list("namespaces"),
		Network:           list("network"),
		AllowedRegistries: list("allowed_registries"),
	}
	if version := s.OneOf("rego_version", "auto", "v0", "v1"); version != "auto" {
		t.options.RegoVersion = version
	}
	t.validate(s)
	return t
}

func (t *Task) validate(s task.Settings) {
	known := policies.Names()
	for _, name := range t.packs {
		if !slices.Contains(known, name) {
			s.Invalid("packs", "there is no pack named %q.%s The packs are %s.", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
	}
	if len(t.packs) == 0 && len(t.options.Paths) == 0 {
		s.Invalid("paths", "with no paths and no packs there is nothing to check.")
	}
	usesRegistries := slices.Contains(t.packs, "image-registries")
	if usesRegistries && len(t.options.AllowedRegistries) == 0 {
		s.Invalid("packs", "image-registries needs the setting allowed_registries.")
	}
	if !usesRegistries && len(t.options.AllowedRegistries) > 0 {
		s.Invalid("allowed_registries", `it has no effect unless packs has "image-registries".`)
	}
	for _, registry := range t.options.AllowedRegistries {
		if registry == "" || strings.ContainsAny(registry, "* ") || strings.Contains(registry, "://") {
			s.Invalid("allowed_registries", `%q is not a host or a host and path, such as "example.com/team".`, registry)
		}
	}
	for _, host := range t.options.Network {
		if host == "" || strings.ContainsAny(host, "/:* ") {
			s.Invalid("network", `%q is not a bare host name, such as "example.com".`, host)
		}
	}
	for _, pattern := range t.options.Namespaces {
		if _, err := path.Match(pattern, ""); err != nil {
			s.Invalid("namespaces", "%q is not a valid pattern.", pattern)
		}
	}
}
