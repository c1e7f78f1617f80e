package render

import (
	"context"

	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
)

// inlineSource returns the Request's Inline objects, which need no rendering.
type inlineSource struct{ *resolvedSource }

func (inlineSource) findInputs(context.Context) (*inputSet, error) { return nil, nil }

func (s inlineSource) render(context.Context) (helm.Result, *inputSet, error) {
	inputs := &inputSet{digest: reuse.Digest("given", s.request.App.File, reuse.Index(s.request.Inline))}
	inputs.add(s.request.App.File, inputs.digest)
	return helm.Result{Objects: s.request.Inline}, inputs, nil
}

func (inlineSource) inspect(_ context.Context, into *Inspection) error {
	into.Type = "directory"
	return nil
}
