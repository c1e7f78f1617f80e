package task

import (
	"context"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Request asks for one Application to be rendered.
type Request struct {
	App *application.Application
	// Tree is the revision that App's paths are in.
	Tree *source.Tree
	// Pins are the other revisions and repositories that were read to find App.
	Pins []*source.Tree
	// Definition is nil unless App is an Argo CD Application.
	Definition *Definition
	// Held is true if App is already known to be invalid. It is passed on without being rendered.
	Held bool
	// Unselected is true if --app, --cluster or --shard leaves App out. It is rendered only to find its children, or its CRDs.
	Unselected bool

	// Inline are objects that need no rendering. The objects of App's sources follow them.
	Inline []manifest.Object
	// Combine is set if App's objects are made from those of other Applications, as a bootstrap's are.
	Combine *Combination
	// Expander is set if App may be a parent, that is, if it may render other Applications.
	Expander Expander
	// RendersChild is set with Expander. It is false for the name of an Application or ApplicationSet that is left to Argo CD.
	RendersChild func(name string) bool
	// Preview returns the children that the Expander would find in objects, as Unselected Requests. It records no owner. It may be nil.
	Preview func(ctx context.Context, rendered *application.Application, objects []manifest.Object) []Request
}

// Result returns the Result of the Request before anything is rendered.
func (r Request) Result() Result {
	return Result{App: r.App, Tree: r.Tree, Pins: r.Pins, Definition: r.Definition, Held: r.Held}
}

// Combination makes one Application's objects from those of several others. It is never published.
type Combination struct {
	// Parts are rendered for this Combination alone.
	Parts []Request
	Join  func(parts []Result) ([]manifest.Object, error)
}

// Expander finds the children of one Application. The Requests that it returns join the render queue.
// Each task that renders the Application calls it, and all get the same answer.
type Expander interface {
	// Children is called if the Application rendered. It gets no objects if the result
	// cache knows that none of them is an Application or ApplicationSet. rendered is the App of its Result.
	Children(ctx context.Context, rendered *application.Application, objects []manifest.Object) ([]Request, error)
	// Finish is called last, even if the Application failed. It returns Applications that were waiting to see whether this one
	// lists them. unreported are the errors that were kept out of the report because the Application was only searched for children.
	Finish(unreported []finding.Finding) []Request
}
