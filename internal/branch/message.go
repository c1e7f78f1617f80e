package branch

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// SourceTrailer starts a line in every commit that Sluice makes.
const SourceTrailer = "Sluice-Source-Commit: "

// Provenance is where a commit came from.
type Provenance struct {
	Source, Version string
	// Pins maps each revision that a cluster is pinned to, as written, to its commit.
	Pins map[string]string
}

// Message is the commit message for one branch.
func (p *Plan) Message(branch string, from Provenance) string {
	const mostListed = 200
	changes := slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return !slices.Contains(c.Branches, branch) })
	// Removals come first, so that the limit never hides one behind updates.
	slices.SortStableFunc(changes, func(a, b Change) int {
		rank := []Verb{Removed, Added, Updated}
		return slices.Index(rank, a.Verb) - slices.Index(rank, b.Verb)
	})
	var out strings.Builder
	fmt.Fprintf(&out, "Render %.7s", from.Source)
	if len(changes) == 1 {
		fmt.Fprintf(&out, ": %s %s\n\n", strings.ToLower(string(changes[0].Verb)), changes[0].ID.Name)
	} else if len(changes) > 1 {
		fmt.Fprintf(&out, ": %s\n\n", Tally(changes))
	}
	for _, change := range changes[:min(len(changes), mostListed)] {
		fmt.Fprintf(&out, "%s %s/%s\n", change.Verb, change.ID.Cluster, change.ID.Name)
	}
	if len(changes) > mostListed {
		fmt.Fprintf(&out, "and %d more\n", len(changes)-mostListed)
	}
	return strings.TrimSuffix(out.String(), "\n") + "\n\n" + from.Trailers()
}

// Trailers is the last paragraph of a commit message.
func (p Provenance) Trailers() string {
	trailers := SourceTrailer + p.Source + "\n"
	for _, revision := range slices.Sorted(maps.Keys(p.Pins)) {
		trailers += fmt.Sprintf("Sluice-Pin: %s %s\n", strings.Join(strings.Fields(revision), "_"), p.Pins[revision])
	}
	return trailers + "Sluice-Version: " + p.Version + "\n"
}

// Tally is "2 added, 1 removed".
func Tally(changes []Change) string {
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

var sourceTrailer = regexp.MustCompile(`(?m)^` + SourceTrailer + `([0-9a-f]{40}|[0-9a-f]{64})\s*$`)

// SourcesIn finds the source commits that a message names. A squash merge has several.
func SourcesIn(message string) (commits []string) {
	for _, match := range sourceTrailer.FindAllStringSubmatch(message, -1) {
		commits = append(commits, match[1])
	}
	return commits
}
