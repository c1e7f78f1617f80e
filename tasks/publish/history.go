package publish

import (
	"cmp"
	"context"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// history implements branch.History with git. It is made after the state is read,
// so what it learns from origin is never older than the state.
type history struct {
	repo   *git.Repo
	source string
	// tip is the commit of origin's source branch, or empty if that isn't known.
	tip    string
	online bool
	// isCurrent is true if source is where the branch or tag that the run renders is now.
	isCurrent bool

	newer    memo.Map[string, bool]
	pinNewer memo.Map[[3]string, bool]
}

const ruleOffBranch = "publish-off-branch"

// history returns the source's history, given the target's refs on origin. It also refuses to push from a commit that the source branch lacks.
func (a *attempt) history(ctx context.Context, remote git.Refs) (*history, error) {
	h := &history{repo: a.sourceRepo, source: a.provenance.SourceCommit}
	ref := heads + a.source.Branch
	if a.sourceRepo == a.target {
		if h.online = a.originAnswered; h.online {
			h.tip = remote[ref]
		}
	} else if h.online = h.repo.OriginURL(ctx) != ""; h.online {
		refs, err := h.repo.RemoteRefsLike(ctx, ref)
		if err != nil {
			return nil, fetchFailure(ctx, err)
		}
		h.tip = refs[ref]
	}
	tip := h.tip
	if !h.online && (a.deps.Push || !a.hasOrigin || a.sourceRepo != a.target) {
		// A source with no origin has only its own branch.
		tip, _ = h.repo.Commit(ctx, ref)
	}
	if h.isCurrent = h.source == tip; a.source.URL != "" && a.deps.Checkout != nil && a.source.Tree.Ref != ref {
		h.isCurrent = a.isAtRevision(ctx)
	}
	if !a.deps.Push || a.deps.AllowOffBranch {
		return h, nil
	}
	if isOn, err := h.isInHistoryOf(ctx, h.source, tip); isOn || err != nil {
		return h, err
	}
	return nil, finding.Errorf(ruleOffBranch, "commit %.7s is not on origin's source branch, %s, so its manifests are not pushed", h.source, a.source.Branch).
		Fix("Merge and push it first, set the variable source_branch if that is the wrong branch, or run with --allow-off-branch.")
}

// isAtRevision reports whether the revision that the configuration names for another repository is still the source commit.
func (a *attempt) isAtRevision(ctx context.Context) bool {
	for revision, commit := range a.deps.Commits.Resolved() {
		if revision.URL == redact.URLs(a.source.URL) && commit == a.source.Tree.Commit && a.source.Tree.Ref != "" {
			if now, _ := a.sourceRepo.CurrentCommit(ctx, revision.Name); now != commit {
				return false
			}
		}
	}
	return true
}

func (h *history) relate(ctx context.Context, a, b, tip string) (git.Relation, error) {
	relation, err := h.repo.RelateFetching(ctx, a, b, tip)
	if err != nil {
		return relation, fetchFailure(ctx, err)
	}
	return relation, nil
}

// isInHistoryOf reports whether commit is tip or one of its ancestors.
func (h *history) isInHistoryOf(ctx context.Context, commit, tip string) (bool, error) {
	isIn, err := h.repo.IsInHistory(ctx, commit, tip, h.tip)
	if err != nil {
		return false, fetchFailure(ctx, err)
	}
	return isIn, nil
}

func (h *history) Newer(ctx context.Context, commit string) (bool, error) {
	if h.isCurrent {
		// Any commit that seems to be later was dropped by a reset, or never merged.
		return false, nil
	}
	return h.newer.Get(commit, func() (bool, error) {
		relation, err := h.relate(ctx, h.source, commit, h.tip)
		if err != nil || relation != git.Unrelated {
			return relation == git.Before, err
		}
		// Each side of a merge lacks the other's changes. The first one to publish stays until the merge is published.
		// A commit that origin no longer has can't be placed, so it stays until the tip is published.
		if _, found := h.repo.Commit(ctx, commit); found {
			if isMerged, err := h.isInHistoryOf(ctx, commit, h.tip); !isMerged {
				return false, err
			}
		}
		return h.isInHistoryOf(ctx, h.source, h.tip)
	})
}

// latest reduces the source commits in a branch's history, oldest first, to those that can supersede a run.
func (h *history) latest(ctx context.Context, commits []string) ([]string, error) {
	if len(commits) < 2 {
		return commits, nil
	}
	if h.tip != "" {
		if err := h.repo.FetchAncestors(ctx, h.tip); err != nil {
			return nil, fetchFailure(ctx, err)
		}
	}
	latest, err := h.repo.Latest(ctx, commits)
	last := commits[len(commits)-1]
	if _, found := h.repo.Commit(ctx, last); !found {
		latest = append(latest, last)
	}
	return latest, err
}

func (h *history) PinNewer(ctx context.Context, ref, ours, theirs string) (bool, error) {
	return h.pinNewer.Get([3]string{ref, ours, theirs}, func() (_ bool, err error) {
		var remote git.Refs
		if h.online {
			if remote, err = h.repo.RemoteRefsLike(ctx, ref, ref+"^{}"); err != nil {
				return false, fetchFailure(ctx, err)
			}
		}
		local, _ := h.repo.Commit(ctx, ref)
		// The ref's current position counts more than ancestry, because a branch can be reset and a tag moved.
		now := cmp.Or(remote[ref], local)
		if now == ours || now == theirs {
			return now == theirs, nil
		}
		relation, err := h.relate(ctx, ours, theirs, remote[ref])
		if err != nil || relation != git.Unrelated || now == "" {
			return relation == git.Before, err
		}
		return h.repo.IsAncestor(ctx, theirs, now)
	})
}
