package declared

import (
	"cmp"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleIncomplete = "declared-incomplete"

// decodeParentBlocks reads the app_of_apps and bootstrap blocks, whose Applications are built from the others.
func (b *Blocks) decodeParentBlocks(s *hcl.Settings, trial *hcl.Evaluator) {
	if block := atMostOne(s, "app_of_apps"); block != nil {
		b.parent = decodeAppBlock(block, "apps")
		a := b.parent.trialApp(trial)
		a.decodeParent("")
		a.settings.Finish()
	}
	if block := atMostOne(s, "bootstrap"); block != nil {
		b.bootstrap = decodeAppBlock(block, "bootstrap")
		b.bootstrap.trialApp(trial).settings.Finish()
		if b.parent == nil {
			block.Invalid("", "A bootstrap hands its cluster over to the app-of-apps, so it needs an app_of_apps block. An empty one will do.")
		}
	}
}

// parent is the app-of-apps of one cluster.
type parent struct {
	*clusterApp
	// layout is that of the stock pipelines. A publish task with another layout rewrites the children's Application manifests.
	layout   branch.Layout
	children []*clusterApp
}

// decodeParent reads the app_of_apps block. namespace is that of the cluster's argocd module, if it has one.
func (a *clusterApp) decodeParent(namespace string) *parent {
	s := a.settings
	a.inAppOfApps, a.app.Description = true, "The app-of-apps: an Argo CD Application for each declared one."
	a.isKnown = a.eval.AllKnown(func() {
		// Without allowEmpty, Argo CD would never prune the last child.
		a.blocks.decodeSync(a.app, syncDefaults{destination: inventory.LocalServer, allowEmpty: true})
		argo := &a.app.ArgoCD
		argo.RepoURL, argo.Revision = redact.RepositoryURL(hcl.Get(s, "repository", "")), hcl.Get(s, "revision", "")
		if argo.Revision != "" && argo.Revision != "HEAD" && !git.ValidBranch(argo.Revision) {
			s.Invalid("revision", "%q is not a name that git allows for a revision.", argo.Revision)
		}
		a.app.Destination.Namespace = a.decodeNamespace(cmp.Or(namespace, argoapp.DefaultNamespace))
		argo.Namespace = hcl.Get(s, "namespace", namespace)
	}) && a.isKnown
	bootstrap := branch.BootstrapSettings{RepoURL: cmp.Or(redact.RepositoryURL(s.Var("repo_url")), branch.PlaceholderURL), Namespace: a.app.Destination.Namespace}
	return &parent{clusterApp: a, layout: branch.Layout{BootstrapSettings: bootstrap, Branch: s.Var("branch")}}
}

// newAppOfApps returns nil if the cluster has no app-of-apps. It lists every child, including those that the filter leaves out.
func (l *lister) newAppOfApps(c *fleet.Cluster, apps []*clusterApp) *parent {
	a := l.instantiate(l.parent, c)
	if a == nil {
		return nil
	}
	var namespace string
	for _, other := range apps {
		if other.module != nil && other.module.Catalog == "argocd" && other.isKnown {
			namespace = other.app.Destination.Namespace
		}
	}
	p := a.decodeParent(namespace)
	for _, child := range apps {
		if child.inAppOfApps || !child.isKnown {
			p.addChild(child)
		}
		// If the parent may not exist, it isn't known where the child's Application manifest belongs, so the child is held.
		if !a.isKnown {
			child.errs = slices.Concat(child.errs, a.allErrors())
		}
	}
	a.requireKnown(p.children)
	a.request = p.request
	l.run.List(ownership.Owner{Cluster: c.Name, Name: a.app.Name}, p.listing())
	return p
}

func (p *parent) addChild(child *clusterApp) {
	parentArgo, childArgo := p.app.ArgoCD, &child.app.ArgoCD
	childArgo.RepoURL, childArgo.Revision, childArgo.Namespace = parentArgo.RepoURL, parentArgo.Revision, parentArgo.Namespace
	child.app.Parent, p.children = p.app.Name, append(p.children, child)
}

func (p *parent) listing() ownership.Listing {
	listing := ownership.Listing{Failed: len(p.allErrors()) > 0}
	for _, child := range p.children {
		if child.isKnown {
			listing.Applications = append(listing.Applications, child.app)
		}
	}
	return listing
}

// requireKnown holds the Application unless all of others are known. Publishing it without one of them would make Argo CD delete that one.
func (a *clusterApp) requireKnown(others []*clusterApp) {
	for _, other := range others {
		if !other.isKnown {
			f := finding.Errorf(ruleIncomplete, "it may need to include %s, which has an error: %s", other.name, other.allErrors()[0].Error())
			a.errs = append(slices.Clip(a.errs), f.At(other.block.Position("")).Fix("Correct that error first."))
		}
	}
}

func (p *parent) warnings() []finding.Finding {
	if cmp.Or(p.app.ArgoCD.RepoURL, p.layout.RepoURL) == branch.PlaceholderURL {
		return []finding.Finding{branch.NoRepoURL()}
	}
	return nil
}

func (p *parent) request() (task.Request, []finding.Finding) {
	for _, child := range p.children {
		if child.isKnown {
			p.app.Overlays = append(p.app.Overlays, p.applicationManifest(p.layout, child.app))
		}
		p.pins = append(p.pins, child.pins...)
	}
	return p.newRequest(), p.warnings()
}

// applicationManifest returns the Argo CD Application that syncs app from the branch.
func (p *parent) applicationManifest(layout branch.Layout, app *application.Application) application.Overlay {
	overlay := application.Overlay{DefaultNamespace: layout.Namespace, File: p.app.File}
	if document, err := layout.ArgoApplication(app); err != nil {
		p.errs = append(slices.Clip(p.errs), finding.From(err, ruleIncomplete))
	} else {
		overlay.JSON = document.JSON
	}
	return overlay
}
