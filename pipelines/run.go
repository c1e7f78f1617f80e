package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/progress"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/task"
)

// Options say how a graph runs.
type Options struct {
	// Jobs is how many units of work may run at once, over all tasks.
	Jobs int
	// Runtime is where Ops run. If nil they run in this process, where work that times out can only be abandoned, not killed.
	Runtime runtimes.Runtime
	// Collector receives everything that happens.
	Collector *report.Collector
	// Progress, if set, follows the run as it goes.
	Progress *progress.Tracker
}

const ruleTaskFailed = "task-failed"

// Run runs each task in its own goroutine, and returns when all have ended.
func (g *Graph) Run(ctx context.Context, options Options) {
	options.Jobs = max(1, options.Jobs)
	slots := semaphore.NewWeighted(int64(options.Jobs * slot))
	options.Progress = cmp.Or(options.Progress, progress.NewTracker(0))
	runs := map[*node]*run{}
	for _, n := range g.nodes {
		if n.offReason != "" {
			continue
		}
		r := &run{node: n, options: options, slots: slots, inbox: newInbox(options.Jobs), listings: ownership.Graph{}}
		r.ctx, r.cancel = context.WithCancelCause(ctx)
		for _, e := range n.edges {
			if from := runs[e.from]; from != nil {
				from.consumers = append(from.consumers, r.inbox.connect(r, e))
			}
		}
		for _, earlier := range n.upstream() {
			from := runs[earlier]
			if from == nil {
				continue
			}
			if r.upstream = append(r.upstream, from); earlier.output == task.Source {
				from.consumers = append(from.consumers, r.inbox.connect(r, edge{}))
			}
		}
		runs[n] = r
		if n.isQuiet() {
			r.options.Progress = progress.NewTracker(0)
		}
		r.options.Progress.Add(n.outcome("", ""), n.output)
	}

	var running sync.WaitGroup
	for _, r := range runs {
		running.Go(func() { r.execute(ctx) })
	}
	running.Wait()

	for _, n := range g.nodes {
		outcome := n.outcome(report.Off, n.offReason)
		if r := runs[n]; r != nil {
			outcome = r.outcome
		}
		if !n.isQuiet() || outcome.Status == report.Failed {
			options.Collector.AddTask(outcome)
		}
	}
}

func (n *node) isQuiet() bool {
	_, isQuiet := n.task.(task.Quiet)
	return isQuiet
}

// run is one running task. It implements task.Run.
type run struct {
	node    *node
	options Options
	slots   *semaphore.Weighted
	// ctx ends when the task does, or when an upstream task fails.
	ctx    context.Context
	cancel context.CancelCauseFunc

	workers   runtimes.Workers
	inbox     *inbox
	consumers []*input
	// upstream are all the tasks that this one depends on, nearest first.
	upstream []*run

	mu       sync.Mutex
	provided *source.Source
	listings ownership.Graph
	whyEmpty error
	summary  string
	outcome  report.Task
}

// upstreamFailure cancels the tasks downstream of one that failed.
type upstreamFailure struct{ name string }

func (f upstreamFailure) Error() string { return "task." + f.name + " failed" }

func (r *run) execute(wholeRun context.Context) {
	defer r.cancel(nil)
	r.outcome = r.node.outcome(report.Succeeded, "")
	defer func() { r.options.Progress.End(r.outcome) }()
	err := r.inbox.awaitPrerequisites(r.ctx)
	if err == nil && r.options.Runtime != nil {
		// Tasks share workers, so an upstream failure must not cancel their start.
		r.workers, err = r.options.Runtime.Workers(wholeRun, r.node.container)
	}
	if err == nil {
		r.outcome.Started, r.outcome.Image = time.Now(), r.Image()
		r.options.Progress.Start(r.node.name)
		err = r.node.task.Run(r.withNetworkContainer(r.ctx), r)
		if err == nil {
			// Drain any unread input, so that this task succeeds only if its upstream tasks do.
			err = r.ReceiveUnloaded(r.ctx, func(task.Event) error { return nil })
		}
		r.outcome.Seconds = time.Since(r.outcome.Started).Seconds()
	}
	if err == nil {
		r.outcome.Summary = r.summary
		// This fails only on an interrupt, which the downstream tasks see too.
		_ = r.send(r.ctx, message{finished: true})
		return
	}

	cause := context.Cause(r.ctx)
	if _, isUpstream := errors.AsType[upstreamFailure](cause); isUpstream {
		r.outcome.Status, r.outcome.Summary = report.Skipped, cause.Error()
	} else if cause != nil {
		r.outcome.Status, r.outcome.Summary = report.Skipped, "interrupted"
	} else {
		failure := finding.From(err, ruleTaskFailed)
		r.options.Collector.AddFailure(failure)
		r.outcome.Status, r.outcome.Summary = report.Failed, r.options.Collector.Secrets.Hide(failure.Message)
		cause = upstreamFailure{r.node.name}
	}
	for _, output := range r.consumers {
		output.consumer.cancel(cause)
	}
}

