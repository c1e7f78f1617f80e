package runner

import (
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/render/vaultplugin"
	"github.com/sluice-run/sluice/internal/task"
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

// taskDeps gives each kind of task what it needs from the flags, the configuration and the repository.
// To add a kind of task, add it to tasks/table.go and fill in its Deps here.
func (s *session) taskDeps() tasks.Deps {
	config, results, tools := s.config, &s.results, s.toolOptions()
	var (
		// When Sluice is an Argo CD plugin, these are the source that Argo CD passed in, and the HCL files that it asked for.
		pluginSource *source.Source
		pluginFiles  []string
	)
	vaultPlugin := vaultplugin.Decode(config.Blocks("vault_plugin"))
	if s.plugin != nil {
		pluginFiles = s.plugin.Inputs.HCLPaths()
		pluginSource = s.plugin.Copy.Source(s.repositories, config.Var("source_branch"))
		// Argo CD applies the output as it is, so nothing would fill a placeholder.
		vaultPlugin = vaultplugin.Settings{}
	}
	blocks := declared.DecodeBlocks(config, s.tree, pluginFiles)
	postRender := postrender.Stage{Waivers: s.collector.Waivers, Sensitive: config.Overrides().Secrets(), Seen: s.secrets, Scans: postrender.NewScans(), Checking: s.checking}
	tools.Sensitive = postRender.Variables()
	// A run record has the uncommitted changes, except for those that go into a Secret.
	postRender.SeeAll = s.Reports.Record != "" && s.tree.Dirty
	// Argo CD applies a plugin's output as it is, and would see a change at each refresh.
	if sealing := seal.Decode(config.Blocks("sealed_secrets"), s.tree, s.today()); s.plugin == nil && !s.showSecrets {
		postRender.Sealing = sealing
	}

	return tasks.Deps{
		Fetch: fetch.Deps{
			Checkout: s.checkout, Tree: s.tree, Revision: s.Revision, PluginSource: pluginSource, PluginRepoURL: s.repositories.OwnURL,
			// A baseline must not take a local branch, which may be the pull request's, for origin's.
			Remotes: &s.remotes, Commits: &s.commits, Publishing: s.publishing || s.baseline != nil, Push: s.publish.Push,
		},
		Cascade: cascade.Deps{Dir: s.workDir, Filter: s.Filter, Checking: s.checking, Declared: blocks.Use, Charts: s.charts, Cache: results},
		ArgoCD: argocd.Deps{
			Dir: s.workDir, Filter: s.Filter, ArgoCD: s.argoCDVersion(), Repositories: s.repositories,
			Roots: argocd.DecodeRoots(config.Blocks("root"), s.argoCDVersion()), MayGuessRoot: !blocks.Use.Any && !s.publish.Push,
			Published: func() []application.ID { return publish.Applications(s.preview, results) }, IsStaged: s.isStaged,
		},
		Declared: declared.Deps{
			Blocks: blocks, Dir: s.workDir, Filter: s.Filter, Repositories: s.repositories,
			Checking: s.checking, Listing: s.listing, Publishing: s.publishing,
		},
		Render: render.Deps{
			Filter: s.Filter, Listing: s.listing, Repositories: s.repositories, Charts: s.charts, PostRender: postRender, Cache: results,
			ShowSecrets: s.showSecrets, ArgoCD: s.argoCDVersion(), Kustomize: kustomize.ParseOptions(config.Var("kustomize_build_options")),
			VaultPlugin: vaultPlugin,
			Plugins:     tool.DecodePlugins(config.Blocks("plugin")), Tools: tools, Offline: s.Offline, IsArgoCDPlugin: s.plugin != nil,
			SOPS: render.SOPS{Program: s.sops, Refusal: tools.DisabledHint, IsRequired: s.publishing || s.exporting || s.plugin != nil, IsExporting: s.exporting},
		},
		Validate: validate.Deps{Filter: s.Filter, ArgoCD: s.argoCDVersion(), Cache: results, Downloads: s.cacheFolder, OnMissing: s.onMissingSchema},
		Policy:   policy.Deps{Filter: s.Filter, Publishing: s.publishing, Cache: results},
		Exec:     exec.Deps{Filter: s.Filter, Publishing: s.publishing, Tools: tools, PostRender: postRender, Cache: results},
		Publish: publish.Deps{
			Checkout: s.checkout, Tree: s.tree, Remotes: &s.remotes, Filter: s.Filter, Cache: results, Version: Version(),
			Removals: publish.DecodeRemovals(config.Blocks("removal")), AllowRemoval: s.publish.AllowRemoval, Waivers: s.collector.Waivers, ArgoCD: s.argoCDVersion(),
			Dir: s.workDir, Projects: config.Var("argocd_projects"), Inventory: config.Var("inventory"), Repositories: s.repositories,
			SealingKey: s.sealingKey, RenderEarlier: s.renderEarlier,
			Push: s.publish.Push, DryRun: s.publish.DryRun, AllowOffBranch: s.publish.AllowOffBranch,
			Inputs:  func() []input.Input { return append(s.repositories.Inputs(), s.charts.Inputs()...) },
			Secrets: s.secrets, Commits: &s.commits, SourceBranch: config.Var("source_branch"), Started: s.started,
			Publishers: func() []task.Task { return s.graph.Tasks(task.Publication) },
		},
	}
}

// isStaged reports whether all that is published waits on a staging branch. A pipeline that doesn't publish goes by the others.
func (s *session) isStaged() bool {
	publishers := s.graph.Tasks(task.Publication)
	if len(publishers) == 0 {
		for _, graph := range s.graphs {
			publishers = append(publishers, graph.Tasks(task.Publication)...)
		}
	}
	return len(publishers) > 0 && !slices.ContainsFunc(publishers, func(t task.Task) bool { return !publish.IsStaged(t) })
}
