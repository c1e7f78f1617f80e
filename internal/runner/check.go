package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/publish"
)

// Check runs a pipeline without its publish tasks. Where a branch is published, it makes the plan that a run would make.
func Check(ctx context.Context, o Options) error {
	return withSession(ctx, o, checkMode(), func(s *session) error { return s.executeAndReport(ctx, s.withPlan(ctx)) })
}

func checkMode() mode {
	return mode{checking: true, runsAnyTool: true, defaultPipelines: []string{"check", "hydrate"}}
}

// withPlan returns the pipeline without its publish tasks, and with a plan if there is a branch to compare with.
// Without a plan, the Applications are still checked against their AppProjects.
// The stock check pipeline has no publish task, so that of another pipeline will do if it has the same inputs.
func (s *session) withPlan(ctx context.Context) *pipelines.Graph {
	checks := s.graph.Without(task.Publication)
	for _, name := range slices.Concat([]string{s.graph.Name, "hydrate"}, slices.Sorted(maps.Keys(s.graphs))) {
		other := s.graphs[name]
		if other == nil {
			continue
		}
		preview, publisher := &publish.Preview{}, firstPublicationTask(other)
		unplanned := checks.InsteadOfPublishIn(other, "projects", publish.CheckProjects(s.deps.Publish, publisher))
		if unplanned == nil {
			continue
		} else if s.checkout == nil {
			return unplanned
		}
		if _, err := preview.ReadBranch(ctx, s.deps.Publish, publisher); err != nil {
			// A pull request's job may have no access to the repository that is published to.
			s.addFindings(finding.Warningf("publish-remote", "the published branch can't be read, so this check doesn't show what a sync will do: %v", err))
		} else if preview.IsPublished {
			s.preview = preview
			return checks.InsteadOfPublishIn(other, "plan", preview.Plan(s.deps.Publish, publisher))
		}
		return unplanned
	}
	return cmp.Or(checks.InsteadOfPublish("projects", publish.CheckProjects(s.deps.Publish, nil)), checks)
}