func (r *run) Sources() []*source.Source {
	var sources []*source.Source
	for _, from := range r.upstream {
		if from.node.output == task.Source {
			sources = append(sources, from.provided)
		}
	}
	return sources
}

func (r *run) Provide(s *source.Source) { r.provided = s }

func (r *run) Receive(ctx context.Context, handle func(task.Event) error) error {
	return r.ReceiveUnloaded(ctx, func(event task.Event) error {
		if event.Result != nil {
			event.Result = new(event.Result.Loaded(ctx))
		}
		return handle(event)
	})
}

func (r *run) ReceiveUnloaded(ctx context.Context, handle func(task.Event) error) error {
	return r.inbox.receive(ctx, handle)
}

func (r *run) List(owner ownership.Owner, listing ownership.Listing) {
	r.options.Collector.AddListing(listing)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listings.Add(owner, listing)
}

func (r *run) Listings() ownership.Graph {
	owners := ownership.Graph{}
	for _, from := range r.upstream {
		from.mu.Lock()
		for owner, listing := range from.listings {
			owners.Add(owner, listing)
		}
		from.mu.Unlock()
	}
	return owners
}

func (r *run) ExplainEmpty(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.whyEmpty = why
}

func (r *run) WhyEmpty() (why error) {
	for _, from := range r.upstream {
		from.mu.Lock()
		why = cmp.Or(why, from.whyEmpty)
		from.mu.Unlock()
	}
	return why
}

func (r *run) EmitRequest(ctx context.Context, request task.Request) error {
	return r.emit(ctx, task.Event{Request: &request, Result: new(request.Result())})
}

func (r *run) Emit(ctx context.Context, result task.Result) error {
	return r.emit(ctx, task.Event{Result: &result})
}

func (r *run) emit(ctx context.Context, event task.Event) error {
	if event.Request == nil || !event.Request.Unselected {
		r.options.Collector.AddResult(*event.Result, r.node.output)
		r.options.Progress.Emitted(r.node.name, event.Result.Held)
	}
	return r.send(ctx, message{Event: event})
}

func (r *run) EndCluster(ctx context.Context, end task.ClusterEnd) error {
	return r.send(ctx, message{Event: task.Event{End: &end}})
}

func (r *run) send(ctx context.Context, m message) error {
	for _, m.input = range r.consumers {
		if !m.input.streams && !m.finished {
			continue
		}
		select {
		case m.input.consumer.inbox.messages <- m:
		case <-m.input.consumer.ctx.Done():
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (r *run) Report(id application.ID, findings ...finding.Finding) bool {
	if r.node.output == task.Publication {
		// A waiver can't override what stops a publish. Only consent can.
		findings = finding.Finalize(findings)
	}
	return r.options.Collector.Add(id, findings...)
}

func (r *run) SetStatus(id application.ID, status task.Status) {
	r.options.Collector.SetStatus(id, status)
}

func (r *run) ReportChanges(changes []change.Change) { r.options.Collector.AddChanges(changes) }

func (r *run) Summarize(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary = fmt.Sprintf(format, args...)
}

func (n *node) outcome(status report.TaskStatus, summary string) report.Task {
	return report.Task{Name: n.name, Kind: n.kind, Status: status, Summary: summary, After: n.dependencies()}
}

func (r *run) Expect(count int) { r.options.Progress.Expect(r.node.name, count) }
