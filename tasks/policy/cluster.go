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

// wholeClusters is a task.Run that keeps each Item back until the cluster rules have seen its cluster.
type wholeClusters struct {
	task.Run
	checker *checker
	deps    Deps
	// canDeny is false if the cluster rules only warn.
	canDeny bool

	mu      sync.Mutex
	waiting map[string][]task.Result
	ended   map[string]bool
}

func (w *wholeClusters) Emit(ctx context.Context, item task.Result) error {
	if w.keep(item) {
		return nil
	}
	return w.Run.Emit(ctx, item)
}

// keep is false for a hold that comes after the end of its cluster.
func (w *wholeClusters) keep(item task.Result) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := item.App.Cluster.Name
	if !w.ended[name] {
		w.waiting[name] = append(w.waiting[name], item)
	}
	return !w.ended[name]
}

func (w *wholeClusters) EndCluster(ctx context.Context, end task.ClusterEnd) error {
	w.mu.Lock()
	items := w.waiting[end.Name]
	delete(w.waiting, end.Name)
	w.ended[end.Name] = true
	w.mu.Unlock()

	if len(items) > 0 {
		slices.SortStableFunc(items, func(a, b task.Result) int { return a.App.ID().Compare(b.App.ID()) })
		results := w.judge(ctx, end, items)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		w.report(results, items)
	}
	for _, item := range items {
		if err := w.Run.Emit(ctx, item); err != nil {
			return err
		}
	}
	return w.Run.EndCluster(ctx, end)
}

// judge runs the cluster rules, unless the cluster is partial: on a part, a
// rule may miss a clash, or miss an object that it requires.
func (w *wholeClusters) judge(ctx context.Context, end task.ClusterEnd, items []task.Result) []opa.Result {
	if end.Unreadable || slices.ContainsFunc(items, unrendered) {
		return notRun("an Application of the cluster did not render", "Correct what stops it from rendering.", w.canDeny)
	}
	if len(w.deps.Filter.Names) > 0 {
		// A look at one Application harms nothing, but --app must not be a way to publish past a rule.
		return notRun("--app selects part of the cluster", "Select whole clusters, with --cluster.", w.canDeny && w.deps.Publishing)
	}
	files := maps.Clone(w.checker.files)
	unit := clusterUnit{Bundle: w.checker.bundle, Cluster: clusterOf(items[0].App.Cluster)}
	for i, item := range items {
		// One Application comes once through each input.
		if i == 0 || item.App.Name != items[i-1].App.Name {
			unit.Members = append(unit.Members, memberOf(item, files))
		}
	}
	verdict, err := call(ctx, w.Run, w.checker.ops.checkCluster, unit, files)
	if err != nil {
		return []opa.Result{{Finding: finding.From(err, opa.RuleEvaluation)}}
	}
	return verdict.Results
}

func notRun(why, remedy string, holds bool) []opa.Result {
	f := finding.Warningf(rulePartialCluster, "the cluster rules were not run, because %s", why).Fix("%s", remedy)
	if holds {
		f.Severity = finding.Error
	}
	return []opa.Result{{Finding: f}}
}

// report holds the Applications that a result names, or all if it names none.
func (w *wholeClusters) report(results []opa.Result, items []task.Result) {
	cluster := items[0].App.Cluster.Name
	for _, result := range results {
		names := result.Applications
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			if !w.Report(application.ID{Cluster: cluster, Name: name}, result.Finding) {
				continue
			}
			for i := range items {
				if name == "" || name == items[i].App.Name {
					w.checker.hold(&items[i])
				}
			}
		}
	}
}
