package runner

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/task"
)

// renderEarlier implements publish.RenderEarlier. A failure needs no report: the plan then says that it can't compare the values.
func (s *session) renderEarlier(ctx context.Context, commit string, ids []application.ID, sink task.Task) {
	if s.checkout == nil || s.checkout.FetchMissing(ctx, commit) != nil {
		return
	}
	o := s.quiet()
	o.Revision, o.Filter, o.NoCache = commit, application.Filter{}, false
	for _, id := range ids {
		o.Filter.Clusters, o.Filter.Names = append(o.Filter.Clusters, application.Literal(id.Cluster)), append(o.Filter.Names, application.Literal(id.Name))
	}
	o.Filter.Clusters, o.Filter.Names = slices.Compact(slices.Sorted(slices.Values(o.Filter.Clusters))), slices.Compact(slices.Sorted(slices.Values(o.Filter.Names)))
	// A run trusts what it has published. To a pull request, which chooses the branch, that commit is like any other.
	o.Trust = s.trust == nil
	_ = withSession(ctx, o, mode{checking: true, noResultCache: true, noCIOutput: true, runsAnyTool: s.runsAnyTool}, func(earlier *session) error {
		earlier.collector.ContinueOnWaivable = true
		_, err := earlier.execute(ctx, earlier.graph.InsteadOfChecksAndPublish("earlier", sink))
		return err
	})
}
