package catalog

import (
	"embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// The range of Kubernetes minor versions that are built in. It has no gaps.
const (
	OldestMinor = 29
	NewestMinor = 37
	// NewestCaptured is the newest of them that was captured from a real API server, and that the tests compare Sluice with.
	NewestCaptured = 34
)

// Each file up to NewestCaptured was captured from a real kube-apiserver with every API enabled. See TestBuiltinMatchesServer.
// The others were derived from k8s.io/api. See TestBuiltinMatchesLibraries.
//
//go:embed builtin/*.json
var builtinFiles embed.FS

// NearestMinor returns the built-in minor version that is closest to a cluster's.
func NearestMinor(minor int) int {
	return min(max(minor, OldestMinor), NewestMinor)
}

// Builtin parses the built-in catalog that is closest to a minor version.
func Builtin(minor int) (*Catalog, error) {
	data, err := builtinFiles.ReadFile(builtinPath(NearestMinor(minor)))
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// DefaultAPIVersions returns the APIVersions of a cluster of a minor version that has turned no API on or off.
func DefaultAPIVersions(minor int) ([]string, error) {
	builtin, err := Builtin(minor)
	if err != nil {
		return nil, err
	}
	builtin.file.Kinds = slices.DeleteFunc(builtin.file.Kinds, func(kind Kind) bool {
		lifecycle, _ := LifecycleOf(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		return !kind.IsStable() || minor < lifecycle.Introduced
	})
	// No beta API is on by default in a later version.
	const lastMinorWithBetas = 31
	if minor <= lastMinorWithBetas {
		builtin.file.Kinds = append(builtin.file.Kinds, defaultBetaKinds(minor)...)
	}
	return builtin.APIVersions(), nil
}

// defaultBetaKinds returns the beta kinds that a minor version serves by default: those from before 1.24, and their later beta versions.
func defaultBetaKinds(minor int) (kinds []Kind) {
	known := slices.Collect(maps.Keys(scheme.Scheme.AllKnownTypes()))
	for name := range missingLifecycles {
		known = append(known, schema.FromAPIVersionAndKind(path.Dir(name), path.Base(name)))
	}
	for _, gvk := range known {
		lifecycle, _ := LifecycleOf(gvk)
		isOn := lifecycle.Introduced < 24 || gvk.Group == "flowcontrol.apiserver.k8s.io"
		if isOn && strings.Contains(gvk.Version, "beta") && !strings.HasSuffix(gvk.Kind, "List") && lifecycle.Introduced <= minor && minor < lifecycle.Removed {
			kinds = append(kinds, Kind{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind})
		}
	}
	return kinds
}

// IsWatchable is false for the well-known APIs whose objects can't be watched. Argo CD leaves those out of what it shows to charts.
func IsWatchable(api string) bool {
	group, _, _ := strings.Cut(api, "/")
	return !slices.Contains([]string{"authentication.k8s.io", "authorization.k8s.io", "metrics.k8s.io"}, group) &&
		!slices.Contains([]string{"v1/Binding", "v1/ComponentStatus"}, api)
}

func builtinPath(minor int) string { return fmt.Sprintf("builtin/1.%d.json", minor) }
