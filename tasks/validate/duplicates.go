package validate

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"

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

// objectKey is how Argo CD identifies an object. It doesn't include the API version.
type objectKey struct {
	group, kind, namespace, name string
}

// keyOf treats a kind of unknown scope as namespaced, as Argo CD does.
func keyOf(object manifest.Object, clusterScoped bool, defaultNamespace string) objectKey {
	key := objectKey{object.Group(), object.Kind, cmp.Or(object.Namespace, defaultNamespace), object.Name}
	if clusterScoped {
		key.namespace = ""
	}
	return key
}

func findDuplicates(result task.Result, keys []objectKey) (findings []finding.Finding) {
	earlier := make(map[objectKey]manifest.Object, len(keys))
	for i, object := range result.Objects {
		if first, seen := earlier[keys[i]]; seen && object.Name != "" {
			where := "this template and by " + first.File
			if first.File == object.File {
				where = "this template twice"
			}
			f := finding.Warningf(ruleRepeated, "one object is rendered by %s; Argo CD applies only the last", where).Fix("Remove or rename one of the two.")
			if object.Hook != "" || first.Hook != "" {
				f = f.Fix("If both are needed, rename the hook. Unlike Helm, Argo CD treats a hook and another object of the same name as one object.")
			}
			findings = append(findings, aboutObject(f, result, object))
		}
		earlier[keys[i]] = object
	}
	return findings
}

// sharedObjects finds objects that two Applications deploy to the same destination. It covers the whole run, because the
// Applications of many clusters may deploy to their hub. It only warns, so no Application waits for it.
type sharedObjects struct {
	mu   sync.Mutex
	seed maphash.Seed
	// The keys are hashes of an objectAddress, because there is one for every object of the fleet.
	first  map[uint64]objectSource
	others map[uint64][]objectSource
}

type objectAddress struct {
	destination destination
	object      objectKey
}

// objectSource is one object in an Application's note.
type objectSource struct {
	*notedApplication
	index int
}

type notedApplication struct {
	id             application.ID
	revision, note string
}

type destination struct{ instance, cluster string }

func newSharedObjects() *sharedObjects {
	return &sharedObjects{seed: maphash.MakeSeed(), first: map[uint64]objectSource{}, others: map[uint64][]objectSource{}}
}

// destinationOf replaces "in-cluster" with the name of the Argo CD instance, which is also the name of its hub.
func destinationOf(app *application.Application) destination {
	name := cmp.Or(app.Destination.Name, app.Destination.Server, app.Cluster.Name)
	if name == "in-cluster" || name == "https://kubernetes.default.svc" {
		name = cmp.Or(app.Cluster.Instance, "in-cluster")
	}
	return destination{app.Cluster.Instance, name}
}

func (s *sharedObjects) add(result task.Result, note string, objects []notedObject) {
	app, to := &notedApplication{result.App.ID(), result.Tree.Pin, note}, destinationOf(result.App)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, object := range objects {
		if object.name == "" {
			continue
		}
		address := maphash.Comparable(s.seed, objectAddress{to, object.objectKey})
		if first, taken := s.first[address]; !taken {
			s.first[address] = objectSource{app, i}
		} else if first.id != app.id {
			s.others[address] = append(s.others[address], objectSource{app, i})
		}
	}
}

func (s *sharedObjects) report(run task.Run) {
	decoded := map[*notedApplication][]notedObject{}
	objectOf := func(from objectSource) notedObject {
		if decoded[from.notedApplication] == nil {
			decoded[from.notedApplication], _ = decodeNote(from.note)
		}
		return decoded[from.notedApplication][from.index]
	}
	for address, all := range s.others {
		all = append(all, s.first[address])
		slices.SortStableFunc(all, func(a, b objectSource) int { return a.id.Compare(b.id) })
		all = slices.CompactFunc(all, func(a, b objectSource) bool { return a.id == b.id })
		var paths []string
		for _, from := range all {
			paths = append(paths, objectOf(from).template)
		}
		slices.Sort(paths)
		object := objectOf(all[0])
		f := finding.Warningf(ruleOwnedTwice, "more than one Application sends this object to the same destination, from %s", words.ShortList(slices.Compact(paths), 3)).
			At(object.template, 0).About(object.kind + "/" + object.name).
			Fix("Render it in one Application only. Otherwise each overwrites the other's copy, and pruning one deletes it for all.")
		f.Revision = all[0].revision
		for _, from := range all {
			run.Report(from.id, f)
		}
	}
}
