package task

import (
	"context"
	"errors"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Run is what the scheduler offers a running task. It is safe for concurrent use.
type Run interface {
	// Sources returns the Source of each upstream task that has one, such as fetch, nearest first. They have all finished.
	Sources() []*source.Source
	// Receive calls handle with each event of every input, one at a time. Each Result has its objects loaded.
	// It returns nil only after all inputs have succeeded and every cluster has ended.
	Receive(ctx context.Context, handle func(Event) error) error
	// ReceiveUnloaded is like Receive, but leaves the objects of a cached Result unread. See Result.Loaded.
	ReceiveUnloaded(ctx context.Context, handle func(Event) error) error
	// Listings returns all that the upstream tasks passed to List. It is complete once Receive has returned nil.
	Listings() ownership.Graph
	// WhyEmpty returns the error that an upstream task passed to ExplainEmpty, or nil.
	WhyEmpty() error

	// Provide sets the output of a task whose output type is Source.
	Provide(*source.Source)
	// EmitRequest and Emit pass one Application downstream. They block while a queue is full, so never call them inside Do.
	EmitRequest(ctx context.Context, request Request) error
	Emit(ctx context.Context, result Result) error
	// EndCluster says that the task will emit no more Applications of a cluster, except to hold one.
	// A child can be on any cluster, so emit every Request that has an Expander before ending any cluster.
	EndCluster(ctx context.Context, end ClusterEnd) error
	// List records which Applications an owner lists. Publishing needs that to tell a removal from a failure.
	List(owner ownership.Owner, listing ownership.Listing)
	// ExplainEmpty says why the task found no Applications. That fails the render task downstream, unless another task sent it some or the run has a filter.
	ExplainEmpty(why error)

	// Do runs one unit of work in one of the --jobs slots, under the task's timeout. If the task has retries,
	// it tries again after any error that is not wrapped in NoRetry. Calls must not be nested.
	Do(ctx context.Context, work func(context.Context, worker.Attempt) error) error
	// Jobs returns the number of slots.
	Jobs() int
	// Container returns the task's container block. The local runtime starts no container for it.
	Container() runtimes.Container
	// Image returns the digest of the image that the task's Ops run in, if the task names one. It belongs in every cache key.
	Image() string

	// Report records findings about an Application, about a cluster if id has no Name, or about the run if id is zero.
	// It returns true if one of them is an error that no waiver covers.
	Report(id application.ID, findings ...finding.Finding) (failed bool)
	// SetStatus sets an Application's status in the report, overriding the one that follows from its Results.
	SetStatus(id application.ID, status Status)
	// ReportChanges records what a sync will do. Call it, with or without changes, once a plan has been made.
	ReportChanges(changes []change.Change)
	// Expect says roughly how many Applications the task will emit, for the estimate of the time left.
	Expect(count int)
	// Summarize sets the task's line in the summary, such as "17 rendered".
	Summarize(format string, args ...any)
}

// Event is one message from an input. Exactly one of Request, Result and End is set.
type Event struct {
	// Request comes only through an input that accepts Applications.
	// Through any other setting, a Request arrives as a Result that has no objects.
	Request *Request
	Result  *Result
	// End comes once for each cluster, when every input has ended that cluster.
	End *ClusterEnd
	// Input is the name of the setting that the Request or Result came through.
	Input string
}

// ClusterEnd follows the last Application of a cluster.
type ClusterEnd struct {
	Name string
	// Unreadable is true if the cluster's Applications could not be listed. A missing one must then not be taken as removed.
	Unreadable bool
}

// Status is what became of an Application.
type Status string

// The statuses, as the report spells them.
const (
	Rendered Status = "rendered"
	Reused   Status = "reused"
	Held     Status = "held"
	Removed  Status = "removed"
)

// NoRetry marks an error that another attempt would only repeat. Run.Do returns err at once, without the mark.
func NoRetry(err error) error { return noRetry{err} }

type noRetry struct{ error }

// Retryable removes the mark of NoRetry from err, and reports whether another attempt may help.
func Retryable(err error) (retry bool, unmarked error) {
	if marked, ok := errors.AsType[noRetry](err); ok {
		return false, marked.error
	}
	return err != nil, err
}

type pureKey struct{}

// Pure marks the context of a Run.Do that only calls pure Ops, which use nothing but CPU.
// The scheduler may queue more than --jobs of those, so that a worker never waits for its next call.
func Pure(ctx context.Context) context.Context { return context.WithValue(ctx, pureKey{}, true) }

// IsPure reports whether ctx was marked by Pure.
func IsPure(ctx context.Context) bool { return ctx.Value(pureKey{}) != nil }
