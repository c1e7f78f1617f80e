package publish

import (
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/task"
)

// pinTracker records what is pinned to another revision: a whole cluster (an ID with no Name), or one Application.
type pinTracker struct {
	pinned   map[application.ID]string
	elements map[application.ID]string
}

func (p *pinTracker) observe(result task.Result) {
	if result.App.Element != "" {
		p.elements[result.App.ID()] = result.App.Element
	}
	if result.Tree != nil && result.Tree.Pin != "" {
		p.pinned[application.ID{Cluster: result.App.Cluster.Name}] = result.Tree.Pin
		return
	}
	for _, tree := range result.Pins {
		if tree.URL == "" && tree.Pin != "" {
			p.pinned[result.App.ID()] = tree.Pin
		}
	}
}

// unchangedPins lists what is pinned and doesn't change. For a pinned cluster that changes in part, it lists
// the Applications whose element changes on a cluster that has no pin.
func (p *pinTracker) unchangedPins(changed []application.ID) []diff.Pin {
	changes, changedElements := map[application.ID]bool{}, map[string]bool{}
	for _, id := range changed {
		cluster := application.ID{Cluster: id.Cluster}
		changes[id], changes[cluster] = true, true
		if p.pinned[cluster] == "" {
			changedElements[p.elements[id]] = true
		}
	}
	behind := maps.Clone(p.pinned)
	for id, element := range p.elements {
		if cluster := (application.ID{Cluster: id.Cluster}); p.pinned[cluster] != "" && changes[cluster] && changedElements[element] {
			behind[id] = p.pinned[cluster]
		}
	}
	pins := []diff.Pin{}
	for _, id := range slices.SortedFunc(maps.Keys(behind), application.ID.Compare) {
		if !changes[id] {
			pins = append(pins, diff.Pin{Cluster: id.Cluster, Application: id.Name, Revision: behind[id]})
		}
	}
	return pins
}
