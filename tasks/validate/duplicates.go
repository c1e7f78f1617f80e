package validate

import (
	"cmp"
	"slices"
	"sync"
	"unique"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	ruleRepeated   = "object-repeated"
	ruleOwnedTwice = "object-owned-twice"
)

// place is what makes two objects one to Argo CD. The version is no part of it.
type place struct {
	group, kind, namespace, name string
}

// placeOf takes a kind of unknown scope for a namespaced one, as Argo CD does.
func placeOf(object manifest.Object, clusterScoped bool, defaultNamespace string) place {
	p := place{object.Group(), object.Kind, cmp.Or(object.Namespace, defaultNamespace), object.Name}
	if clusterScoped {
		p.namespace = ""
	}
	return p
}

func repeats(item task.Result, places []place) (findings []finding.Finding) {
	earlier := make(map[place]manifest.Object, len(places))
	for i, object := range item.Objects {
		if first, seen := earlier[places[i]]; seen && object.Name != "" {
			where := "this template and by " + first.File
			if first.File == object.File {
				where = "this template twice"
			}
			f := finding.Warningf(ruleRepeated, "one object is rendered by %s; Argo CD applies only the last", where).Fix("Remove or rename one of the two.")
			if object.Hook != "" || first.Hook != "" {
				f = f.Fix("Give the hook a name of its own if both are needed: Argo CD, unlike Helm, does not keep hooks apart.")
			}
			findings = append(findings, at(f, item, object))
		}
		earlier[places[i]] = object
	}
	return findings
}

// owners notices an object that two Applications send to one destination. It spans the run, since the
// Applications of many clusters may all go to their hub. It only warns, so no Application waits for it.
type owners struct {
	mu     sync.Mutex
	first  map[address]owner
	rivals map[address][]owner
}

// address and owner are kept for every object of the fleet, so they share all that they can.
type address struct {
	destination unique.Handle[destination]
	place       unique.Handle[place]
}

type owner struct {
	id       *application.ID
	template unique.Handle[templateFile]
}

type destination struct{ instance, cluster string }

type templateFile struct{ path, revision string }

func newOwners() *owners {
	return &owners{first: map[address]owner{}, rivals: map[address][]owner{}}
}

// destinationOf calls Argo CD's own cluster by the instance's name, which is its hub's.
func destinationOf(app *application.Application) destination {
	name := cmp.Or(app.Destination.Name, app.Destination.Server, app.Cluster.Name)
	if name == "in-cluster" || name == "https://kubernetes.default.svc" {
		name = cmp.Or(app.Cluster.Instance, "in-cluster")
	}
	return destination{app.Cluster.Instance, name}
}

func (o *owners) add(item task.Result, places []place, templates []string) {
	id, to := item.App.ID(), unique.Make(destinationOf(item.App))
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, where := range places {
		if where.name == "" {
			continue
		}
		key := address{to, unique.Make(where)}
		claimant := owner{&id, unique.Make(templateFile{templates[i], item.Tree.Pin})}
		if first, taken := o.first[key]; !taken {
			o.first[key] = claimant
		} else if *first.id != id {
			o.rivals[key] = append(o.rivals[key], claimant)
		}
	}
}

func (o *owners) report(run task.Run) {
	for key, all := range o.rivals {
		all = append(all, o.first[key])
		slices.SortStableFunc(all, func(a, b owner) int { return a.id.Compare(*b.id) })
		all = slices.CompactFunc(all, func(a, b owner) bool { return *a.id == *b.id })
		var paths []string
		for _, claimant := range all {
			paths = append(paths, claimant.template.Value().path)
		}
		slices.Sort(paths)
		where, file := key.place.Value(), all[0].template.Value()
		f := finding.Warningf(ruleOwnedTwice, "more than one Application sends this object to the same destination, from %s", words.Some(slices.Compact(paths), 3)).
			At(file.path, 0).About(where.kind + "/" + where.name).
			Fix("Render it in one Application only. Otherwise each overwrites the other's copy, and pruning one deletes it for all.")
		f.Revision = file.revision
		for _, claimant := range all {
			run.Report(*claimant.id, f)
		}
	}
}
