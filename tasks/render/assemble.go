package render

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// assemble gives item the objects that its Join makes of its Parts, or else holds it.
// A part answers for its findings under its own name, so that its waivers apply.
func (r *render) assemble(ctx context.Context, run task.Run, item *task.Item) {
	parts := slices.Clone(item.Parts)
	var failures []finding.Finding
	for i := range parts {
		r.settle(ctx, run, &parts[i])
		if parts[i] = parts[i].Loaded(ctx); parts[i].Held {
			failures = append(failures, finding.Errorf(ruleFailed, "it is made from %s, which failed", parts[i].App.Name).Fix("Correct that first."))
		}
	}
	if failures == nil {
		var err error
		if item.Objects, err = item.Join(parts); err != nil {
			failures = []finding.Finding{finding.From(err, ruleFailed)}
		}
	}
	if failures != nil {
		item.Held = ctx.Err() != nil || r.report(run, *item, finding.Finalize(failures))
		return
	}
	var contents []string
	for _, object := range item.Objects {
		contents = append(contents, object.File, object.Digest)
	}
	item.InputDigest, item.Reason = reuse.Digest(contents), "it is joined from other Applications"
	if slices.ContainsFunc(parts, func(part task.Item) bool { return part.InputDigest == "" }) {
		// It rests on a lookup.
		item.InputDigest = ""
	}
}
