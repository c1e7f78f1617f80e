// Package workspace holds what a command hands to every task: the repository and the flags.
package workspace

import (
	"context"
	"sync"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// Workspace is the surroundings of one run. A worker has only the zero value.
type Workspace struct {
	// Dir is the folder that paths on the command line start from.
	Dir string
	// Checkout is the repository that Dir is in, or nil.
	Checkout *git.Repo
	// Tree is the revision that the command reads. Without a Checkout it is empty.
	Tree *source.Tree
	// Served is set in place of a Checkout, if Sluice is Argo CD's plugin: it is what Argo CD has handed over.
	Served *source.Source
	// Revision is --revision.
	Revision string
	// Commits is what the fetch tasks resolved.
	Commits source.Commits

	Filter application.Filter
	// Checking is whether mistakes are looked for. It is off for `render` and `list`.
	Checking bool
	// Publishing is whether the command is `run`, which trusts only the remote for where a branch is.
	Publishing         bool
	Push, AllowRemoval bool
	// DryRun moves no ref. AllowOffBranch lets a commit that isn't on the source branch be pushed from.
	DryRun, AllowOffBranch bool
	// Removals are the configuration's removal blocks.
	Removals Removals
	Declared Declared

	// Roots are the configuration's root blocks.
	Roots []argoapp.Root
	// Lineage is filled in as Applications are found, and is whole once all are rendered.
	Lineage ownership.Lineage
	// Listing is whether Applications are rendered only to find others in them.
	Listing bool

	Waivers waiver.Set
	// Sensitive has every sensitive variable, and the value given to it, if any.
	Sensitive map[string]string
	// ArgoCD is the release whose results must be matched.
	ArgoCD argoversion.Version
	// Kustomize is its kustomize.buildOptions.
	Kustomize kustomize.Options
	// Helm is the engine that renders charts.
	Helm helm.Engine

	// Offline refuses the network.
	Offline bool

	Cache cache.Folder
	// Repositories gives any git repository at any revision. It is set before the tasks are decoded.
	Repositories *repository.Set
	// Charts packs each chart once, for every task that reads it.
	Charts *helm.Packer
	// Memory is what earlier runs left. It and Charts are set once it is known which plan runs.
	Memory *reuse.Cache
	// Tools is for exec tasks and for Plugins, the configuration's plugin blocks.
	Tools   tool.Policy
	Plugins []*tool.Plugin
	// Version is Sluice's own.
	Version string

	mu      sync.Mutex
	remotes map[string]*git.Repo
}

// Remote returns this run's temporary repository whose origin is url.
func (w *Workspace) Remote(ctx context.Context, url string) (*git.Repo, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if repo := w.remotes[url]; repo != nil {
		return repo, nil
	}
	repo, err := git.Scratch(ctx, git.AbsoluteURL(w.Dir, url))
	if err != nil {
		return nil, err
	}
	if w.Offline {
		repo.GoOffline()
	}
	if w.remotes == nil {
		w.remotes = map[string]*git.Repo{}
	}
	w.remotes[url] = repo
	return repo, nil
}

// Close releases every repository.
func (w *Workspace) Close() {
	for _, repo := range w.remotes {
		repo.Close()
	}
	if w.Repositories != nil {
		w.Repositories.Close()
	}
	if w.Checkout != nil {
		w.Checkout.Close()
	}
}
