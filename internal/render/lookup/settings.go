package lookup

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/apps/inventory"
)

// allowInClusterEnv is read only from the process environment, so a repository can't give itself access.
const allowInClusterEnv = "SLUICE_LOOKUP_IN_CLUSTER"

// defaultKey matches clusters that have no entry of their own.
const defaultKey = "*"

// target is the file or cluster that lookups read. The zero value means that lookups are off.
type target struct {
	file, context string
	// written is the context as the setting has it, before {cluster} is replaced.
	written   string
	inCluster bool
}

// Settings map each cluster to the file or kube context that its lookups read.
type Settings struct {
	targets map[string]target
	// allowInCluster is true if lookups may read the cluster that Sluice runs in.
	allowInCluster bool
	// IsPlugin is true if Sluice runs as an Argo CD plugin. allowInCluster then applies to every destination cluster.
	IsPlugin bool
}

// Decode reads lookup_files and lookup_contexts, which default to the variables of those names.
func Decode(s *hcl.Settings) Settings {
	settings := Settings{targets: map[string]target{}, allowInCluster: os.Getenv(allowInClusterEnv) == "true"}
	for _, name := range []string{"lookup_files", "lookup_contexts"} {
		entries := hcl.Get(s, name, s.VarMap(name))
		for _, cluster := range slices.Sorted(maps.Keys(entries)) {
			t := target{context: entries[cluster], written: entries[cluster]}
			if name == "lookup_files" {
				t = target{file: entries[cluster]}
			}
			switch _, repeated := settings.targets[cluster]; {
			case repeated:
				s.Invalid(name, "%q is in lookup_files too.", cluster)
			case cluster != defaultKey && strings.ContainsAny(cluster, "*?["):
				s.Invalid(name, `%q is a pattern. Use a cluster's name, or "*" for all other clusters.`, cluster)
			case path.IsAbs(t.file) || strings.HasPrefix(path.Clean(t.file), "../"):
				s.Invalid(name, "%q is not a path inside the repository.", t.file)
			}
			settings.targets[cluster] = t
		}
	}
	return settings
}

func (s Settings) targetFor(cluster string) target {
	t, found := s.targets[cluster]
	if !found {
		t, found = s.targets[defaultKey]
	}
	if !found {
		return target{inCluster: s.allowInCluster && (cluster == inventory.LocalName || s.IsPlugin)}
	}
	t.context = strings.ReplaceAll(t.context, "{cluster}", cluster)
	if t.file != "" {
		t.file = path.Clean(strings.ReplaceAll(t.file, "{cluster}", cluster))
	}
	return t
}

// IsOn reports whether lookups are enabled for a cluster.
func (s Settings) IsOn(cluster string) bool { return s.targetFor(cluster) != target{} }
