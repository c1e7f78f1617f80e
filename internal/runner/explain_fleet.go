package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/report/explain"
	"github.com/sluice-run/sluice/internal/runner/provenance"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/render"
)

// ExplainDiffers prints the values that flags.Key has across the fleet.
func ExplainDiffers(ctx context.Context, o Options, flags ExplainOptions) error {
	return withExplainer(ctx, o, mode{listing: true}, flags, func(e explainer) error {
		var mu sync.Mutex
		var values explain.FleetValues
		collect := func(result task.Result, origin *render.Origin) error {
			for _, chart := range origin.Sources {
				if chart.Type != "helm" {
					continue
				}
				cascade, _, err := provenance.Layers(e.helm, e.tree, result, chart)
				if err != nil {
					return err
				}
				cascade.Masker = e.masker()
				settings := cascade.Settings(e.Key)
				mu.Lock()
				values.Add(result.App.ID(), chart.Source.Name(), settings)
				mu.Unlock()
			}
			return nil
		}
		return e.inspectFleet(ctx, collect, func() error {
			keys := values.ByKey()
			if e.JSON {
				return e.Console.JSON(struct {
					Version int                 `json:"version"`
					Keys    []explain.KeyValues `json:"keys"`
				}{1, keys})
			}
			if e.text().FleetValues(keys); len(keys) == 0 {
				return fmt.Errorf("no Application has the key %s", keypath.Format(e.Key))
			}
			return nil
		})
	})
}

// ExplainReads prints the Applications that read a file or a folder.
func ExplainReads(ctx context.Context, o Options, flags ExplainOptions, name string) error {
	return withExplainer(ctx, o, mode{listing: true}, flags, func(e explainer) error {
		name, err := e.fromRoot(name)
		if err != nil {
			return err
		}
		var mu sync.Mutex
		readers := []explain.Reader{}
		collect := func(result task.Result, origin *render.Origin) error {
			found := provenance.Readers(name, result, origin)
			mu.Lock()
			defer mu.Unlock()
			readers = append(readers, found...)
			return nil
		}
		return e.inspectFleet(ctx, collect, func() error {
			if explain.SortReaders(readers); e.JSON {
				return e.Console.JSON(applicationsJSON[explain.Reader]{1, readers})
			}
			e.text().Readers(name, readers)
			return nil
		})
	})
}

// inspectFleet calls collect for every Application, several at once, and then printAnswer, even if some Applications failed.
func (e explainer) inspectFleet(ctx context.Context, collect func(task.Result, *render.Origin) error, printAnswer func() error) error {
	outcome, err := e.listInto(ctx, func(ctx context.Context, run task.Run) error {
		var group errgroup.Group
		group.SetLimit(run.Jobs())
		err := eachApplication(ctx, run, func(result task.Result) {
			group.Go(func() error {
				origin, err := e.inspect(ctx, run, result)
				if err == nil {
					err = collect(result, origin)
				}
				if err != nil {
					// The answer will lack this Application, so no waiver may hide the error.
					f := finding.From(err, "render-failed")
					f.Final = true
					run.Report(result.App.ID(), f)
				}
				return nil
			})
		})
		return errors.Join(err, group.Wait())
	})
	if err != nil {
		return err
	}
	if outcome.Complete() {
		err = printAnswer()
	}
	if e.Console.Findings(outcome); err != nil {
		return e.fail(err)
	}
	return errIfFailed(outcome)
}
