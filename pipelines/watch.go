package pipelines

import (
	"slices"
	"time"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Watcher follows a run, to show its progress. Its methods are called from many goroutines.
type Watcher interface {
	// Add is called for each task that is on, before any starts.
	Add(t report.Task, output task.OutputType)
	Start(name string)
	// Expect passes on task.Run.Expect.
	Expect(name string, count int)
	// Emitted is called for each Application that a task emits.
	Emitted(name string, held bool)
	End(outcome report.Task)
}

type noWatcher struct{}

func (noWatcher) Add(report.Task, task.OutputType) {}
func (noWatcher) Start(string)                     {}
func (noWatcher) Expect(string, int)               {}
func (noWatcher) Emitted(string, bool)             {}
func (noWatcher) End(report.Task)                  {}

func (n *node) outcome(status report.TaskStatus, summary string) report.Task {
	t := report.Task{Name: n.name, Kind: n.kind, Status: status, Summary: summary, After: []string{}}
	for _, e := range n.edges {
		if !slices.Contains(t.After, e.from.name) {
			t.After = append(t.After, e.from.name)
		}
	}
	return t
}

func (r *run) begin() {
	if r.outcome.Started = time.Now(); r.workers != nil {
		r.outcome.Image = r.workers.Image()
	}
	r.options.Watcher.Start(r.node.name)
}

func (r *run) Expect(count int) { r.options.Watcher.Expect(r.node.name, count) }
