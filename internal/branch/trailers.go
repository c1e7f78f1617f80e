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

// Provenance says what a commit was rendered from, and by which version of Sluice.
type Provenance struct {
	Source, Version string
	// Pins maps each revision that a cluster is pinned to, as written, to its commit.
	Pins map[string]string
}

// Trailers returns the last paragraph of a commit message.
func (p Provenance) Trailers() string {
	trailers := SourceTrailer + p.Source + "\n"
	for _, revision := range slices.Sorted(maps.Keys(p.Pins)) {
		trailers += fmt.Sprintf("Sluice-Pin: %s %s\n", strings.Join(strings.Fields(revision), "_"), p.Pins[revision])
	}
	return trailers + "Sluice-Version: " + p.Version + "\n"
}

var sourceTrailer = regexp.MustCompile(`(?m)^` + SourceTrailer + `([0-9a-f]{40}|[0-9a-f]{64})\s*$`)

// SourcesIn returns the source commits that a message names. A squash merge has several.
func SourcesIn(message string) (commits []string) {
	for _, match := range sourceTrailer.FindAllStringSubmatch(message, -1) {
		commits = append(commits, match[1])
	}
	return commits
}
