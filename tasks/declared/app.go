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
	"github.com/sluice-run/sluice/internal/apps/inventory"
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

// clusterApp is the Application that one block declares on one cluster.
type clusterApp struct {
	*appBlock
	// cluster is nil while the block is validated before the run.
	cluster *fleet.Cluster
	app     *application.Application
	// request decodes the Application's content, once, and returns its Request with the findings that a waiver may cover.
	request func() (task.Request, []finding.Finding)

	// isKnown is true if the Application definitely exists and its Application manifest can be built. Its content may still be invalid.
	isKnown bool
	// inAppOfApps and inBootstrap are the settings of those names. Without inAppOfApps, Argo CD never learns of the Application.
	inAppOfApps, inBootstrap bool

	eval *hcl.Evaluator
	// settings is the block, evaluated for this cluster. blocks is the module's application block, if any, followed by settings.
	settings *hcl.Settings
	blocks   blockChain
	module   *modules.Module
	pins     []*source.Tree
	// overlayLists counts the settings that overlays were read from. It numbers Overlay.List.
	overlayLists int
	// errs are the errors other than those from evaluating the block.
	errs []finding.Finding
}

func (a *clusterApp) allErrors() []finding.Finding { return slices.Concat(a.errs, a.eval.Findings()) }

// instantiate returns a block's Application on a cluster, or nil if it definitely has none there.
func (l *lister) instantiate(b *appBlock, c *fleet.Cluster) *clusterApp {
	if b == nil || !b.clusters.Match(c.Name) && l.unknownClusters[b.block] == nil {
		return nil
	}
	a := &clusterApp{appBlock: b, cluster: c, eval: hcl.NewEvaluator(map[string]cty.Value{"cluster": c.Value()})}
	a.app = &application.Application{Name: b.name, Cluster: c.Info, Element: b.name}
	if a.app.File, a.app.Line = b.block.Position(""); !c.HasNoFleet() {
		// One Argo CD instance may manage the whole fleet, so names must differ between clusters.
		a.app.Name += "-" + c.Name
	}
	if !a.enabled(a.eval.Open(b.block)) {
		return nil
	}
	if !b.clusters.Match(c.Name) {
		// The block names a cluster that doesn't exist, which may be a typo for this one.
		a.isKnown, a.errs = false, l.unknownClusters[b.block]
	}
	a.request = func() (task.Request, []finding.Finding) { return a.newRequest(), nil }
	return a
}

// enabled returns false only if the block is definitely disabled.
func (a *clusterApp) enabled(settings *hcl.Settings) bool {
	a.settings, a.blocks = settings, blockChain{settings}
	settings.Allow("name", "clusters")
	enable := true
	a.isKnown = a.eval.AllKnown(func() { enable = hcl.Get(settings, "enable", true) })
	return enable
}

// appsOn returns a cluster's Applications. Their content is not decoded yet.
func (l *lister) appsOn(c *fleet.Cluster) (apps []*clusterApp) {
	for _, d := range l.applications {
		a := l.instantiate(d.appBlock, c)
		if a == nil {
			continue
		}
		if apps = append(apps, a); len(d.loadErrors) > 0 {
			a.isKnown, a.errs = false, d.loadErrors
			continue
		}
		a.decodeApplication(d, l.defaults)
		a.request = sync.OnceValues(func() (task.Request, []finding.Finding) {
			findings := l.addLayers(a, a.decodeContent())
			return a.newRequest(), findings
		})
	}
	return checkConflicts(apps)
}

// moduleSettings returns the settings that every module block has. A module's option can't have one of these names.
func moduleSettings() []string {
	return []string{
		"source", "name", "clusters", "enable", "description", "namespace", "in_app_of_apps", "in_bootstrap",
		"project", "destination", "automated", "prune", "self_heal", "sync_options", "labels", "annotations", "finalizers", "ignore_differences",
		"resources", "extra_yamls", "repository", "version", "chart", "values", "value_files", wholeLayersSetting,
	}
}

