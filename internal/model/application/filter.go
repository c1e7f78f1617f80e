package application

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Globs is a list of patterns for path.Match.
type Globs []string

// Match reports whether name matches any of the globs. A malformed glob matches nothing.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// Literal returns the glob that matches only name.
func Literal(name string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(name)
}

// Filter selects Applications by --cluster and --app globs, and by shard. An empty list of globs matches everything.
type Filter struct {
	Clusters, Names []string
	Shard           Shard
}

// HasCluster reports whether any of the cluster's Applications may be selected.
func (f Filter) HasCluster(name string) bool {
	return f.Shard.Has(name) && matchesAny(f.Clusters, name)
}

// Has reports whether the Application is selected.
func (f Filter) Has(id ID) bool { return f.HasCluster(id.Cluster) && matchesAny(f.Names, id.Name) }

// IsZero reports whether nothing is filtered out.
func (f Filter) IsZero() bool { return !f.HasGlobs() && f.Shard.IsWhole() }

// HasGlobs reports whether there is a cluster glob or a name glob.
func (f Filter) HasGlobs() bool { return len(f.Clusters)+len(f.Names) > 0 }

// MustMatch reports whether it is an error to select nothing. One shard of several may be empty by chance.
func (f Filter) MustMatch() bool { return f.HasGlobs() && f.Shard.IsWhole() }

func matchesAny(globs Globs, name string) bool { return len(globs) == 0 || globs.Match(name) }

// NoMatchError returns the error for a filter that selects nothing.
func (f Filter) NoMatchError() finding.Finding {
	return finding.Errorf("filter-empty", "no Application matches --cluster and --app").Fix(`Run "sluice list" to see the clusters and Applications.`)
}

// UnusedGlobWarnings returns a warning for each glob that selects none of ids.
func (f Filter) UnusedGlobWarnings(ids []ID) (warnings []finding.Finding) {
	where := ""
	if !f.Shard.IsWhole() {
		where = " in shard " + f.Shard.String()
	}
	check := func(flag, glob string, alone Filter) {
		if !slices.ContainsFunc(ids, alone.Has) {
			warnings = append(warnings, finding.Warningf("filter-empty", "%s %s selects no Application%s", flag, glob, where).Fix(`Run "sluice list" to see the clusters and Applications.`))
		}
	}
	for _, glob := range f.Clusters {
		check("--cluster", glob, Filter{Clusters: []string{glob}})
	}
	for _, glob := range f.Names {
		check("--app", glob, Filter{Names: []string{glob}})
	}
	return warnings
}

// Shard is one of several parts of a fleet. Each cluster belongs to exactly one shard. The zero Shard is the whole fleet.
type Shard struct {
	// Number counts from 1, and Of is the number of shards.
	Number, Of uint64
}

// IsWhole reports whether the shard is the whole fleet.
func (s Shard) IsWhole() bool { return s.Of <= 1 }

// Has reports whether a cluster belongs to the shard. Only the name counts, so a deleted cluster still belongs to one shard.
// The hash must never change: the branch's state and jobs that run other Sluice releases rely on it.
func (s Shard) Has(cluster string) bool {
	if s.IsWhole() {
		return true
	}
	digest := sha256.Sum256([]byte(cluster))
	return binary.BigEndian.Uint64(digest[:])%s.Of == s.Number-1
}

// Set parses "I/N". Set, String and Type implement pflag.Value.
func (s *Shard) Set(text string) error {
	before, after, _ := strings.Cut(text, "/")
	number, badNumber := strconv.ParseUint(strings.TrimSpace(before), 10, 32)
	of, badOf := strconv.ParseUint(strings.TrimSpace(after), 10, 32)
	if badNumber != nil || badOf != nil || number < 1 || number > of {
		return errors.New("write I/N with I from 1 to N, as in 1/4")
	}
	*s = Shard{number, of}
	return nil
}

func (s Shard) String() string {
	if s.Of == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Number, s.Of)
}

// Type returns the name of the flag's value in help text.
func (Shard) Type() string { return "shard" }

// MarshalText implements encoding.TextMarshaler.
func (s Shard) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Shard) UnmarshalText(text []byte) error {
	if *s = (Shard{}); len(text) == 0 {
		return nil
	}
	return s.Set(string(text))
}
