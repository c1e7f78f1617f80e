package declared

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/task"
)

// bootstrapApps returns a cluster's bootstrap and its -crds Application, or nil if the cluster has no bootstrap.
// kubectl looks up every kind in a file before it applies any object, so CRDs need a file of their own.
func (l *lister) bootstrapApps(c *fleet.Cluster, apps []*clusterApp, root *parent) []*clusterApp {
	if l.bootstrap == nil || !l.wantsBootstrap() {
		return nil
	}
	crdsBlock := *l.bootstrap
	crdsBlock.name += "-crds"
	full, crds := l.instantiate(l.bootstrap, c), l.instantiate(&crdsBlock, c)
	if full == nil {
		return nil
	}
	full.app.Description = "For kubectl apply: all that takes an empty cluster to a self-managing Argo CD."
	crds.app.Description = "For kubectl apply, before the bootstrap: its namespaces and definitions."
	for _, a := range []*clusterApp{full, crds} {
		a.app.Parent, a.app.Destination.Server = a.app.Name, inventory.LocalServer
		a.request = func() (task.Request, []finding.Finding) { return a.bootstrapRequest(apps, root, a == crds) }
	}
	return []*clusterApp{full, crds}
}

// wantsBootstrap is true when listing, or if --app names the bootstrap. It repeats other Applications' objects, so it is never published.
func (l *lister) wantsBootstrap() bool {
	return l.deps.Listing || !l.deps.Publishing && slices.ContainsFunc(l.deps.Filter.Names, func(glob string) bool { return strings.HasPrefix(glob, l.bootstrap.name) })
}

// bootstrapRequest returns a Request that combines the Applications that set in_bootstrap.
func (a *clusterApp) bootstrapRequest(apps []*clusterApp, root *parent, onlyCRDs bool) (request task.Request, findings []finding.Finding) {
	request = a.newRequest()
	a.requireKnown(apps)
	request.Combine = &task.Combination{}
	for _, app := range apps {
		if app.isKnown && app.inBootstrap {
			part, partFindings := app.request()
			request.Combine.Parts, findings, a.errs = append(request.Combine.Parts, part), append(findings, partFindings...), slices.Concat(a.errs, app.allErrors())
		}
	}
	var last []task.Result
	if root != nil {
		takeover, err := root.takeoverObjects(a.app.File)
		if last, a.errs = []task.Result{takeover}, slices.Concat(a.errs, root.allErrors()); err != nil {
			a.errs = append(a.errs, finding.From(err, ruleIncomplete))
		}
		findings = append(findings, root.warnings()...)
	} else {
		findings = append(findings, finding.Warningf(ruleIncomplete, "the cluster has no app-of-apps, so nothing takes over after its bootstrap").
			At(a.block.Position("")).Fix("Use the same clusters and enable settings in the app_of_apps and bootstrap blocks."))
	}
	request.Combine.Join = func(parts []task.Result) ([]manifest.Object, error) {
		return join(slices.Concat(parts, last), a.app.File, onlyCRDs)
	}
	return request, findings
}

// takeoverObjects returns the objects that make the cluster's own Argo CD start syncing the app-of-apps.
func (p *parent) takeoverObjects(file string) (task.Result, error) {
	var overlays []application.Overlay
	name := p.cluster.Name
	if slices.ContainsFunc(p.children, func(child *clusterApp) bool { return child.app.Destination.Name == name }) && name != fleet.InCluster {
		// Without this Secret, Argo CD knows its own cluster only as in-cluster. It contains no credentials.
		secret, _ := json.Marshal(map[string]any{
			"apiVersion": "v1", "kind": "Secret",
			"metadata":   map[string]any{"name": "cluster-" + name, "labels": map[string]string{"argocd.argoproj.io/secret-type": "cluster"}},
			"stringData": map[string]string{"name": name, "server": inventory.LocalServer},
		})
		overlays = append(overlays, application.Overlay{JSON: secret, File: file})
	}
	// The source settings for one file per object work with either layout of the branch.
	layout := p.layout
	layout.FilePerObject = true
	objects, err := overlay.Apply(nil, append(overlays, p.applicationManifest(layout, p.app)))
	return task.Result{App: p.app, Objects: objects}, err
}
