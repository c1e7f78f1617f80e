package declared

import (
	"cmp"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/task"
)

const ruleIncomplete = "declared-incomplete"

// decodeFamily reads the blocks whose Applications are made of the others.
func (c *Blocks) decodeFamily(s *hcl.Settings, trial *hcl.Late) {
	try := func(p *placement) *member {
		m := &member{placement: p, late: trial, app: &application.Application{}}
		m.enabled(trial.Open(p.block))
		return m
	}
	if block := single(s, "app_of_apps"); block != nil {
		c.parent = decodePlacement(block, "apps")
		m := try(c.parent)
		m.openParent("")
		m.own.Finish()
	}
	if block := single(s, "bootstrap"); block != nil {
		c.bootstrap = decodePlacement(block, "bootstrap")
		try(c.bootstrap).own.Finish()
		if c.parent == nil {
			block.Invalid("", "A bootstrap hands its cluster over to the app-of-apps, so it needs an app_of_apps block. An empty one will do.")
		}
	}
}

// parent is the app-of-apps of one cluster.
type parent struct {
	*member
	// layout is how the stock pipelines would publish. Another publish task corrects the children's pointers.
	layout   branch.Layout
	children []*member
}

// openParent is given the namespace of the cluster's argocd module, if it has one.
func (m *member) openParent(namespace string) *parent {
	s := m.own
	m.synced, m.app.Description = true, "The app-of-apps: an Argo CD Application for each declared one."
	m.certain = m.late.Certain(func() {
		// Without allowEmpty, Argo CD would never prune the last child.
		m.blocks.deliver(m.app, delivery{destination: localServer, allowEmpty: true})
		argo := &m.app.ArgoCD
		argo.RepoURL, argo.Revision = redact.URLs(hcl.Get(s, "repository", "")), hcl.Get(s, "revision", "")
		if argo.Revision != "" && argo.Revision != "HEAD" && !git.ValidBranch(argo.Revision) {
			s.Invalid("revision", "%q is not a name that git allows for a revision.", argo.Revision)
		}
		m.app.Destination.Namespace = m.namespace(m.blocks, cmp.Or(namespace, argoapp.DefaultNamespace))
		argo.Namespace = hcl.Get(s, "namespace", namespace)
	}) && m.certain
	site := branch.Site{RepoURL: cmp.Or(redact.URLs(s.Var("repo_url")), branch.PlaceholderURL), Namespace: m.app.Destination.Namespace}
	return &parent{member: m, layout: branch.Layout{Site: site, Branch: s.Var("branch")}}
}

// appOfApps returns nil for a cluster that has none. It lists every child, whatever the filter selects.
func (x *expansion) appOfApps(c *fleet.Cluster, members []*member) *parent {
	m := x.place(x.parent, c)
	if m == nil {
		return nil
	}
	var namespace string
	for _, each := range members {
		if each.module != nil && each.module.Catalog == "argocd" && each.certain {
			namespace = each.app.Destination.Namespace
		}
	}
	p := m.openParent(namespace)
	for _, child := range members {
		if child.synced || !child.certain {
			p.adopt(child)
		}
		// If there may be no parent after all, it isn't known where the child's Argo CD Application belongs.
		if !m.certain {
			child.faults = slices.Concat(child.faults, m.mistakes())
		}
	}
	m.needs(p.children)
	m.item = p.item
	x.run.List(ownership.Owner{Cluster: c.Name, Name: m.app.Name}, p.listing())
	return p
}

func (p *parent) adopt(child *member) {
	own, childs := p.app.ArgoCD, &child.app.ArgoCD
	childs.RepoURL, childs.Revision, childs.Namespace = own.RepoURL, own.Revision, own.Namespace
	child.app.Parent, p.children = p.app.Name, append(p.children, child)
}

func (p *parent) listing() ownership.Listing {
	listing := ownership.Listing{Failed: len(p.mistakes()) > 0}
	for _, child := range p.children {
		if child.certain {
			listing.Applications = append(listing.Applications, child.app)
		}
	}
	return listing
}

// needs holds m unless all of others are certain. To go on without one would have Argo CD delete it.
func (m *member) needs(others []*member) {
	for _, other := range others {
		if !other.certain {
			f := finding.Errorf(ruleIncomplete, "it isn't known what to list for %s, because of this: %s", other.name, other.mistakes()[0].Error())
			m.faults = append(slices.Clip(m.faults), f.At(other.block.Position("")).Fix("Correct that first."))
		}
	}
}

func (p *parent) warnings() []finding.Finding {
	if cmp.Or(p.app.ArgoCD.RepoURL, p.layout.RepoURL) == branch.PlaceholderURL {
		return []finding.Finding{branch.NoRepoURL()}
	}
	return nil
}

func (p *parent) item() (task.Request, []finding.Finding) {
	for _, child := range p.children {
		if child.certain {
			p.app.Overlays = append(p.app.Overlays, p.pointer(p.layout, child.app))
		}
		p.pins = append(p.pins, child.pins...)
	}
	return p.newItem(), p.warnings()
}

// pointer is the Argo CD Application that syncs app from the branch.
func (p *parent) pointer(layout branch.Layout, app *application.Application) application.Overlay {
	overlay := application.Overlay{DefaultNamespace: layout.Namespace, File: p.app.File}
	if document, err := layout.Pointer(app); err != nil {
		p.faults = append(slices.Clip(p.faults), finding.From(err, ruleIncomplete))
	} else {
		overlay.JSON = document.JSON
	}
	return overlay
}
