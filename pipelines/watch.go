package pipelines

import "github.com/sluice-run/sluice/internal/report"

func (n *node) outcome(status report.TaskStatus, summary string) report.Task {
	return report.Task{Name: n.name, Kind: n.kind, Status: status, Summary: summary, After: n.dependencies()}
}

func (r *run) Expect(count int) { r.options.Progress.Expect(r.node.name, count) }
