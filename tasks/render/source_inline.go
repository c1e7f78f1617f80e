package render

import (
	"context"

	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
)

// given is the objects that an Item came with.
type given struct{ *located }

func (given) identify(context.Context) (*identity, error) { return nil, nil }

func (g given) render(context.Context) (helm.Result, *identity, error) {
	id := &identity{digest: reuse.Digest("given", g.item.App.File, reuse.Index(g.item.Inline))}
	id.add(g.item.App.File, id.digest)
	return helm.Result{Objects: g.item.Inline}, id, nil
}

func (given) inspect(_ context.Context, into *Inspection) error {
	into.Type = "directory"
	return nil
}
