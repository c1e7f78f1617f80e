// Package task is the contract between the engine and the kinds of task.
package task

import (
	"context"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Product is what a kind of task gives to those that refer to it.
type Product string

// The products. Applications, Manifests and Verdicts are streams of Items.
const (
	Source       Product = "a source"
	Applications Product = "Applications"
	Manifests    Product = "manifests"
	// Verdicts are the manifests that a check took, with those that failed it held.
	Verdicts Product = "checked manifests"
	// Publication is a change to the outside world. Only `sluice run` makes one.
	Publication Product = "a publication"
)

// Streams reports whether a task that takes p runs alongside the one that gives it.
func (p Product) Streams() bool { return p == Applications || p == Manifests || p == Verdicts }

// Kind is a row in the table of task kinds.
type Kind struct {
	Name  string
	Gives Product
	// Decode reads a block's settings. It does no work: the task may never run.
	Decode func(Settings) Task
	// Ops are the kinds of work that it hands to workers.
	Ops []worker.Handler
	// Reaches is whether its git talks to remotes from the image that the task names. See runtimes.Place.
	Reaches bool
}

// Settings is a task's block. Read plain values with hcl.Get(s.Settings, …).
type Settings struct {
	*hcl.Settings
	// Input declares a required setting that refers to tasks which give wants.
	// Verdicts will do for Manifests. A Source setting takes exactly one task.
	Input func(name string, wants Product)
	// Gate declares an optional setting that refers to tasks of any kind.
	Gate func(name string)
	// Gives sets the product, for a kind whose product depends on its settings.
	Gives func(Product)
	// Address is how a reference spells the task.
	Address string
}

// Task is a decoded block.
type Task interface {
	// Run returns an error only when the task as a whole failed, which skips
	// the tasks below it. A problem with one Application is a finding.
	Run(ctx context.Context, run Run) error
}

// Run is a running task's view of the engine. It is safe for concurrent use.
type Run interface {
	// Sources are what the fetch tasks above this one gave, nearest first. They have all finished.
	Sources() []*source.Source
	// Provide sets what a task that gives a Source gives.
	Provide(*source.Source)

	// Receive calls handle with each event of every input, one at a time. It
	// returns nil only once all inputs have succeeded and every cluster has ended.
	Receive(ctx context.Context, handle func(Event) error) error
	// ReceiveUnloaded is Receive for a task that can do without the objects of an Item that is Stored.
	ReceiveUnloaded(ctx context.Context, handle func(Event) error) error
	// Emit passes an Item on, and waits while a queue below is full. Never call it inside Do.
	Emit(ctx context.Context, item Item) error
	// EndCluster says that no more of a cluster's Items will be emitted, unless held.
	// Emit every Item that has Children before ending any cluster.
	EndCluster(ctx context.Context, end ClusterEnd) error

	// Do runs one unit of work in one of the --jobs slots, under the task's
	// timeout, and again after an error if the task has retries. It doesn't nest.
	Do(ctx context.Context, work func(context.Context, Attempt) error) error
	// Jobs is the number of slots.
	Jobs() int
	// Container is the task's container block. Only the runtime that it asks for makes a container of it.
	Container() runtimes.Container
	// Image is the digest of the image that the task named, if its Ops run in that. It belongs in the key of each result.
	Image() string

	// Report records findings about an Application, or about none if id is zero,
	// or about a whole cluster if id has no Name. It returns whether an error
	// among them stands, that is, was not waived.
	Report(id application.ID, findings ...finding.Finding) (failed bool)
	// Settle fixes an Application's status in the report, whatever other tasks made of it.
	Settle(id application.ID, status Status)
	// Expect says about how many Applications the task will give, for an estimate of the time left.
	Expect(count int)
	// Summarize sets the task's line in the summary, such as "17 rendered".
	Summarize(format string, args ...any)
}

// Attempt is one try at a unit of work.
type Attempt struct {
	// Number counts from 0.
	Number int
	// Runtime is where the task's Ops run.
	Runtime worker.Runtime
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

// Event is an Item or a ClusterEnd.
type Event struct {
	Item *Item
	// Input is the setting that Item came through.
	Input string
	// End comes once for each cluster, when every input is done with it.
	End *ClusterEnd
}

// ClusterEnd follows the last Item of a cluster.
type ClusterEnd struct {
	Name string
	// Unreadable is whether its Applications could not be listed. Then one that wasn't seen is not gone.
	Unreadable bool
}

// Item is one Application on its way through a pipeline. One ID may come more
// than once, and is held if any of its Items is.
type Item struct {
	App *application.Application
	// Tree is the revision that App's paths are in.
	Tree *source.Tree
	// Pins are the other revisions and repositories that it follows from. Rendering adds those of its sources.
	Pins []*source.Tree
	// Held is whether it failed here or above. Its Objects must not be published.
	Held bool

	// Given are objects that need no rendering. Those of App's sources follow them.
	Given []manifest.Object
	// Objects and InputDigest are set by rendering.
	Objects     []manifest.Object
	InputDigest string
	// Stored is set in place of Objects if an earlier run rendered them. Otherwise Reason says why this one did.
	Stored *Stored
	Reason string
	// Reused is set on a parent whose Objects are an earlier run's, and were loaded to find its Children.
	Reused bool
	// Afresh is set if it was reused, and has Omitted or Volatile, which aren't stored. It renders it again, to learn them.
	Afresh func(context.Context) Item
	// Omitted are rendered objects that a waiver keeps off the branch. If one is there, this removes it.
	Omitted []manifest.Object
	// Volatile are the fields that differ between renders. Unless Held, they are waived, and keep their published values.
	Volatile []volatile.Field
	// Children, if set, finds the Applications among the rendered objects. They join the render queue.
	// It is given none if an earlier render, which is reused, had no Application or ApplicationSet.
	Children func(ctx context.Context, objects []manifest.Object) ([]Item, error)
	// Settled, if set beside Children, is called after it, or without it if there is nothing to give it. It may return
	// more Items for the queue. unheard are the errors that were not reported, since the Item was only searched.
	Settled func(ctx context.Context, unheard []finding.Finding) []Item
	// Join, if set, gives its objects from those of Parts, which are rendered for it alone. Such an Item is never published.
	Join  func(parts []Item) ([]manifest.Object, error)
	Parts []Item
	// Unselected is whether the filter leaves it out. It is rendered for its Children alone, and goes no further.
	Unselected bool
}

// Stored is objects that have not been read yet.
type Stored struct {
	Count int
	// Load returns the Item with its Objects, or else Held. Never call it inside Do.
	Load func(context.Context) Item
}

// Trees returns its Pins, and its Tree if it has one.
func (i Item) Trees() []*source.Tree {
	if i.Tree == nil {
		return i.Pins
	}
	return append([]*source.Tree{i.Tree}, i.Pins...)
}

// Count is the number of objects, loaded or not.
func (i Item) Count() int {
	if i.Stored != nil {
		return i.Stored.Count
	}
	return len(i.Objects)
}

// Loaded returns the Item with its Objects.
func (i Item) Loaded(ctx context.Context) Item {
	if i.Stored == nil {
		return i
	}
	loaded := i.Stored.Load(ctx)
	loaded.Held = loaded.Held || i.Held
	return loaded
}
