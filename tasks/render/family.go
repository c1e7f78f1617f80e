package render

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

// each is task.Each for Items that may be parents. work gets those that are wanted for their own sake.
func (r *render) each(ctx context.Context, run task.Run, work func(context.Context, task.Run, task.Item) (task.Item, []task.Item, error)) error {
	var given atomic.Bool
	err := task.Each(ctx, selectedOnly{run}, func(ctx context.Context, item task.Item) (done task.Item, more []task.Item, err error) {
		given.Store(true)
		quiet := &muted{Run: run}
		switch {
		case !item.Unselected && !r.workspace.Listing:
			if done, more, err = work(ctx, run, item); err != nil {
				return done, nil, err
			}
		case item.Children != nil:
			done, more = item, r.settle(ctx, quiet, new(item))
		default:
			done = item
		}
		if item.Settled != nil {
			more = append(more, item.Settled(ctx, quiet.errors)...)
		}
		done.Children, done.Settled = nil, nil
		return done, more, context.Cause(ctx)
	})
	if err == nil && !given.Load() && r.workspace.Filter.IsZero() {
		return r.workspace.Lineage.Nothing()
	}
	return err
}

type selectedOnly struct{ task.Run }

func (s selectedOnly) Emit(ctx context.Context, item task.Item) error {
	if item.Unselected {
		return nil
	}
	return s.Run.Emit(ctx, item)
}

// muted keeps findings out of the report.
type muted struct {
	task.Run
	mu     sync.Mutex
	errors []finding.Finding
}

func (m *muted) Report(_ application.ID, findings ...finding.Finding) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range findings {
		if f.Severity == finding.Error {
			m.errors = append(m.errors, f)
		}
	}
	return finding.HasError(findings)
}
