package render

import (
	"context"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// reuse gives item an earlier result, if there is one for the same inputs. The objects are read only if a task needs them.
func (j *job) reuse(run task.Run, item *task.Item, id *identity) *reuse.Render {
	record, load := j.workspace.Memory.Find(item.App.ID(), id.digest)
	if record == nil || !slices.Equal(record.Omitted, postrender.Omitted(*item, record.Secrets, j.workspace.Waivers)) {
		return nil
	}
	isWhole := !record.Varies && len(record.Omitted) == 0
	if record.Parent && item.Children != nil {
		// Its children are found among its objects.
		objects, err := load()
		if err != nil || !isWhole {
			return nil
		}
		item.Objects, item.InputDigest, item.Reused = objects, record.InputDigest(), true
		return record
	}
	item.InputDigest = record.InputDigest()
	bare := *item
	afresh := once(func(ctx context.Context) task.Item {
		rendered := bare
		if _, failures := j.renderInto(ctx, &rendered); failures != nil {
			rendered.Objects, rendered.Held = nil, j.report(run, rendered, finding.Finalize(failures))
		}
		return rendered
	})
	if !isWhole {
		item.Afresh = afresh
	}
	loaded := *item
	item.Stored = &task.Stored{Count: record.Count(), Load: once(func(ctx context.Context) task.Item {
		var err error
		if loaded.Objects, err = load(); err != nil {
			// What is stored has been lost, or has waived fields carried into it.
			return afresh(ctx)
		}
		return loaded
	})}
	return record
}

func isReused(item task.Item) bool { return item.Stored != nil || item.Reused }

// once shares one result among the tasks that ask for it.
func once(get func(context.Context) task.Item) func(context.Context) task.Item {
	var first sync.Once
	var item task.Item
	return func(ctx context.Context) task.Item {
		first.Do(func() { item = get(ctx) })
		return item
	}
}
