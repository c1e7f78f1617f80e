package catalog

import (
	"embed"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The range of Kubernetes minor versions that are built in. It has no gaps.
const (
	OldestMinor = 29
	NewestMinor = 34
)

// Each file was captured from a real kube-apiserver with every API enabled. See TestBuiltinMatchesServer.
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

// StableAPIVersions returns the API versions that every cluster of a minor version serves, which excludes alpha and beta.
func StableAPIVersions(minor int) ([]string, error) {
	builtin, err := Builtin(minor)
	if err != nil {
		return nil, err
	}
	builtin.file.Kinds = slices.DeleteFunc(builtin.file.Kinds, func(kind Kind) bool {
		lifecycle, _ := LifecycleOf(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		return !kind.IsStable() || minor < lifecycle.Introduced
	})
	return builtin.APIVersions(), nil
}

func builtinPath(minor int) string { return fmt.Sprintf("builtin/1.%d.json", minor) }
