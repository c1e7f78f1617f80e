package runner

import (
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
)

// unusedWaivers returns a warning for each waiver that nothing needs, as far as a whole run of graph can tell.
func (s *session) unusedWaivers(graph *pipelines.Graph, result *report.Report) []finding.Finding {
	waivers := slices.DeleteFunc(slices.Clone(s.collector.Waivers), func(w *waiver.Waiver) bool { return w.IsUsed() || !result.Planned && plan.HasRule(w.Rule) })
	if len(waivers) == 0 {
		return nil
	}
	coverage, ran := s.collector.Coverage(), graph.Steps()
	// All pipelines share the waivers.
	for _, other := range s.graphs {
		for _, step := range other.Steps() {
			if !slices.ContainsFunc(ran, func(r pipelines.Step) bool { return r.Name == step.Name && r.Kind == step.Kind }) {
				coverage.Missed = append(coverage.Missed, waiver.Check{Kind: step.Kind, Name: step.Name})
				coverage.Incomplete = coverage.Incomplete || step.Output == task.Applications || step.Kind == "render"
			}
		}
	}
	for _, t := range result.Tasks {
		// The stock policy task is off if there are no policies, and then no run needs their waivers.
		isStock := t.Kind == "policy" && t.Name == "rules" && !s.tree.Reader().IsDir("policies")
		if t.Status == report.Off && !isStock {
			coverage.Missed = append(coverage.Missed, waiver.Check{Kind: t.Kind, Name: t.Name})
		}
	}
	if !slices.ContainsFunc(ran, func(r pipelines.Step) bool { return r.Kind == "validate" }) {
		coverage.Missed = append(coverage.Missed, waiver.Check{Kind: "validate"})
	}
	return waivers.UnusedWarnings(coverage)
}
