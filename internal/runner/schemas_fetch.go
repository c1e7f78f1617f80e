package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/validate"
)

// DefaultCatalog is the public catalog of JSON schemas that `sluice schemas fetch` reads unless it is given a source.
const DefaultCatalog = "https://raw.githubusercontent.com/datreeio/CRDs-catalog/main"

// FetchOptions are the flags of `sluice schemas fetch`.
type FetchOptions struct {
	Catalogs []string
	Chart    ChartOptions
	Update   bool
}

// FetchSchemas vendors a schema for each custom kind that the validate task has no other schema for.
func FetchSchemas(ctx context.Context, o Options, flags FetchOptions) error {
	addresses := flags.Catalogs
	if len(addresses) == 0 && flags.Chart.Name == "" {
		addresses = []string{DefaultCatalog}
	}
	f := &schemaFetch{FetchOptions: flags, needed: map[string]string{}}
	for _, address := range addresses {
		catalog, err := validate.ParseCatalog(address)
		if err != nil {
			return fmt.Errorf("--catalog %q %w", redact.URLs(address), err)
		}
		f.catalogs = append(f.catalogs, catalog)
	}
	return withSession(ctx, o, mode{runsAnyTool: true, onMissingSchema: f.need}, func(s *session) error {
		f.session = s
		return f.run(ctx)
	})
}

// schemaFetch is one run of the command.
type schemaFetch struct {
	*session
	FetchOptions
	catalogs []validate.Catalog

	mu sync.Mutex
	// needed maps each "group/version/Kind" to the Kubernetes version of a cluster that needs it.
	needed  map[string]string
	fetched []vendored.Schema
	// missing are the kinds that no source has. failures has a line for each that couldn't be fetched.
	missing, failures []string
}

func (f *schemaFetch) need(kind, kubeVersion string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.needed[kind] = max(f.needed[kind], kubeVersion)
}

func (f *schemaFetch) run(ctx context.Context) error {
	if !f.hasWorkingTree() {
		return errors.New("schemas fetch needs the working tree of a git repository")
	}
	result, err := f.findNeeded(ctx)
	if err != nil {
		return err
	}
	if f.Console.Findings(result); !result.Complete() {
		f.Console.Info("Not everything could be rendered, so nothing was written.")
		return ErrFailed
	}
	inChart, err := f.chartSchemas(ctx, f.Chart)
	if err != nil {
		return f.printFinding(err)
	}
	var group errgroup.Group
	group.SetLimit(8)
	for kind := range f.needed {
		group.Go(func() error { f.fetch(ctx, kind, inChart); return context.Cause(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	isPartial := f.Pipeline != nil || !f.Filter.IsZero() || result.Failed()
	update, err := f.vendored.WithSchemas(f.fetched, func(kind string) bool { return isPartial || f.needed[kind] != "" }, f.Update)
	if err == nil && len(update.Changes()) > 0 {
		err = f.applyVendorUpdate(ctx, update, false)
	}
	if err != nil {
		return f.printFinding(err)
	}
	f.printOutcome()
	if result.Failed() {
		f.Console.Info("Some Applications have errors, so their kinds may be missing, and nothing was removed.")
	}
	if result.Failed() || len(f.failures) > 0 {
		return ErrFailed
	}
	return nil
}

// findNeeded renders, and has the validate tasks look for schemas. No other check runs.
func (f *schemaFetch) findNeeded(ctx context.Context) (*report.Report, error) {
	if !slices.ContainsFunc(f.graph.Steps(), func(step pipelines.Step) bool { return step.Kind == "validate" }) {
		return nil, fmt.Errorf("the pipeline %q has no validate task, so it would use no schemas", f.graph.Name)
	}
	graph := f.graph.Without(task.Publication)
	graph.Swap(task.CheckedManifests, func(kind string, original task.Task) task.Task {
		if kind == "validate" {
			return original
		}
		return taskFunc(func(ctx context.Context, run task.Run) error {
			return task.Each(ctx, run, task.Handlers{Result: run.Emit, Unloaded: true})
		})
	})
	return f.execute(ctx, graph)
}

// fetch prefers the chart, then an intact copy, and then the catalogs. No catalog replaces an intact CRD, which checks more.
func (f *schemaFetch) fetch(ctx context.Context, kind string, inChart map[string]vendored.Schema) {
	schema, isInChart := inChart[kind]
	locked, damage := f.vendored.Schema(kind)
	var err error
	switch isIntact := locked != nil && damage == nil; {
	case isInChart:
	case isIntact && (!f.Update || locked.Chart != "" || len(f.catalogs) == 0):
		return
	default:
		if schema, err = f.fromCatalogs(ctx, kind, locked); isIntact && errors.Is(err, fs.ErrNotExist) {
			return
		} else if damage != nil && errors.Is(err, fs.ErrNotExist) {
			err = damage
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err == nil:
		f.fetched = append(f.fetched, schema)
	case errors.Is(err, fs.ErrNotExist):
		f.missing = append(f.missing, kind)
	default:
		f.failures = append(f.failures, fmt.Sprintf("%s: %v", kind, err))
	}
}

// fromCatalogs returns fs.ErrNotExist if none has the kind. Without --catalog, a locked schema comes from where it came before.
func (f *schemaFetch) fromCatalogs(ctx context.Context, kind string, locked *vendored.Schema) (vendored.Schema, error) {
	var addresses []string
	if locked != nil && len(f.Catalogs) == 0 {
		if locked.Chart == "" {
			addresses = []string{locked.URL}
		}
	} else {
		for _, catalog := range f.catalogs {
			if address, ok := catalog.Address(kind, f.needed[kind]); ok {
				addresses = append(addresses, address)
			}
		}
	}
	for _, address := range addresses {
		if f.Offline {
			return vendored.Schema{}, fmt.Errorf("%s is not available with --offline", redact.URLs(address))
		}
		if data, err := validate.DownloadSchema(ctx, address); !errors.Is(err, fs.ErrNotExist) {
			return vendored.Schema{Kind: kind, URL: address, Data: data}, err
		}
	}
	return vendored.Schema{}, fs.ErrNotExist
}

func (f *schemaFetch) printOutcome() {
	for _, kind := range slices.Sorted(slices.Values(f.missing)) {
		f.Console.Print("%-9s%s", "missing", report.Printable(kind))
	}
	for _, line := range slices.Sorted(slices.Values(f.failures)) {
		f.Console.Print("%-9s%s", "failed", report.Printable(line))
	}
	if len(f.needed) == 0 {
		f.Console.Info("No kind needs a vendored schema.")
		return
	}
	found := len(f.needed) - len(f.missing) - len(f.failures)
	f.Console.Info("%s has a schema for %d of the %s that had none.", vendored.LockFile, found, words.Count(len(f.needed), "kind"))
	if len(f.missing) > 0 {
		f.Console.Info(`For the missing ones, name the chart that has their CustomResourceDefinitions with --chart, put those in schemas/crds, or run "sluice schemas pull".`)
	}
}
