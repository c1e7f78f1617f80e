package publish

import (
	"context"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/task"
)

// planner wraps plan.Make with its I/O. `run`, `check`, `diff` and `render --out` all use it.
type planner struct {
	branch.Store
	// blobID returns the id that the Store would assign to content.
	blobID func(content []byte) string
}

// ID implements branch.Blobs.
func (p planner) ID(content []byte) string { return p.blobID(content) }

// plan asks git which runs are newer, makes the plan, and stores the blobs that it adds. It moves no ref.
func (p planner) plan(ctx context.Context, from *branch.Snapshot, rendered *branch.Fleet, run branch.Run, rules rules) (made plan.Plan, err error) {
	if err := p.Flush(); err != nil {
		return made, err
	}
	blobs := cancelableBlobs{p, ctx}
	published, err := from.Fleet(blobs)
	if err != nil {
		return made, err
	}
	if rules.Scope, err = run.Scope(ctx, from, published, rendered); err != nil {
		return made, err
	}
	if rules.renderEarlier != nil {
		rules.Sealing.Earlier = rules.renderEarlier.sealed(ctx, plan.SourcesToCompare(from.State, rendered, rules.Scope, rules.Sealing.Key))
	}
	if made, err = plan.Make(plan.Side{Fleet: published, Blobs: blobs, Snapshot: from}, plan.Side{Fleet: rendered, Blobs: blobs}, rules.Rules); err != nil {
		return made, err
	}
	return made, made.Files.PendingBlobs.Store(ctx, p.Store)
}

// rules are plan.Rules, and the means to complete them once the branch has been read.
type rules struct {
	plan.Rules
	renderEarlier RenderEarlier
}

// rules returns what the settings and the command allow a plan to change.
func (s *settings) rules(ctx context.Context, deps Deps) rules {
	readFile := func(commit, name string) string {
		if deps.Checkout == nil || deps.Checkout.FetchMissing(ctx, commit) != nil {
			return ""
		}
		content, _ := deps.Checkout.Run(ctx, "cat-file", "blob", commit+":"+name) // The commit may lack the file.
		return content
	}
	return rules{plan.Rules{
		Consent: plan.Consent{All: deps.AllowRemoval, Removals: deps.Removals, ReadFile: readFile}, MaxRemovals: s.maxRemovals, ProtectedKinds: s.protectedKinds,
		Now: deps.Started, Waivers: deps.Waivers, ArgoCD: deps.ArgoCD, Sealing: plan.Sealing{Key: deps.SealingKey},
	}, deps.RenderEarlier}
}

// cancelableBlobs fails once ctx is done, which is how a long plan.Make is interrupted.
type cancelableBlobs struct {
	branch.Blobs
	ctx context.Context
}

func (b cancelableBlobs) Get(id string) ([]byte, error) {
	if b.ctx.Err() != nil {
		return nil, context.Cause(b.ctx)
	}
	return b.Blobs.Get(id)
}

// setStatuses marks in the report the Applications that a plan holds or removes.
func setStatuses(run task.Run, made plan.Plan) {
	for _, id := range made.Held {
		run.SetStatus(id, task.Held)
	}
	for _, change := range made.Applications {
		if change.Verb == plan.Removed {
			run.SetStatus(change.ID, task.Removed)
		}
	}
}
