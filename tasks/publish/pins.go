package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/task"
)

// pinWatch notes the clusters, and the Applications of other clusters, that read another revision than the run's.
type pinWatch struct {
	task.Run
	pinned   map[application.ID]string
	elements map[application.ID]string
}

func newPinWatch(run task.Run) *pinWatch {
	return &pinWatch{run, map[application.ID]string{}, map[application.ID]string{}}
}

func (p *pinWatch) ReceiveUnloaded(ctx context.Context, handle func(task.Event) error) error {
	return p.Run.ReceiveUnloaded(ctx, func(event task.Event) error {
		if item := event.Result; item != nil {
			p.note(*item)
		}
		// There are no gates here, whatever the setting was called.
		event.Input = manifestsSetting
		return handle(event)
	})
}

func (p *pinWatch) note(item task.Result) {
	if item.App.Element != "" {
		p.elements[item.App.ID()] = item.App.Element
	}
	if item.Tree != nil && item.Tree.Pin != "" {
		p.pinned[application.ID{Cluster: item.App.Cluster.Name}] = item.Tree.Pin
		return
	}
	for _, tree := range item.Pins {
		if tree.URL == "" && tree.Pin != "" {
			p.pinned[item.App.ID()] = tree.Pin
		}
	}
}

// leftBehind lists what is pinned and doesn't change. Of a pinned cluster that changes in part,
// those are the Applications whose element changes on a cluster that has no pin.
func (p *pinWatch) leftBehind(changed []application.ID) []diff.Pin {
	touched, movedOn := map[application.ID]bool{}, map[string]bool{}
	for _, id := range changed {
		cluster := application.ID{Cluster: id.Cluster}
		touched[id], touched[cluster] = true, true
		if p.pinned[cluster] == "" {
			movedOn[p.elements[id]] = true
		}
	}
	behind := maps.Clone(p.pinned)
	for id, element := range p.elements {
		if cluster := (application.ID{Cluster: id.Cluster}); p.pinned[cluster] != "" && touched[cluster] && movedOn[element] {
			behind[id] = p.pinned[cluster]
		}
	}
	pins := []diff.Pin{}
	for _, id := range slices.SortedFunc(maps.Keys(behind), application.ID.Compare) {
		if !touched[id] {
			pins = append(pins, diff.Pin{Cluster: id.Cluster, Application: id.Name, Revision: behind[id]})
		}
	}
	return pins
}