// decodeApplication reads all the settings that go into the Application manifest.
func (a *clusterApp) decodeApplication(d *declaration, defaults *hcl.Settings) {
	if a.module, a.pins = d.module, d.pins; a.module != nil {
		a.settings.Allow("source")
		a.blocks = blockChain{a.eval.Call(a.module.Module, a.settings, moduleSettings()), a.settings}
		a.app.Description = a.module.Summary()
	}
	a.app.Description = get(a.blocks, "description", a.app.Description)

	namespace := cty.UnknownVal(cty.String)
	if a.eval.AllKnown(func() { a.app.Destination.Namespace = a.decodeNamespace(strings.ReplaceAll(a.name, ".", "-")) }) {
		namespace = cty.StringVal(a.app.Destination.Namespace)
	}
	all := a.blocks
	if defaults != nil {
		all = slices.Concat(blockChain{a.eval.Open(defaults)}, all)
	}
	a.isKnown = a.eval.AllKnown(func() {
		a.inAppOfApps, a.inBootstrap = get(a.blocks, "in_app_of_apps", true), get(a.blocks, "in_bootstrap", false)
		all.decodeSync(a.app, syncDefaults{destination: a.defaultDestination(), syncOptions: []string{"CreateNamespace=true"}})
	}) && a.isKnown && namespace.IsKnown()
	if !a.inAppOfApps {
		// Making it its own parent publishes its objects without an Application manifest.
		a.app.Parent = a.app.Name
	}
	for _, block := range a.blocks {
		block.Provide(map[string]cty.Value{"application": cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(a.name), "namespace": namespace})})
	}
}

func (a *clusterApp) defaultDestination() string {
	if a.cluster == nil || a.cluster.HasNoFleet() {
		return inventory.LocalServer
	}
	return a.cluster.Name
}

func (a *clusterApp) decodeNamespace(fallback string) (namespace string) {
	if a.eval.AllKnown(func() { namespace = get(a.blocks, "namespace", fallback) }) && len(validation.IsDNS1123Label(namespace)) > 0 {
		a.blocks.blockWith("namespace").Invalid("namespace", "%q is not the name of a namespace.", namespace)
	}
	return namespace
}

// checkConflicts adds an error to Applications that can't share a cluster, and returns one Application of each name.
func checkConflicts(apps []*clusterApp) (distinct []*clusterApp) {
	byName, byRole := map[string]*clusterApp{}, map[string]*clusterApp{}
	for _, a := range apps {
		if first := byName[a.name]; first != nil {
			addConflict(first, a, "two blocks declare the Application %s for one cluster", a.name)
			continue
		}
		byName[a.name], distinct = a, append(distinct, a)
		if a.module == nil || a.module.Exclusive == "" {
			continue
		}
		if first := byRole[a.module.Exclusive]; first != nil {
			addConflict(first, a, "a cluster has at most one %s, but this one would have %s and %s", a.module.Exclusive, first.name, a.name)
		}
		byRole[a.module.Exclusive] = a
	}
	return distinct
}

func addConflict(first, second *clusterApp, format string, args ...any) {
	file, line := first.block.Position("")
	f := finding.Errorf(ruleConflict, format, args...).At(second.block.Position("")).
		Fix("The other block is at %s:%d. Set clusters or enable so that each cluster gets only one of them.", file, line)
	for _, a := range []*clusterApp{first, second} {
		a.isKnown, a.errs = false, append(slices.Clip(a.errs), f)
	}
}

// checkClusters reports the entries of clusters that match no cluster, so that a typo doesn't remove an Application.
func (l *lister) checkClusters() {
	l.unknownClusters = map[*hcl.Settings][]finding.Finding{}
	blocks, names := []*appBlock{l.parent, l.bootstrap}, l.clusters.Names()
	for _, d := range l.applications {
		blocks = append(blocks, d.appBlock)
	}
	for _, b := range slices.DeleteFunc(blocks, func(b *appBlock) bool { return b == nil }) {
		for i, glob := range b.clusters {
			if slices.ContainsFunc(names, application.Globs{glob}.Match) {
				continue
			}
			f := finding.Errorf(ruleCluster, "no cluster matches %q.%s", glob, suggest.Hint(glob, names)).
				At(b.block.PositionIn("clusters", strconv.Itoa(i))).Fix("Correct the entry, or remove it.")
			if strings.ContainsAny(glob, "*?[") {
				f.Severity = finding.Warning
			} else {
				f.Final, l.unknownClusters[b.block] = true, append(l.unknownClusters[b.block], f)
			}
			l.run.Report(application.ID{}, f)
		}
	}
}

func (a *clusterApp) newRequest() task.Request {
	return task.Request{App: a.app, Tree: a.cluster.Tree, Pins: slices.Clip(a.pins)}
}
