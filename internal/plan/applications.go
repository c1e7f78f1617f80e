package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
)

// ApplicationChange is what happens to one Application.
type ApplicationChange struct {
	ID   application.ID
	Verb Verb
	// Branches are those on which its files change.
	Branches []string
}

// Verb is a kind of ApplicationChange.
type Verb string

// The verbs, as a commit message spells them.
const (
	Added   Verb = "Add"
	Updated Verb = "Update"
	Removed Verb = "Remove"
)

func applicationChanges(steps []step, files branch.Update) (changes []ApplicationChange) {
	for _, s := range steps {
		change := ApplicationChange{s.ID, Updated, files.Branches[s.ID]}
		if s.Before == nil {
			change.Verb = Added
		} else if s.isRemoval() {
			change.Verb = Removed
		}
		if len(change.Branches) > 0 || s.ManifestsOnly {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b ApplicationChange) int { return a.ID.Compare(b.ID) })
	return changes
}

// Message returns the commit message for one branch.
func (p Plan) Message(branchName string, from branch.Provenance) string {
	const maxListed = 200
	changes := slices.DeleteFunc(slices.Clone(p.Applications), func(c ApplicationChange) bool { return !slices.Contains(c.Branches, branchName) })
	// Removals come first, so that the limit never hides one behind updates.
	slices.SortStableFunc(changes, func(a, b ApplicationChange) int {
		rank := []Verb{Removed, Added, Updated}
		return slices.Index(rank, a.Verb) - slices.Index(rank, b.Verb)
	})
	var out strings.Builder
	fmt.Fprintf(&out, "Render %.7s", from.SourceCommit)
	if len(changes) == 1 {
		fmt.Fprintf(&out, ": %s %s\n\n", strings.ToLower(string(changes[0].Verb)), changes[0].ID.Name)
	} else if len(changes) > 1 {
		fmt.Fprintf(&out, ": %s\n\n", Tally(changes))
	}
	for _, change := range changes[:min(len(changes), maxListed)] {
		fmt.Fprintf(&out, "%s %s/%s\n", change.Verb, change.ID.Cluster, change.ID.Name)
	}
	if len(changes) > maxListed {
		fmt.Fprintf(&out, "and %d more\n", len(changes)-maxListed)
	}
	return strings.TrimSuffix(out.String(), "\n") + "\n\n" + from.Trailers()
}

// Tally counts changes, as in "2 added, 1 removed".
func Tally(changes []ApplicationChange) string {
	counts := map[Verb]int{}
	for _, change := range changes {
		counts[change.Verb]++
	}
	var parts []string
	for _, verb := range []Verb{Added, Updated, Removed} {
		if counts[verb] > 0 {
			parts = append(parts, fmt.Sprintf("%d %sed", counts[verb], strings.TrimSuffix(strings.ToLower(string(verb)), "e")))
		}
	}
	return strings.Join(parts, ", ")
}
