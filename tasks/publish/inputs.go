package publish

import (
	"context"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// inputs returns all that the run has read besides its source commit.
func (p *publication) inputs(ctx context.Context) []input.Input {
	inputs := p.deps.Inputs()
	for _, src := range p.sources {
		repo, err := p.deps.Checkout, error(nil)
		if src.URL != "" {
			repo, err = p.deps.Remotes.Get(ctx, src.URL)
		}
		if inputs = append(inputs, src.Inputs.All()...); err == nil {
			inputs = append(inputs, p.revisionsOf(src, repo)...)
		}
	}
	if p.source.URL != "" && p.deps.Checkout != nil {
		inputs = append(inputs, p.configurationCommit())
	}
	return input.Unique(inputs)
}

// revisionsOf returns the branches, tags and ranges that fetch tasks have resolved in a source's repository.
func (p *publication) revisionsOf(src *source.Source, repo *git.Repo) (inputs []input.Input) {
	for revision, commit := range p.deps.Commits.Resolved() {
		isCommit := git.MayBeCommit(revision.Name) && strings.HasPrefix(commit, strings.ToLower(revision.Name))
		isSourceCommit := revision.URL == redact.URLs(p.source.URL) && revision.URL != "" && revision.Name == p.source.Branch
		if revision.URL != redact.URLs(src.URL) || isCommit || isSourceCommit {
			continue
		}
		in := input.Input{
			Name: revision.Name, Value: commit,
			Reread: func(ctx context.Context) (string, error) { return repo.CurrentCommit(ctx, revision.Name) },
			Compare: func(ctx context.Context, other, now string) (input.Order, error) {
				return repo.Order(ctx, commit, other, now)
			},
		}
		if revision.URL != "" {
			in.Name += " of " + revision.URL
		}
		if p.isPin(revision) {
			in.Kind = input.Pin
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// isPin reports whether the state's pins order a revision. They go by ref, so they miss a range, which moves from one tag to another.
func (p *publication) isPin(revision source.Revision) bool {
	if revision.URL != redact.URLs(p.source.URL) || git.IsRange(revision.Name) {
		return false
	}
	pins := p.provenance.Pins
	return pins[revision.Name] != "" || pins[heads+revision.Name] != "" || pins["refs/tags/"+revision.Name] != ""
}

// configurationCommit is the checkout's commit, for a run whose source is another repository.
func (p *publication) configurationCommit() input.Input {
	repo, commit := p.deps.Checkout, p.deps.Tree.Commit
	return input.Input{
		Name: "the configuration", Value: commit, Kind: input.Commit,
		Reread: func(ctx context.Context) (string, error) { return repo.CurrentCommit(ctx, heads+p.deps.SourceBranch) },
		Compare: func(ctx context.Context, other, tip string) (input.Order, error) {
			if !git.IsFullCommit(other) {
				return input.Newer, nil
			}
			h := &history{repo: repo, source: commit, isCurrent: commit == tip}
			if repo.OriginURL(ctx) != "" {
				h.tip = tip
			}
			if isLate, err := h.Newer(ctx, other); isLate || err != nil {
				return input.Older, err
			}
			return input.Newer, nil
		},
	}
}
