package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/task"
)

// ChangeGroup is the same change to the same object, on one or more clusters.
type ChangeGroup struct {
	Action change.Action `json:"action"`
	Held   bool          `json:"held,omitempty"`
	// Object is "Kind/namespace/name". It has diff.Placeholder if the object is named for each cluster.
	Object string `json:"object"`
	// Applications are those whose sync makes the change, sorted by cluster.
	Applications []diff.Ref `json:"applications"`

	class    class
	clusters []string
}

// class is a sort of object that has an everyday name. The most dangerous to lose come first.
type class int

const (
	volume class = iota
	namespace
	crd
	statefulSet
	secret
	argoApplication
	customResource
	workload
	otherObject
)

func (c class) noun() string {
	return [...]string{"volume", "namespace", "CRD", "StatefulSet", "Secret", "Application", "custom resource", "workload", "object"}[c]
}

func classOf(group, kind string) class {
	switch group + "/" + kind {
	case "/PersistentVolumeClaim", "/PersistentVolume":
		return volume
	case "/Namespace":
		return namespace
	case "apiextensions.k8s.io/CustomResourceDefinition":
		return crd
	case "apps/StatefulSet":
		return statefulSet
	case "/Secret":
		return secret
	case "argoproj.io/Application":
		return argoApplication
	case "/Pod", "/ReplicationController", "apps/Deployment", "apps/DaemonSet", "apps/ReplicaSet", "batch/Job", "batch/CronJob", "argoproj.io/Rollout":
		return workload
	}
	if strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") {
		return customResource
	}
	return otherObject
}

// concerned returns the Application that makes a change, and the one that is changed if the object is an Application.
func concerned(c change.Change) []application.ID {
	ids := []application.ID{{Cluster: c.Cluster, Name: c.Application}}
	if classOf(c.Group, c.Kind) == argoApplication {
		ids = append(ids, application.ID{Cluster: c.Cluster, Name: c.Name})
	}
	return ids
}

// HoldChangesThatFailedChecks marks the changes of the Applications that rendered and are held all the same.
// It is for a plan that was made without the verdicts of the checks.
func (r *Report) HoldChangesThatFailedChecks() {
	failed := map[application.ID]bool{}
	for _, a := range r.Applications {
		failed[application.ID{Cluster: a.Cluster, Name: a.Name}] = a.Status == task.Held && a.Objects > 0
	}
	for i, c := range r.Changes {
		r.Changes[i].Held = c.Held || slices.ContainsFunc(concerned(c), func(id application.ID) bool { return failed[id] })
	}
}

// GroupChanges merges the changes that clusters share, and returns the most dangerous first.
func GroupChanges(changes []change.Change) []ChangeGroup {
	variants := func(c change.Change) [4]change.Change {
		general := func(name string) string { return diff.GeneralName(application.ID{Cluster: c.Cluster, Name: name}) }
		name, space := general(c.Name), general(c.Namespace)
		c.Cluster, c.Application = "", ""
		all := [4]change.Change{c, c, c, c}
		all[1].Name, all[2].Namespace, all[3].Name, all[3].Namespace = name, space, name, space
		return all
	}
	counts := map[change.Change]int{}
	for _, c := range changes {
		all := variants(c)
		for i, variant := range all {
			if !slices.Contains(all[:i], variant) {
				counts[variant]++
			}
		}
	}
	members := map[change.Change][]change.Change{}
	for _, c := range changes {
		// A name may contain its cluster's by chance, so take the variant that the most share. In a tie, that is the most literal.
		all := variants(c)
		best := slices.MaxFunc(all[:], func(a, b change.Change) int { return cmp.Compare(counts[a], counts[b]) })
		members[best] = append(members[best], c)
	}
	groups := make([]ChangeGroup, 0, len(members))
	for _, shared := range slices.SortedFunc(maps.Keys(members), change.Change.Compare) {
		groups = append(groups, newChangeGroup(shared, members[shared]))
	}
	slices.SortStableFunc(groups, func(a, b ChangeGroup) int {
		return cmp.Or(a.urgency()-b.urgency(), int(a.class-b.class), strings.Compare(a.label(), b.label()), len(b.clusters)-len(a.clusters))
	})
	return groups
}

func newChangeGroup(shared change.Change, members []change.Change) ChangeGroup {
	g := ChangeGroup{Action: shared.Action, Held: shared.Held, class: classOf(shared.Group, shared.Kind)}
	var ids []application.ID
	for _, c := range members {
		ids = append(ids, application.ID{Cluster: c.Cluster, Name: c.Application})
	}
	g.Applications = diff.Refs(ids)
	for _, ref := range g.Applications {
		g.clusters = append(g.clusters, ref.Cluster)
	}
	if g.clusters = slices.Compact(g.clusters); len(g.clusters) == 1 {
		shared = members[0]
	}
	if g.Object = shared.Kind + "/" + shared.Name; shared.Namespace != "" {
		g.Object = shared.Kind + "/" + shared.Namespace + "/" + shared.Name
	}
	return g
}

// urgency is lowest for what a reviewer must see first: what may lose data, and then what won't sync.
func (g ChangeGroup) urgency() int {
	if g.destroys() && g.class < workload {
		return 0
	}
	return 1 + slices.Index([]change.Action{change.Refused, change.Delete, change.Replace, change.Restart, change.Update, change.Create}, g.Action)
}

func (g ChangeGroup) destroys() bool { return g.Action == change.Delete || g.Action == change.Replace }

func (g ChangeGroup) label() string {
	if g.Held {
		return string(g.Action) + " (held)"
	}
	return string(g.Action)
}

// place says where the change happens, as in "in web-<cluster> on 2 clusters: a, b".
func (g ChangeGroup) place(maxNames int) string {
	on := "on " + countedList(g.clusters, "cluster", maxNames)
	// An Application is known by its own name, whichever parent syncs it.
	if name := diff.CommonName(g.Applications); name != "" && g.class != argoApplication {
		return "in " + name + " " + on
	}
	return on
}

// changeLines lists what a sync deletes, replaces, restarts or is refused. It returns at most limit lines, and how many it left out.
func changeLines(groups []ChangeGroup, limit, maxNames int) (lines []string, omitted int) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g ChangeGroup) bool { return g.Action == change.Create || g.Action == change.Update })
	shown, width := groups[:min(len(groups), limit)], 0
	for _, g := range shown {
		width = max(width, len(g.label()))
	}
	for _, g := range shown {
		lines = append(lines, fmt.Sprintf("%-*s  %s %s", width, g.label(), g.Object, g.place(maxNames)))
	}
	return lines, len(groups) - len(shown)
}
