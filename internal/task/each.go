package task

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// Handlers say what Each does with a task's input. They emit what they want to pass on. An error fails the whole task.
type Handlers struct {
	// Request returns the Application's children, which are handled in the same way.
	Request func(context.Context, Request) (children []Request, err error)
	Result  func(context.Context, Result) error
	// EndCluster is called after all of a cluster's Applications are handled. It defaults to Run.EndCluster.
	EndCluster func(context.Context, ClusterEnd) error
	// Unloaded leaves the objects of cached Results unread. See Run.ReceiveUnloaded.
	Unloaded bool
}

// Each handles Applications as they arrive, several at once.
func Each(ctx context.Context, run Run, h Handlers) error {
	group, ctx := errgroup.WithContext(ctx)
	// Twice the jobs, so that no slot is idle while a finished Application waits to be emitted.
	inFlight := semaphore.NewWeighted(int64(2 * run.Jobs()))
	open, receive := &openClusters{unfinished: map[string]int{}}, run.Receive
	if h.Unloaded {
		receive = run.ReceiveUnloaded
	}
	if h.EndCluster == nil {
		h.EndCluster = run.EndCluster
	}

	endClusters := func(ends []ClusterEnd) error {
		for _, end := range ends {
			if err := h.EndCluster(ctx, end); err != nil {
				return err
			}
		}
		return nil
	}
	var handle func(Event) error
	handle = func(event Event) (err error) {
		defer inFlight.Release(1)
		var children []Request
		if event.Request != nil {
			children, err = h.Request(ctx, *event.Request)
		} else {
			err = h.Result(ctx, *event.Result)
		}
		if err != nil {
			return err
		}
		for _, child := range children {
			open.count(Event{Request: &child}, +1)
			group.Go(func() error {
				if err := inFlight.Acquire(ctx, 1); err != nil {
					return err
				}
				return handle(Event{Request: &child})
			})
		}
		open.count(event, -1)
		return endClusters(open.takeEnded())
	}

	group.Go(func() error {
		return receive(ctx, func(event Event) error {
			if event.End != nil {
				return endClusters(open.takeEnded(*event.End))
			}
			if err := inFlight.Acquire(ctx, 1); err != nil {
				return err
			}
			open.count(event, +1)
			group.Go(func() error { return handle(event) })
			return nil
		})
	})
	return group.Wait()
}

// openClusters works out when a cluster has no more Applications to come.
type openClusters struct {
	mu sync.Mutex
	// unfinished counts each cluster's Applications that are being handled.
	unfinished map[string]int
	// parents counts the unfinished Applications that may have children. A child can be on any cluster.
	parents int
	// ending are the clusters that the inputs have ended.
	ending []ClusterEnd
}

func (o *openClusters) count(event Event, change int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if event.Request == nil {
		o.unfinished[event.Result.App.Cluster.Name] += change
	} else if o.unfinished[event.Request.App.Cluster.Name] += change; event.Request.Expander != nil {
		o.parents += change
	}
}

// takeEnded notes more ends from the inputs, and returns the clusters that can now be ended. It returns each only once.
func (o *openClusters) takeEnded(more ...ClusterEnd) (ends []ClusterEnd) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ending = slices.DeleteFunc(append(o.ending, more...), func(end ClusterEnd) bool {
		isDone := o.parents == 0 && o.unfinished[end.Name] == 0
		if isDone {
			ends = append(ends, end)
		}
		return isDone
	})
	return ends
}
