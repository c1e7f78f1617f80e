package task

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// Work handles one Item. It may return more Items, which get the same treatment.
// An error fails the whole task.
type Work func(ctx context.Context, item Item) (done Item, more []Item, err error)

// Each runs work on Items as they arrive, several at once, emits the results,
// and ends each cluster after its last Item.
func Each(ctx context.Context, run Run, work Work) error {
	group, ctx := errgroup.WithContext(ctx)
	// Twice the jobs, so that no slot idles while a finished Item waits to be emitted.
	inFlight := semaphore.NewWeighted(int64(2 * run.Jobs()))
	open := &openClusters{items: map[string]int{}}

	endClusters := func(ends []ClusterEnd) error {
		for _, end := range ends {
			if err := run.EndCluster(ctx, end); err != nil {
				return err
			}
		}
		return nil
	}
	var process func(Item) error
	process = func(item Item) error {
		defer inFlight.Release(1)
		done, more, err := work(ctx, item)
		if err != nil {
			return err
		}
		if err := run.Emit(ctx, done); err != nil {
			return err
		}
		for _, child := range more {
			open.add(child)
			group.Go(func() error {
				if err := inFlight.Acquire(ctx, 1); err != nil {
					return err
				}
				return process(child)
			})
		}
		return endClusters(open.finish(item))
	}

	group.Go(func() error {
		return run.Receive(ctx, func(event Event) error {
			if event.End != nil {
				return endClusters(open.end(*event.End))
			}
			if err := inFlight.Acquire(ctx, 1); err != nil {
				return err
			}
			open.add(*event.Item)
			group.Go(func() error { return process(*event.Item) })
			return nil
		})
	})
	return group.Wait()
}

// openClusters works out when a cluster has no more Items to come.
type openClusters struct {
	mu    sync.Mutex
	items map[string]int
	// parents counts unfinished Items that may yield more, for any cluster at all.
	parents int
	ending  []ClusterEnd
}

func (o *openClusters) add(item Item) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count(item, +1)
}

func (o *openClusters) finish(item Item) []ClusterEnd {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count(item, -1)
	return o.ended()
}

func (o *openClusters) end(end ClusterEnd) []ClusterEnd {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ending = append(o.ending, end)
	return o.ended()
}

func (o *openClusters) count(item Item, change int) {
	o.items[item.App.Cluster.Name] += change
	if item.Children != nil {
		o.parents += change
	}
}

func (o *openClusters) ended() (ends []ClusterEnd) {
	if o.parents > 0 {
		return nil
	}
	o.ending = slices.DeleteFunc(o.ending, func(end ClusterEnd) bool {
		if o.items[end.Name] > 0 {
			return false
		}
		ends = append(ends, end)
		return true
	})
	return ends
}
