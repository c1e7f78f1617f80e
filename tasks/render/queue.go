package render

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/task"
)

// queue is one run of a render task.
type queue struct {
	*renderTask
	run   task.Run
	names usedNames
	crds  clusterCRDs

	hadRequests               atomic.Bool
	rendered, reused, objects atomic.Int64
}

// pending is an Application that has been started and not yet emitted.
type pending struct {
	request task.Request
	// search is set if the Application is rendered only to find its children or its CRDs.
	search *childSearch
	// parts has the Application itself, or the parts of its Combination.
	parts []*part
}

// part is the latest draft of an Application, with what is needed to repeat it.
type part struct {
	*draft
	original task.Request
	reportTo task.Run
	history  apiHistory
	// byCluster has the kinds that the draft and its descendants install. It is nil until the draft is surveyed.
	byCluster map[string][]string
	// wanted are the answers for the next draft. kept are the APIs of the published render that count as installed, because of a failure.
	wanted apiAnswers
	kept   []string
}

// handle takes one Application from the queue, and returns those that join the queue after it.
func (q *queue) handle(ctx context.Context, request task.Request) (children []task.Request, err error) {
	q.hadRequests.Store(true)
	switch {
	case !request.Unselected && !q.deps.Listing:
		if other, duplicate := q.names.add(request.App); other != nil {
			return q.holdDuplicates(ctx, request, other, duplicate)
		}
		return q.start(ctx, request)
	case !request.Unselected:
		if err := q.run.Emit(ctx, request.Result()); err != nil {
			return nil, err
		}
	}
	if request.Unselected = true; request.Expander != nil {
		return q.start(ctx, request)
	}
	if request.Combine == nil {
		q.crds.update(request.App.Cluster.Name, func(cluster *openCluster) { cluster.unrendered = append(cluster.unrendered, request) })
	}
	return nil, nil
}

func (q *queue) holdDuplicates(ctx context.Context, request task.Request, other *application.Application, f finding.Finding) (children []task.Request, _ error) {
	f.Final = true
	q.run.Report(request.App.ID(), f)
	q.run.Report(other.ID(), f)
	if request.Expander != nil {
		children = request.Expander.Finish(nil)
	}
	return children, cmp.Or(q.run.Emit(ctx, task.Result{App: other, Held: true}), q.run.Emit(ctx, request.Result().Failed()))
}

// start renders an Application. It completes it too, unless that must wait for its cluster's CRDs.
func (q *queue) start(ctx context.Context, request task.Request) (children []task.Request, _ error) {
	p, run, requests := &pending{request: request}, q.run, []task.Request{request}
	if request.Unselected {
		p.search = &childSearch{Run: q.run}
		run = p.search
	}
	if request.Combine != nil && !request.Held {
		requests = request.Combine.Parts
	}
	for _, each := range requests {
		p.parts = append(p.parts, &part{draft: q.newDraft(ctx, run, each, apiAnswers{}), original: each, reportTo: run, history: apiHistory{installed: installedAPIs{}}})
	}
	if slices.ContainsFunc(p.parts, func(p *part) bool { return len(p.Asked) > 0 }) {
		q.crds.wait(p)
		return nil, context.Cause(ctx)
	}
	return q.complete(ctx, p)
}

// complete reports and emits an Application, and returns its children.
func (q *queue) complete(ctx context.Context, p *pending) (children []task.Request, _ error) {
	var result task.Result
	if p.request.Combine != nil && !p.request.Held {
		result = q.combine(ctx, q.run, p)
	} else {
		only := p.parts[0]
		result, children = only.finish(ctx, only.reportTo)
		q.crds.update(p.request.App.Cluster.Name, func(cluster *openCluster) { cluster.installed.add(only.installs()...) })
	}
	if p.request.Expander != nil {
		children = slices.Concat(children, p.request.Expander.Finish(cmp.Or(p.search, &childSearch{}).errors))
	}
	if p.request.Unselected && p.request.RendersChild != nil && !q.deps.Listing {
		// Its AppProjects apply to the Applications that are selected, and so does its own project if it is their parent.
		q.run.List(ownership.Parent(p.request.App.ID()), ownership.Listing{Unselected: result.Outlined(ctx)})
	}
	if ctx.Err() != nil || p.request.Unselected {
		return children, context.Cause(ctx)
	}
	if result.Held {
		result = result.Failed()
	} else if q.objects.Add(int64(result.Count())); result.IsReused() {
		q.reused.Add(1)
	} else {
		q.rendered.Add(1)
	}
	return children, q.run.Emit(ctx, result)
}

func (q *queue) summary() string {
	summary := fmt.Sprintf("%d rendered", q.rendered.Load())
	if reused := q.reused.Load(); reused > 0 {
		summary += fmt.Sprintf(", %d reused", reused)
	}
	return summary + ", " + words.Count(int(q.objects.Load()), "object")
}

// childSearch is the Run for an Application that is rendered only for its children or its CRDs. It keeps findings out of the report.
type childSearch struct {
	task.Run
	errors []finding.Finding
}

func (s *childSearch) Report(_ application.ID, findings ...finding.Finding) bool {
	for _, f := range findings {
		if f.Severity == finding.Error {
			s.errors = append(s.errors, f)
		}
	}
	return finding.HasError(findings)
}
