// Package appset expands an ApplicationSet into the Applications that Argo CD's ApplicationSet controller would generate.
package appset

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Options holds the inputs of an expansion, other than the ApplicationSet itself.
type Options struct {
	Version argoversion.Version
	// Inventory may be empty. A clusters generator is then an error.
	Inventory inventory.Inventory
	// InventoryIncomplete is true if some of its entries can't be read. A clusters generator is then an error too.
	InventoryIncomplete bool
	// Tree returns the files of a git generator's repository. It is called on the goroutine that called Generate.
	Tree func(ctx context.Context, url, revision string) (*source.Tree, error)
	// Edits is nil unless the set is expanded from edited files.
	Edits Edits
	// Supplied holds parameters for the generators that would otherwise need a live service.
	Supplied Supplied
	// Projects are the AppProjects that exist. If there are none, any project is accepted.
	Projects []string
	// NewGlobbing is Argo CD's applicationsetcontroller.enable.new.git.file.globbing.
	NewGlobbing bool
	// Runtime is where templates are executed, or nil for this process. Its workers must serve Op.
	Runtime worker.Executor
}

// Edits change what git generators read.
type Edits interface {
	// Restore returns the path that a generator's pattern stands for.
	Restore(pattern string) string
	// Read returns the content to use for a file that a generator matches.
	Read(*source.Tree, source.Content) []byte
}

// Result is the output of an ApplicationSet, in a deterministic order.
type Result struct {
	Applications []Application
	// Invalid lists the Applications that Argo CD would skip and leave unchanged. Each name appears once.
	Invalid []Invalid
	// BlocksRemovals is true if the caller must not delete any Application that the set generated earlier. There are two causes. Kubernetes would
	// reject one of Invalid, which may be an old Application under a new name; Argo CD then deletes nothing either. Or a generator's name
	// is misspelt, and that generator may have produced Applications until now.
	BlocksRemovals bool
	// NeverDeletes is true if the set's applicationsSync policy keeps Applications that are no longer generated.
	NeverDeletes bool
	Warnings     []finding.Finding
}

// Application is one generated Application. Its namespace is the set's.
type Application struct {
	Name string
	// JSON is the whole object, with apiVersion and kind.
	JSON []byte
	// Patched is the object as the set's templatePatch left it, with any metadata that Argo CD drops. It is nil if there is no patch.
	Patched []byte
}

// Invalid is an Application that can't be used, and why.
type Invalid struct {
	Application
	Cause finding.Finding
}

// Op returns the worker operation that Generate calls on Options.Runtime. A task kind that calls Generate lists it in its Ops.
func Op() worker.Handler { return newOp() }

// Generate expands an ApplicationSet, given as JSON. An error applies to the whole set, and is a finding unless ctx was cancelled.
// A finding with no File is about the ApplicationSet itself, and the caller should add its position.
func Generate(ctx context.Context, set []byte, options Options) (Result, error) {
	in := request{
		Set: set, Version: options.Version, Clusters: options.Inventory.Registered(), ClustersIncomplete: options.InventoryIncomplete,
		Supplied: options.Supplied, Projects: options.Projects, Listings: map[string][]gitEntry{},
	}
	files := worker.Files{}
	// A worker can't run git, and in a matrix the git queries may depend on templates. So the worker returns the queries that it needs,
	// and is called again with their results.
	for {
		out, err := newOp().Call(ctx, options.Runtime, in, files)
		switch {
		case err != nil && ctx.Err() != nil:
			return Result{}, err
		case err != nil:
			return Result{}, finding.From(err, ruleTemplate)
		case out.Problem != nil:
			return Result{}, *out.Problem
		case len(out.Queries) == 0:
			return out.Result, nil
		}
		for _, query := range out.Queries {
			if in.Listings[query.key()], err = query.run(ctx, options, files); err != nil {
				return Result{}, finding.From(err, ruleGenerator)
			}
		}
	}
}

// request is the input of the worker operation.
type request struct {
	Set      []byte
	Version  argoversion.Version
	Clusters inventory.Inventory
	Supplied Supplied
	Projects []string
	// ClustersIncomplete is Options.InventoryIncomplete.
	ClustersIncomplete bool
	// Listings holds the results of the git queries so far, by gitQuery.key.
	Listings map[string][]gitEntry
}

// response is the output of the worker operation. Only one field is set. Queries asks the caller to run them and call again.
type response struct {
	Result  Result
	Problem *finding.Finding
	Queries []gitQuery
}

func newOp() *worker.Op[request, response] {
	return worker.NewOp("appset", func(ctx context.Context, in request, files worker.Files) (response, error) {
		x := &expansion{request: in, files: files}
		result, err := x.run(ctx)
		switch {
		case errors.Is(err, errNeedsListing):
			return response{Queries: x.missingQueries}, nil
		case err != nil && ctx.Err() != nil:
			return response{}, fmt.Errorf("expanding an ApplicationSet: %w", context.Cause(ctx))
		case err != nil:
			return response{Problem: new(finding.From(err, ruleGenerator))}, nil
		}
		return response{Result: result}, nil
	})
}
