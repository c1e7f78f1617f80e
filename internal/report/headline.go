package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/report/diff"
)

// Plan is a report's changes, arranged for people to read.
type Plan struct {
	// Headline says in one line what a sync will do. It has no text from the repository, so it needs no escaping.
	Headline string
	Groups   []ChangeGroup
}

// Plan returns the zero Plan if the command made none.
func (r *Report) Plan() Plan {
	held := r.Held()
	// A run that failed before it found any Application or cluster compared nothing.
	if !r.Planned || r.Failed() && len(r.Applications)+len(held)+len(r.Changes) == 0 {
		return Plan{}
	}
	changes := slices.DeleteFunc(slices.Clone(r.Changes), func(c change.Change) bool { return c.Existing })
	// The headline counts the objects of different Applications one by one, though the list folds them.
	return Plan{headline(groupChanges(changes, byCluster), heldWithoutChanges(held, changes)), groupChanges(changes, byApplication)}
}

// heldWithoutChanges returns the held Applications and clusters that no held change accounts for.
func heldWithoutChanges(held []application.ID, changes []change.Change) []diff.Ref {
	listed := map[application.ID]bool{}
	for _, c := range changes {
		if !c.Held {
			continue
		}
		listed[application.ID{Cluster: c.Cluster}] = true
		for _, id := range concerned(c) {
			listed[id] = true
		}
	}
	return diff.Refs(slices.DeleteFunc(held, func(id application.ID) bool { return listed[id] }))
}

// headline says what goes out, and then what is held, as in "restarts 3 workloads on 12 clusters; holds a change that deletes 1 volume".
// alsoHeld are the Applications and clusters that are held, and whose changes aren't known.
func headline(groups []ChangeGroup, alsoHeld []diff.Ref) string {
	var parts []string
	add := func(before, text, after string) {
		if text != "" {
			parts = append(parts, before+text+after)
		}
	}
	const refusal = " that the API server would refuse"
	add("", effects(groups, false), "")
	add("sends ", counted(groups, change.Refused, false), refusal)
	if len(parts) == 0 {
		parts = append(parts, "a sync changes nothing")
	}
	add("holds a change that ", effects(groups, true), "")
	add("holds ", counted(groups, change.Refused, true), refusal)
	add("holds ", heldCount(alsoHeld, slices.ContainsFunc(groups, func(g ChangeGroup) bool { return g.Held })), "")
	return strings.Join(parts, "; ")
}

func effects(groups []ChangeGroup, held bool) string {
	var clauses []string
	for _, action := range []change.Action{change.Create, change.Update, change.Restart, change.Replace, change.Delete} {
		if text := counted(groups, action, held); text != "" {
			clauses = append(clauses, string(action)+"s "+text)
		}
	}
	return strings.Join(clauses, ", ")
}

// counted says what one action applies to, as in "1 volume and 2 other objects on 12 clusters".
// An object counts once, however many clusters have it. Applications count one by one, as they do in Argo CD.
func counted(groups []ChangeGroup, action change.Action, held bool) string {
	counts, clusters, all := map[class]int{}, map[class]map[string]bool{}, map[string]bool{}
	for _, g := range groups {
		if g.Action != action || g.Held != held {
			continue
		}
		c := g.countsAs()
		if clusters[c] == nil {
			clusters[c] = map[string]bool{}
		}
		for _, name := range g.clusters {
			clusters[c][name], all[name] = true, true
		}
		if c == argoApplication {
			counts[c] += len(g.clusters)
		} else {
			counts[c]++
		}
	}
	// One number of clusters for the whole list would overstate what happens on only some of them.
	uneven := slices.ContainsFunc(slices.Collect(maps.Values(clusters)), func(own map[string]bool) bool { return len(own) < len(all) })
	var items []string
	for _, c := range slices.Sorted(maps.Keys(counts)) {
		noun := c.noun()
		if action == change.Refused {
			noun = "update"
		} else if c == otherObject && len(items) > 0 {
			noun = "other " + noun
		}
		item := words.Count(counts[c], noun)
		if uneven {
			item += " on " + words.Count(len(clusters[c]), "cluster")
		}
		items = append(items, item)
	}
	if uneven || len(all) <= 1 {
		return joinWithAnd(items)
	}
	return joinWithAnd(items) + " on " + words.Count(len(all), "cluster")
}

// countsAs returns the class that the headline counts the group in. It tells objects apart only where that matters.
func (g ChangeGroup) countsAs() class {
	switch {
	case g.Action == change.Restart:
		return workload
	case g.destroys(), g.class == argoApplication && g.Action != change.Refused:
		return g.class
	}
	return otherObject
}

func heldCount(held []diff.Ref, afterOthers bool) string {
	counts := map[bool]int{}
	for _, ref := range held {
		counts[ref.Name == ""]++
	}
	other := map[bool]string{true: "other "}[afterOthers]
	var items []string
	if n := counts[false]; n > 0 {
		items = append(items, words.Count(n, other+"Application"))
	}
	if n := counts[true]; n > 0 {
		items = append(items, words.Count(n, other+"cluster"))
	}
	return joinWithAnd(items)
}

func joinWithAnd(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
