package main

import (
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/tasks"
	"github.com/sluice-run/sluice/tasks/argocd"
	"github.com/sluice-run/sluice/tasks/cascade"
	"github.com/sluice-run/sluice/tasks/declared"
	"github.com/sluice-run/sluice/tasks/exec"
	"github.com/sluice-run/sluice/tasks/fetch"
	"github.com/sluice-run/sluice/tasks/policy"
	"github.com/sluice-run/sluice/tasks/publish"
	"github.com/sluice-run/sluice/tasks/render"
	"github.com/sluice-run/sluice/tasks/validate"
)

// workspace is the repository, flags and configuration of one run.
type workspace struct {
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
	Removals publish.Removals
	// OnlyFiles, unless nil, names the files whose application and module blocks are wanted.
	OnlyFiles []string

	// Roots are the configuration's root blocks.
	Roots []argoapp.Root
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
	// Results is the result cache. It is opened once it is known which graph runs.
	Results reuse.Cache
	// Tools is for exec tasks and for Plugins, the configuration's plugin blocks.
	Tools   tool.Policy
	Plugins []*tool.Plugin
	// Version is Sluice's own.
	Version string

	Remotes git.ScratchSet
	deps    tasks.Deps
}

// wire gives each kind of task what it needs.
func (w *workspace) wire(blocks *declared.Blocks) {
	w.Remotes.Dir, w.Remotes.Offline = w.Dir, w.Offline
	w.Charts = helm.NewPacker(w.Cache, &w.Results)
	results, stage := &w.Results, postrender.Stage{Waivers: w.Waivers, Sensitive: w.Sensitive, Checking: w.Checking}
	w.deps = tasks.Deps{
		Fetch: fetch.Deps{
			Checkout: w.Checkout, Tree: w.Tree, Revision: w.Revision, Served: w.Served, ServedURL: w.Repositories.OwnURL,
			Remotes: &w.Remotes, Commits: &w.Commits, Publishing: w.Publishing, Push: w.Push,
		},
		Cascade: cascade.Deps{Dir: w.Dir, Filter: w.Filter, Checking: w.Checking, Declared: blocks.Use, Charts: w.Charts, Cache: results},
		ArgoCD: argocd.Deps{
			Dir: w.Dir, Filter: w.Filter, ArgoCD: w.ArgoCD, Repositories: w.Repositories,
			Roots: w.Roots, MayGuessRoot: !blocks.Use.Any && !w.Push,
		},
		Declared: declared.Deps{
			Blocks: blocks, Dir: w.Dir, Filter: w.Filter, Repositories: w.Repositories,
			Checking: w.Checking, Listing: w.Listing, Publishing: w.Publishing,
		},
		Render: render.Deps{
			Filter: w.Filter, Listing: w.Listing, ArgoCD: w.ArgoCD, Kustomize: w.Kustomize, Repositories: w.Repositories, Charts: w.Charts,
			Plugins: w.Plugins, Tools: w.Tools, PostRender: stage, Cache: results, Offline: w.Offline, IsArgoCDPlugin: w.Served != nil,
		},
		Validate: validate.Deps{Filter: w.Filter, Cache: results, Downloads: w.Cache},
		Policy:   policy.Deps{Filter: w.Filter, Publishing: w.Publishing, Cache: results},
		Exec:     exec.Deps{Filter: w.Filter, Publishing: w.Publishing, Tools: w.Tools, PostRender: stage, Cache: results},
		Publish: publish.Deps{
			Checkout: w.Checkout, Tree: w.Tree, Remotes: &w.Remotes, Filter: w.Filter, Removals: w.Removals, Cache: results, Version: w.Version,
			AllowRemoval: w.AllowRemoval, Push: w.Push, DryRun: w.DryRun, AllowOffBranch: w.AllowOffBranch,
		},
	}
}

// Close releases every repository.
func (w *workspace) Close() {
	w.Remotes.Close()
	if w.Repositories != nil {
		w.Repositories.Close()
	}
	if w.Checkout != nil {
		w.Checkout.Close()
	}
}
