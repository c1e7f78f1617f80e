package publish

import (
	"cmp"
	"context"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleRepoURL = "publish-repo-url"

// setsRepoURL reports whether the user has chosen the URL that a publish task writes in the Applications.
func setsRepoURL(s *hcl.Settings) bool {
	return hcl.Get(s, "repo_url", "") != "" || hcl.Get(s, "repository", "") == "" && s.Var("repo_url") != "" && !s.IsDiscovered("repo_url")
}

// repoURL chooses between the URL that this run would write and the one that the branch has. Argo CD's credentials and
// projects go by the exact URL, so it must not depend on how one clone spells its origin.
func (s *settings) repoURL(ours, published string) string {
	if s.repoURLIsSet || published == "" || published == branch.PlaceholderURL || s.repository != "" && !git.SameRepository(ours, published) {
		return ours
	}
	return published
}

// defaultURL returns the URL for a branch that has none yet. Unless one is set, it is spelt as the repository's own Applications spell it.
func (s *settings) defaultURL(ctx context.Context, checkout *git.Repo, origin string) string {
	url := cmp.Or(s.layout.RepoURL, redact.URLs(origin))
	if s.repoURLIsSet {
		return url
	}
	return checkout.UsualSpelling(ctx, url)
}

// layoutOn returns the layout for changes to what is published. Its RepoURL is empty if none is known.
func (s *settings) layoutOn(ctx context.Context, run task.Run, published *branch.Snapshot, checkout *git.Repo, origin string) branch.Layout {
	layout := s.layout
	layout.Namespaces.Published = published.Namespaces()
	ours := cmp.Or(layout.RepoURL, redact.URLs(origin))
	if url := published.State.Bootstrap.RepoURL; url == "" || url == branch.PlaceholderURL {
		ours = s.defaultURL(ctx, checkout, origin)
	}
	if layout.RepoURL = s.repoURL(ours, published.State.Bootstrap.RepoURL); ours != "" && !git.SameRepository(ours, layout.RepoURL) {
		run.Report(application.ID{}, finding.Warningf(ruleRepoURL, "the Argo CD Applications keep the URL %s, although this clone's origin is %s", layout.RepoURL, ours).
			Fix("Set the variable repo_url to the URL that Argo CD should use. If the repository has moved, that changes it on the branch."))
	}
	return layout
}

// layoutToPublish is layoutOn for the task's own branch, which it reads unless the result cache has done so.
func (p *publication) layoutToPublish(ctx context.Context, run task.Run) branch.Layout {
	if !p.storesCache || p.deps.Checkout == nil {
		// A failure is reported when the branch is read again, after rendering.
		_ = run.Do(ctx, func(ctx context.Context, _ worker.Attempt) error {
			a := &attempt{publication: p}
			if err := a.listRefs(ctx); err != nil {
				return task.NoRetry(err)
			}
			_, err := a.read(ctx, []string{p.layout.Branch})
			if err != nil {
				return task.NoRetry(err)
			}
			return nil
		})
	}
	s := p.settings
	s.layout = s.layoutOn(ctx, run, &p.first.Snapshot, p.deps.Checkout, p.target.OriginURL(ctx))
	return s.layoutWithURL(run, s.layout.RepoURL)
}

// checkRepoURL fails if the branch got another URL after the run had chosen one.
func (a *attempt) checkRepoURL(published branch.State) error {
	ours := a.fleet.Layout.RepoURL
	if kept := a.repoURL(ours, published.Bootstrap.RepoURL); kept != ours {
		return finding.Errorf(ruleRepoURL, "the branch now has the URL %s, and this run made its Argo CD Applications with %s", kept, ours).
			Fix("Run again, or set the variable repo_url.")
	}
	return nil
}
