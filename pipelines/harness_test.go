package pipelines

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// body is what a task does when it runs.
type body func(ctx context.Context, run task.Run) error

func (b body) Run(ctx context.Context, run task.Run) error { return b(ctx, run) }

// bodies are by the setting "do". A task without one passes its Applications on.
type bodies map[string]body

var errAsked = errors.New("as asked")

func (b bodies) kinds() []task.Kind {
	kind := func(name string, output task.OutputType, declare func(task.Settings)) task.Kind {
		return task.Kind{Name: name, Output: output, Decode: func(s task.Settings) task.Task {
			declare(s)
			switch do := hcl.Get(s.Settings, "do", ""); {
			case do == "fail":
				return body(func(context.Context, task.Run) error { return errAsked })
			case b[do] != nil:
				return b[do]
			case output == task.Source:
				return body(func(_ context.Context, run task.Run) error {
					run.Provide(&source.Source{Branch: do})
					return nil
				})
			}
			return body(passOn)
		}}
	}
	return []task.Kind{
		kind("fetch", task.Source, func(task.Settings) {}),
		kind("list", task.Applications, func(s task.Settings) {
			if s.Has("source") {
				s.Input("source", task.Source)
			}
		}),
		kind("render", task.Manifests, func(s task.Settings) { s.Input("from", task.Applications) }),
		kind("check", task.CheckedManifests, func(s task.Settings) { s.Input("from", task.Manifests); s.OptionalInput("require") }),
		kind("publish", task.Publication, func(s task.Settings) { s.Input("from", task.Manifests); s.OptionalInput("require") }),
	}
}

func passOn(ctx context.Context, run task.Run) error {
	return each(ctx, run, func(ctx context.Context, _ *task.Result) error {
		return run.Do(ctx, func(context.Context, worker.Attempt) error { return nil })
	})
}

// each calls work on every Application that a task receives, and emits it.
func each(ctx context.Context, run task.Run, work func(context.Context, *task.Result) error) error {
	handle := func(ctx context.Context, result task.Result) error {
		if err := work(ctx, &result); err != nil {
			return err
		}
		return run.Emit(ctx, result)
	}
	return task.Each(ctx, run, task.Handlers{Result: handle, Request: func(ctx context.Context, request task.Request) ([]task.Request, error) {
		return nil, handle(ctx, request.Result())
	}})
}

func resultOf(event task.Event) task.Result {
	if event.Request != nil {
		return event.Request.Result()
	}
	return *event.Result
}

func request(cluster, name string) task.Request {
	return task.Request{App: &application.Application{Name: name, Cluster: &application.Cluster{Name: cluster}}}
}

// emits sends each Request and ClusterEnd in turn.
func emits(events ...task.Event) body {
	return func(ctx context.Context, run task.Run) (err error) {
		for i := 0; i < len(events) && err == nil; i++ {
			if events[i].End != nil {
				err = run.EndCluster(ctx, *events[i].End)
			} else {
				err = run.EmitRequest(ctx, *events[i].Request)
			}
		}
		return err
	}
}

func app(cluster, name string) task.Event { return task.Event{Request: new(request(cluster, name))} }
func end(cluster string) task.Event       { return task.Event{End: &task.ClusterEnd{Name: cluster}} }

// log records what a task receives.
type log struct {
	mu    sync.Mutex
	lines []string
}

func (l *log) receive(ctx context.Context, run task.Run) error {
	return run.Receive(ctx, func(event task.Event) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		switch {
		case event.End != nil && event.End.Unreadable:
			l.lines = append(l.lines, "unreadable "+event.End.Name)
		case event.End != nil:
			l.lines = append(l.lines, "end "+event.End.Name)
		case resultOf(event).Held:
			l.lines = append(l.lines, event.Input+" holds "+resultOf(event).App.Name)
		default:
			l.lines = append(l.lines, event.Input+" "+resultOf(event).App.Name)
		}
		return nil
	})
}

func tryCompile(tasks string, b bodies) (*Graph, *hcl.Config) {
	config := hcl.Load(hcl.Input{Files: []hcl.File{{Name: "sluice.hcl", Text: []byte("pipeline \"p\" {\n" + tasks + "\n}")}}})
	return Compile(config, b.kinds())["p"], config
}

func compile(t *testing.T, tasks string, b bodies) *Graph {
	t.Helper()
	graph, config := tryCompile(tasks, b)
	if findings := config.Findings(); len(findings) > 0 {
		t.Fatal(findings, tasks)
	}
	return graph
}

// execute gives each task's status and summary.
func execute(ctx context.Context, graph *Graph, options Options) (map[string]string, *report.Report) {
	options.Collector = report.NewCollector()
	graph.Run(ctx, options)
	outcomes, result := map[string]string{}, options.Collector.Report()
	for _, outcome := range result.Tasks {
		outcomes[outcome.Name] = string(outcome.Status)
		if outcome.Summary != "" {
			outcomes[outcome.Name] = fmt.Sprintf("%s: %s", outcome.Status, outcome.Summary)
		}
	}
	return outcomes, result
}
