package declared

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/apps/fleet"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/overlay"
	"github.com/sluice-run/sluice/internal/task"
)

// bootstrapOf returns a cluster's bootstrap and the first step of it, or nothing if it has none.
// kubectl looks up every kind in a file before it applies any object, so definitions need a file of their own.
func (x *expansion) bootstrapOf(c *fleet.Cluster, members []*member, root *parent) []*member {
	if x.bootstrap == nil || !x.wantsBootstrap() {
		return nil
	}
	first := *x.bootstrap
	first.name += "-crds"
	whole, definitions := x.place(x.bootstrap, c), x.place(&first, c)
	if whole == nil {
		return nil
	}
	whole.app.Description = "For kubectl apply: all that takes an empty cluster to a self-managing Argo CD."
	definitions.app.Description = "For kubectl apply, before the bootstrap: its namespaces and definitions."
	for _, m := range []*member{whole, definitions} {
		m.app.Parent, m.app.Destination.Server = m.app.Name, localServer
		m.item = func() (task.Request, []finding.Finding) { return m.gather(members, root, m == definitions) }
	}
	return []*member{whole, definitions}
}

// wantsBootstrap is true only if it is asked for by name. It repeats other Applications' objects, so it is never published.
func (x *expansion) wantsBootstrap() bool {
	w := x.deps
	return w.Listing || !w.Publishing && slices.ContainsFunc(w.Filter.Names, func(glob string) bool { return strings.HasPrefix(glob, x.bootstrap.name) })
}

// gather returns an Item that is joined from the members that are in the bootstrap.
func (m *member) gather(members []*member, root *parent, onlyDefinitions bool) (item task.Request, findings []finding.Finding) {
	item = m.newItem()
	m.needs(members)
	item.Combine = &task.Combination{}
	for _, each := range members {
		if each.certain && each.inBootstrap {
			part, more := each.item()
			item.Combine.Parts, findings, m.faults = append(item.Combine.Parts, part), append(findings, more...), slices.Concat(m.faults, each.mistakes())
		}
	}
	var last []task.Result
	if root != nil {
		handover, err := root.handover(m.app.File)
		if last, m.faults = []task.Result{handover}, slices.Concat(m.faults, root.mistakes()); err != nil {
			m.faults = append(m.faults, finding.From(err, ruleIncomplete))
		}
		findings = append(findings, root.warnings()...)
	} else {
		findings = append(findings, finding.Warningf(ruleIncomplete, "the cluster has no app-of-apps, so nothing takes over after its bootstrap").
			At(m.block.Position("")).Fix("Give app_of_apps and bootstrap the same clusters and enable."))
	}
	item.Combine.Join = func(parts []task.Result) ([]manifest.Object, error) {
		return join(slices.Concat(parts, last), m.app.File, onlyDefinitions)
	}
	return item, findings
}

// handover is the objects with which the cluster's own Argo CD takes over.
func (p *parent) handover(file string) (task.Result, error) {
	var written []application.Overlay
	name := p.cluster.Name
	if slices.ContainsFunc(p.children, func(child *member) bool { return child.app.Destination.Name == name }) && name != fleet.InCluster {
		// Argo CD would otherwise know its own cluster only as in-cluster. There are no credentials in this.
		secret, _ := json.Marshal(map[string]any{
			"apiVersion": "v1", "kind": "Secret",
			"metadata":   map[string]any{"name": "cluster-" + name, "labels": map[string]string{"argocd.argoproj.io/secret-type": "cluster"}},
			"stringData": map[string]string{"name": name, "server": localServer},
		})
		written = append(written, application.Overlay{JSON: secret, File: file})
	}
	// What suits a file for each object is right however the branch is laid out.
	layout := p.layout
	layout.FilePerObject = true
	objects, err := overlay.Apply(nil, append(written, p.pointer(layout, p.app)))
	return task.Result{App: p.app, Objects: objects}, err
}
