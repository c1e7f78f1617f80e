package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/task"
)

// RenderEarlier renders some Applications at an earlier source commit, and passes the Results to sink.
// What it can't render is left out.
type RenderEarlier func(ctx context.Context, commit string, ids []application.ID, sink task.Task)

// sealed returns what the commits rendered for the Applications' Secrets.
func (render RenderEarlier) sealed(ctx context.Context, sources map[string][]application.ID) map[application.ID]*seal.Sealed {
	found := map[application.ID]*seal.Sealed{}
	for _, commit := range slices.Sorted(maps.Keys(sources)) {
		rendered := sealedByApplication{}
		render(ctx, commit, sources[commit], rendered)
		for _, id := range sources[commit] {
			found[id] = rendered[id]
		}
	}
	return found
}

// sealedByApplication is a task that seals the manifests it receives, and keeps only what a comparison needs.
type sealedByApplication map[application.ID]*seal.Sealed

func (s sealedByApplication) Run(ctx context.Context, run task.Run) error {
	return run.Receive(ctx, func(event task.Event) error {
		if event.Result == nil || event.Result.Held {
			return nil
		}
		if out, err := event.Result.Seal(); err == nil {
			s[event.Result.App.ID()] = out.Sealed
		}
		return nil
	})
}
