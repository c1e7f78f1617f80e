// Package appset expands an ApplicationSet into the Applications that Argo CD's controller would make of it.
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

// Options is what a set is expanded against.
type Options struct {
	Version argoversion.Version
	// Inventory may be empty. A clusters generator is then an error.
	Inventory inventory.Inventory
	// Tree gives a git generator's repository. It is called on Generate's own goroutine.
	Tree func(ctx context.Context, url, revision string) (*source.Tree, error)
	// Supplied answers for the generators that need a live service.
	Supplied Supplied
	// Projects are the AppProjects that exist. If there are none, any project is accepted.
	Projects []string
	// NewGlobbing is Argo CD's applicationsetcontroller.enable.new.git.file.globbing.
	NewGlobbing bool
	// Runtime is where templates run, and is nil for this process. Its workers must serve Op.
	Runtime worker.Runtime
}

// Result is what a set yields, in an order that is the same every time.
type Result struct {
	Applications []Application
	// Invalid are those that Argo CD would skip, leaving them as they are. Each name stands once.
	Invalid []Invalid
	// Partial is whether Kubernetes would refuse one of Invalid. Argo CD then deletes none of the set's earlier
	// Applications, and nor may the caller: the one refused may be an old one under a new name.
	// It is also set by a generator that is misspelt, which may have given some until now.
	Partial bool
	// NeverDeletes is whether the set's applicationsSync policy keeps the Applications that it no longer generates.
	NeverDeletes bool
	Warnings     []finding.Finding
}

// Application is one generated Application. Its namespace is the set's.
type Application struct {
	Name string
	// JSON is the whole object, with apiVersion and kind.
	JSON []byte
}

// Invalid is an Application that can't be used, and why.
type Invalid struct {
	Application
	Cause finding.Finding
}

// Op is the work that Generate sends to Options.Runtime, for a task kind's Ops.
func Op() worker.Handler { return newOp() }

// Generate expands an ApplicationSet, given as JSON. An error is a finding, or else the end of ctx, and holds the whole set.
// A finding that has no File is about the set itself, and the caller knows where that stands.
func Generate(ctx context.Context, set []byte, options Options) (Result, error) {
	in := unit{
		Set: set, Version: options.Version, Clusters: options.Inventory.Registered(),
		Supplied: options.Supplied, Projects: options.Projects, Listings: map[string][]listed{},
	}
	files := worker.Files{}
	// A worker has no git, and what a matrix asks of git may depend on its templates.
	// So the worker says what it lacks, and starts again once that has been added.
	for {
		out, err := newOp().Call(ctx, options.Runtime, in, files)
		switch {
		case err != nil && ctx.Err() != nil:
			return Result{}, err
		case err != nil:
			return Result{}, finding.From(err, ruleTemplate)
		case out.Problem != nil:
			return Result{}, *out.Problem
		case len(out.Wanted) == 0:
			return out.Result, nil
		}
		for _, query := range out.Wanted {
			if in.Listings[query.key()], err = query.answer(ctx, options, files); err != nil {
				return Result{}, finding.From(err, ruleGenerator)
			}
		}
	}
}

// unit is all that an expansion reads.
type unit struct {
	Set      []byte
	Version  argoversion.Version
	Clusters inventory.Inventory
	Supplied Supplied
	Projects []string
	// Listings answer the queries made so far, by key.
	Listings map[string][]listed
}

// outcome has one of its fields set.
type outcome struct {
	Result  Result
	Problem *finding.Finding
	Wanted  []gitQuery
}

func newOp() *worker.Op[unit, outcome] {
	return worker.NewOp("appset", func(ctx context.Context, in unit, files worker.Files) (outcome, error) {
		x := &expansion{unit: in, files: files}
		result, err := x.run(ctx)
		switch {
		case errors.Is(err, errWanting):
			return outcome{Wanted: x.wanted}, nil
		case err != nil && ctx.Err() != nil:
			return outcome{}, fmt.Errorf("expanding an ApplicationSet: %w", context.Cause(ctx))
		case err != nil:
			return outcome{Problem: new(finding.From(err, ruleGenerator))}, nil
		}
		return outcome{Result: result}, nil
	})
}
