package policy

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/check/opa"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

const rulePartialCluster = "policy-partial-cluster"

// clusterChecker runs the cluster rules. It buffers a cluster's Results until the cluster ends.
type clusterChecker struct {
	*checker
	deps Deps
	// canDeny is false if the cluster rules only warn.
	canDeny bool

	mu      sync.Mutex
	waiting map[string][]task.Result
	ended   map[string]bool
}

// add buffers result. A hold that arrives after its cluster has ended is emitted at once.
func (c *clusterChecker) add(ctx context.Context, result task.Result) error {
	name := result.App.Cluster.Name
	c.mu.Lock()
	isLate := c.ended[name]
	if !isLate {
		c.waiting[name] = append(c.waiting[name], result)
	}
	c.mu.Unlock()
	if isLate {
		return c.run.Emit(ctx, result)
	}
	return nil
}

func (c *clusterChecker) endCluster(ctx context.Context, end task.ClusterEnd) error {
	c.mu.Lock()
	results := c.waiting[end.Name]
	delete(c.waiting, end.Name)
	c.ended[end.Name] = true
	c.mu.Unlock()

	if len(results) > 0 {
		slices.SortStableFunc(results, func(a, b task.Result) int { return a.App.ID().Compare(b.App.ID()) })
		findings := c.checkCluster(ctx, end, results)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		c.report(findings, results)
	}
	for _, result := range results {
		if err := c.run.Emit(ctx, result); err != nil {
			return err
		}
	}
	return c.run.EndCluster(ctx, end)
}

// checkCluster runs the cluster rules, unless Applications are missing. A rule could
// then overlook a conflict, or report that a required object is absent.
func (c *clusterChecker) checkCluster(ctx context.Context, end task.ClusterEnd, results []task.Result) []opa.Result {
	if end.Unreadable || slices.ContainsFunc(results, failedToRender) {
		return skippedFinding("an Application of the cluster did not render", "Fix that Application first.", c.canDeny)
	}
	if len(c.deps.Filter.Names) > 0 {
		// Previewing one Application is harmless, but --app must not be a way to publish without these rules.
		return skippedFinding("--app selects part of the cluster", "Select whole clusters, with --cluster.", c.canDeny && c.deps.Publishing)
	}
	files := maps.Clone(c.files)
	request := clusterRequest{Bundle: c.bundle, Cluster: clusterOf(results[0].App.Cluster)}
	for i, result := range results {
		// One Application comes once through each input.
		if i == 0 || result.App.Name != results[i-1].App.Name {
			request.Apps = append(request.Apps, newAppInput(result, files))
		}
	}
	findings, err := call(ctx, c.run, c.ops.checkCluster, request, files)
	if err != nil {
		return []opa.Result{{Finding: finding.From(err, opa.RuleEvaluation)}}
	}
	return findings
}

func skippedFinding(why, remedy string, isError bool) []opa.Result {
	f := finding.Warningf(rulePartialCluster, "the cluster rules were not run, because %s", why).Fix("%s", remedy)
	if isError {
		f.Severity = finding.Error
	}
	return []opa.Result{{Finding: f}}
}

// report reports each finding on the Applications that it names, or on the whole cluster, and holds them for an error.
func (c *clusterChecker) report(findings []opa.Result, results []task.Result) {
	cluster := results[0].App.Cluster.Name
	for _, f := range findings {
		names := f.Applications
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			if !c.run.Report(application.ID{Cluster: cluster, Name: name}, f.Finding) {
				continue
			}
			for i := range results {
				if name == "" || name == results[i].App.Name {
					c.hold(&results[i])
				}
			}
		}
	}
}
