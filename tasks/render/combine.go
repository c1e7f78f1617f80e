package render

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// combine renders the parts of a task.Combination and joins them.
// A part's findings are reported under its own name, so that its waivers apply.
func (r *renderTask) combine(ctx context.Context, run task.Run, request task.Request) task.Result {
	var parts []task.Result
	var failures []finding.Finding
	for _, each := range request.Combine.Parts {
		part, _ := r.renderOrReuse(ctx, run, each)
		if part = part.Loaded(ctx); part.Held {
			failures = append(failures, finding.Errorf(ruleFailed, "the Application includes the objects of %s, which failed", part.App.Name).Fix("Fix that Application first."))
		}
		parts = append(parts, part)
	}
	result := request.Result()
	if failures == nil {
		var err error
		if result.Objects, err = request.Combine.Join(parts); err != nil {
			failures = []finding.Finding{finding.From(err, ruleFailed)}
		}
	}
	if failures != nil {
		result.Held = ctx.Err() != nil || report(run, request, finding.Finalize(failures))
		return result
	}
	var contents []string
	for _, object := range result.Objects {
		contents = append(contents, object.File, object.Digest)
	}
	// A part without a digest used a Helm lookup, so the whole must not be cached either.
	if !slices.ContainsFunc(parts, func(part task.Result) bool { return part.InputDigest == "" }) {
		result.InputDigest = reuse.Digest(contents)
	}
	result.Reason = "it combines the objects of other Applications"
	return result
}
