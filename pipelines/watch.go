package pipelines

import (
	"slices"
	"time"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Watcher is told of a run as it goes, from many goroutines.
type Watcher interface {
	// Plan is called for each task that is on, before any starts.
	Plan(t report.Task, gives task.OutputType)
	Start(name string)
	Expect(name string, count int)
	Pass(name string, held bool)
	End(outcome report.Task)
}

type unwatched struct{}

func (unwatched) Plan(report.Task, task.OutputType) {}
func (unwatched) Start(string)                      {}
func (unwatched) Expect(string, int)                {}
func (unwatched) Pass(string, bool)                 {}
func (unwatched) End(report.Task)                   {}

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
