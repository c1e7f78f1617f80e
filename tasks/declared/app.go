package declared

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/apps/modules"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	ruleCluster  = "declared-cluster"
	ruleConflict = "declared-conflict"
)

// member is one block on one cluster.
type member struct {
	*placement
	// cluster is nil in a trial.
	cluster *fleet.Cluster
	app     *application.Application
	// item reads the rest of it, once. Its findings are those that a waiver may lift.
	item func() (task.Request, []finding.Finding)

	// certain is whether it is known to exist, and what its Argo CD Application is. Its content may still be wrong.
	certain bool
	// synced is whether Argo CD is told of it.
	synced, inBootstrap bool

	late *hcl.Late
	// own is its block. blocks has the module's application block, if any, and then that.
	own    *hcl.Settings
	blocks chain
	module *modules.Module
	pins   []*source.Tree
	// lists counts the settings that overlays have been read from.
	lists int
	// faults are the mistakes that late doesn't have.
	faults []finding.Finding
}

func (m *member) mistakes() []finding.Finding { return slices.Concat(m.faults, m.late.Findings()) }

// place returns a block's member on a cluster, or nil if it certainly has none.
func (x *expansion) place(p *placement, c *fleet.Cluster) *member {
	if p == nil || !p.targets(c.Name) && x.strays[p.block] == nil {
		return nil
	}
	m := &member{placement: p, cluster: c, late: hcl.NewLate(map[string]cty.Value{"cluster": c.Value()})}
	m.app = &application.Application{Name: p.name, Cluster: c.Shared, Element: p.name}
	if m.app.File, m.app.Line = p.block.Position(""); !c.IsAlone() {
		// One Argo CD may manage the whole fleet.
		m.app.Name += "-" + c.Name
	}
	if !m.enabled(m.late.Open(p.block)) {
		return nil
	}
	if !p.targets(c.Name) {
		// This may be the cluster that was meant.
		m.certain, m.faults = false, x.strays[p.block]
	}
	m.item = func() (task.Request, []finding.Finding) { return m.newItem(), nil }
	return m
}

// enabled is false only if the block is certainly off.
func (m *member) enabled(own *hcl.Settings) bool {
	m.own, m.blocks = own, chain{own}
	own.Allow("name", "clusters")
	enable := true
	m.certain = m.late.Certain(func() { enable = hcl.Get(own, "enable", true) })
	return enable
}

// members returns a cluster's Applications, with their content not yet read.
func (x *expansion) members(c *fleet.Cluster) (members []*member) {
	for _, d := range x.applications {
		m := x.place(d.placement, c)
		if m == nil {
			continue
		}
		if members = append(members, m); len(d.broken) > 0 {
			m.certain, m.faults = false, d.broken
			continue
		}
		m.open(d, x.defaults)
		m.item = sync.OnceValues(func() (task.Request, []finding.Finding) {
			findings := x.giveLayers(m, m.readContent())
			return m.newItem(), findings
		})
	}
	return settleConflicts(members)
}

// moduleSettings are those of every module block, which no option may be named after.
func moduleSettings() []string {
	return []string{
		"source", "name", "clusters", "enable", "description", "namespace", "in_app_of_apps", "in_bootstrap",
		"project", "destination", "automated", "prune", "self_heal", "sync_options", "labels", "annotations", "finalizers", "ignore_differences",
		"resources", "extra_yamls", "repository", "version", "chart", "values", "value_files", wholeLayers,
	}
}

