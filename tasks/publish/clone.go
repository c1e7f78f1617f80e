package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// seenRefs record where origin's branches were. That shortens the next fetch, and tells origin's commits from the user's.
const seenRefs = "refs/sluice/seen/"

// updateClone moves the clone's own refs. After a push they are only a convenience.
func (a *attempt) updateClone(ctx context.Context) error {
	if a.target != a.deps.Checkout {
		return nil
	}
	if a.deps.Push {
		// The branch is already pushed, so an interrupt must not make the run report a failure.
		ctx = context.WithoutCancel(ctx)
	}
	err := a.moveLocalRefs(ctx)
	if err != nil && a.deps.Push {
		a.warnings = append(a.warnings, finding.Warningf(ruleLocal, "the push succeeded, but this clone's branch was not moved: %v", err))
		return nil
	}
	return err
}

func (a *attempt) moveLocalRefs(ctx context.Context) error {
	refs := maps.Clone(a.refs)
	if a.localFormer != "" {
		refs[a.formerRef()] = ""
	}
	for ref, id := range a.refs {
		if ref == a.stateRef() {
			continue
		}
		name := ref[len(heads):]
		if a.deps.Push {
			refs[seenRefs+name] = id
		} else if a.originAnswered {
			refs[seenRefs+name] = a.remote[ref]
		}
		if a.local[ref] == "" || a.local[ref] == id {
			continue
		}
		wouldLose, err := a.target.HasCommitsWithout(ctx, branch.SourceTrailer, a.local[ref], id, a.local[seenRefs+name])
		if err != nil {
			return err
		}
		if !wouldLose {
			continue
		}
		f := finding.Errorf(ruleLocal, "this clone's branch %s has commits that origin's lacks and Sluice didn't make, so it was left as it is", name).
			Fix("Rebase them on origin's branch and push them, or delete the local branch.")
		if !a.deps.Push {
			return f
		}
		f.Severity = finding.Warning
		a.warnings = append(a.warnings, f)
		delete(refs, ref)
	}
	// If this run is killed, the next one removes the lock files that git left for these refs.
	if err := a.lock.MayLock(slices.Collect(maps.Keys(refs))...); err != nil {
		return err
	}
	return a.target.UpdateRefs(ctx, refs, a.local)
}
