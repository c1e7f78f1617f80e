package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/task"
)

// ChangeGroup is the same change to the same object, in one or more Applications.
type ChangeGroup struct {
	Action change.Action `json:"action"`
	Held   bool          `json:"held,omitempty"`
	// Object is "Kind/namespace/name". It has a placeholder where the object is named for each cluster or Application.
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

// MarkExistingChanges marks the held changes of the Applications that are held in the same way at the baseline. The Plan leaves them out.
func (r *Report) MarkExistingChanges(ids []application.ID) {
	isExisting := map[application.ID]bool{}
	for _, id := range ids {
		isExisting[id] = true
	}
	for i, c := range r.Changes {
		// A change to an Application object goes by that Application, and not by its parent.
		all := concerned(c)
		r.Changes[i].Existing = c.Held && isExisting[all[len(all)-1]]
	}
}

// byCluster spells an object's name as it is, and without its cluster's.
func byCluster(id application.ID, name string) []string {
	return slices.Compact([]string{name, diff.GeneralName(application.ID{Cluster: id.Cluster, Name: name})})
}

// byApplication also spells it without its Application's name.
func byApplication(id application.ID, name string) (all []string) {
	for _, spelling := range diff.Spellings(id, name) {
		all = append(all, spelling[0])
	}
	return all
}

// groupChanges merges the changes whose objects share a spelling, and returns the most dangerous first.
func groupChanges(changes []change.Change, spell func(id application.ID, name string) []string) []ChangeGroup {
	variants := make([][]change.Change, len(changes))
	for i, c := range changes {
		id, spell := application.ID{Cluster: c.Cluster, Name: c.Application}, spell
		if classOf(c.Group, c.Kind) == argoApplication {
			// Its name is all that tells the reader which Application it is.
			spell = byCluster
		}
		names, namespaces := spell(id, c.Name), spell(id, c.Namespace)
		c.Cluster, c.Application = "", ""
		for _, c.Namespace = range namespaces {
			for _, c.Name = range names {
				variants[i] = append(variants[i], c)
			}
		}
	}
	groups := []ChangeGroup{}
	for _, g := range diff.Fold(variants) {
		members := make([]change.Change, len(g.Items))
		for i, item := range g.Items {
			members[i] = changes[item]
		}
		groups = append(groups, newChangeGroup(g.Shared, members))
	}
	slices.SortStableFunc(groups, func(a, b ChangeGroup) int {
		return cmp.Or(a.urgency()-b.urgency(), int(a.class-b.class), strings.Compare(a.label(), b.label()), len(b.clusters)-len(a.clusters), strings.Compare(a.Object, b.Object))
	})
	return groups
}

func newChangeGroup(shared change.Change, members []change.Change) ChangeGroup {
	g := ChangeGroup{Action: shared.Action, Held: shared.Held, class: classOf(shared.Group, shared.Kind)}
	var ids []application.ID
	for _, c := range members {
		ids = append(ids, application.ID{Cluster: c.Cluster, Name: c.Application})
	}
	g.setApplications(ids)
	if g.Object = shared.Kind + "/" + shared.Name; shared.Namespace != "" {
		g.Object = shared.Kind + "/" + shared.Namespace + "/" + shared.Name
	}
	return g
}

func (g *ChangeGroup) setApplications(ids []application.ID) {
	g.Applications, g.clusters = diff.Refs(ids), nil
	for _, ref := range g.Applications {
		g.clusters = append(g.clusters, ref.Cluster)
	}
	g.clusters = slices.Compact(g.clusters)
}

// urgency is lowest for what a reviewer must see first: what may lose data, then other deletions, and then what won't sync.
func (g ChangeGroup) urgency() int {
	if g.destroys() && g.class < workload {
		return 0
	}
	return 1 + slices.Index([]change.Action{change.Delete, change.Replace, change.Refused, change.Restart, change.Update, change.Create}, g.Action)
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
	switch name := diff.CommonName(g.Applications); {
	case g.class == argoApplication:
		// An Application is known by its own name, whichever parent syncs it.
		return on
	case name != "":
		return "in " + name + " " + on
	}
	return fmt.Sprintf("in %s (%s) %s", words.Count(len(g.Applications), "Application"), words.ShortList(diff.NamesOf(g.Applications), maxNames), on)
}

// joinLongRuns makes one group of many restarts, and one of many Applications that the same happens to. groups must be sorted.
// It joins no other deletions, since a reviewer must see each.
func joinLongRuns(groups []ChangeGroup, maxNames int) (joined []ChangeGroup) {
	for len(groups) > 0 {
		first, n := groups[0], 1
		for n < len(groups) && groups[n].label() == first.label() && (first.Action == change.Restart || first.class == argoApplication && groups[n].class == first.class) {
			n++
		}
		if n <= maxNames {
			joined, groups = append(joined, groups[:n]...), groups[n:]
			continue
		}
		var objects []string
		var ids []application.ID
		for _, g := range groups[:n] {
			objects = append(objects, g.Object)
			for _, ref := range g.Applications {
				ids = append(ids, application.ID{Cluster: ref.Cluster, Name: ref.Name})
			}
		}
		if first.Object = words.ShortList(objects, maxNames); first.class == argoApplication {
			first.Object = "Applications " + strings.ReplaceAll(first.Object, "Application/", "")
		}
		first.setApplications(ids)
		joined, groups = append(joined, first), groups[n:]
	}
	return joined
}

// changeLines lists what a sync deletes, replaces, restarts or is refused. It returns at most limit lines, and how many it left out.
func changeLines(groups []ChangeGroup, limit, maxNames int) (lines []string, omitted int) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g ChangeGroup) bool { return g.Action == change.Create || g.Action == change.Update })
	groups = joinLongRuns(groups, maxNames)
	shown, width := groups[:min(len(groups), limit)], 0
	for _, g := range shown {
		width = max(width, len(g.label()))
	}
	for _, g := range shown {
		lines = append(lines, fmt.Sprintf("%-*s  %s %s", width, g.label(), g.Object, g.place(maxNames)))
	}
	return lines, len(groups) - len(shown)
}