// open reads all that the Argo CD Application is made from.
func (m *member) open(d *declaration, defaults *hcl.Settings) {
	if m.module, m.pins = d.module, d.pins; m.module != nil {
		m.own.Allow("source")
		m.blocks = chain{m.late.Call(m.module.Module, m.own, moduleSettings()), m.own}
		m.app.Description = m.module.Summary()
	}
	m.app.Description = get(m.blocks, "description", m.app.Description)

	namespace := cty.UnknownVal(cty.String)
	if m.late.Certain(func() { m.app.Destination.Namespace = m.namespace(m.blocks, strings.ReplaceAll(m.name, ".", "-")) }) {
		namespace = cty.StringVal(m.app.Destination.Namespace)
	}
	all := m.blocks
	if defaults != nil {
		all = slices.Concat(chain{m.late.Open(defaults)}, all)
	}
	m.certain = m.late.Certain(func() {
		m.synced, m.inBootstrap = get(m.blocks, "in_app_of_apps", true), get(m.blocks, "in_bootstrap", false)
		all.deliver(m.app, delivery{destination: m.home(), syncOptions: []string{"CreateNamespace=true"}})
	}) && m.certain && namespace.IsKnown()
	if !m.synced {
		// It is published, and nothing points at it.
		m.app.Parent = m.app.Name
	}
	for _, block := range m.blocks {
		block.Provide(map[string]cty.Value{"application": cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(m.name), "namespace": namespace})})
	}
}

func (m *member) home() string {
	if m.cluster == nil || m.cluster.IsAlone() {
		return localServer
	}
	return m.cluster.Name
}

func (m *member) namespace(blocks chain, fallback string) (namespace string) {
	if m.late.Certain(func() { namespace = get(blocks, "namespace", fallback) }) && len(validation.IsDNS1123Label(namespace)) > 0 {
		blocks.setting("namespace").Invalid("namespace", "%q is not the name of a namespace.", namespace)
	}
	return namespace
}

// settleConflicts holds the members that can't share a cluster, and leaves one of each name.
func settleConflicts(members []*member) (distinct []*member) {
	byName, byRole := map[string]*member{}, map[string]*member{}
	for _, m := range members {
		if first := byName[m.name]; first != nil {
			conflict(first, m, "two blocks declare the Application %s for one cluster", m.name)
			continue
		}
		byName[m.name], distinct = m, append(distinct, m)
		if m.module == nil || m.module.Exclusive == "" {
			continue
		}
		if first := byRole[m.module.Exclusive]; first != nil {
			conflict(first, m, "a cluster has at most one %s, but this one would have %s and %s", m.module.Exclusive, first.name, m.name)
		}
		byRole[m.module.Exclusive] = m
	}
	return distinct
}

func conflict(first, second *member, format string, args ...any) {
	file, line := first.block.Position("")
	f := finding.Errorf(ruleConflict, format, args...).At(second.block.Position("")).
		Fix("The other is at %s:%d. Keep them apart with clusters or enable.", file, line)
	for _, m := range []*member{first, second} {
		m.certain, m.faults = false, append(slices.Clip(m.faults), f)
	}
}

// checkClusters finds the entries of clusters that match none. A misspelt name must not take an Application away.
func (x *expansion) checkClusters() {
	x.strays = map[*hcl.Settings][]finding.Finding{}
	placements, names := []*placement{x.parent, x.bootstrap}, x.clusters.Names()
	for _, d := range x.applications {
		placements = append(placements, d.placement)
	}
	for _, p := range slices.DeleteFunc(placements, func(p *placement) bool { return p == nil }) {
		for i, glob := range p.clusters {
			if slices.ContainsFunc(names, application.Filter{Clusters: []string{glob}}.HasCluster) {
				continue
			}
			f := finding.Errorf(ruleCluster, "no cluster matches %q.%s", glob, suggest.Hint(glob, names)).
				At(p.block.PositionIn("clusters", strconv.Itoa(i))).Fix("Correct the entry, or remove it.")
			if strings.ContainsAny(glob, "*?[") {
				f.Severity = finding.Warning
			} else {
				f.Final, x.strays[p.block] = true, append(x.strays[p.block], f)
			}
			x.run.Report(application.ID{}, f)
		}
	}
}

func (m *member) newItem() task.Request {
	return task.Request{App: m.app, Tree: m.cluster.Tree, Pins: slices.Clip(m.pins)}
}
