package catalog

import (
	"embed"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The Kubernetes minor versions that are built in, with none missing between them.
const (
	OldestMinor = 29
	NewestMinor = 34
)

// Each file is the Capture of a real kube-apiserver with every API switched on. See TestBuiltinMatchesServer.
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

// StableAPIVersions is the APIVersions that every cluster of a minor version serves: none that is alpha or beta.
func StableAPIVersions(minor int) ([]string, error) {
	builtin, err := Builtin(minor)
	if err != nil {
		return nil, err
	}
	builtin.file.Kinds = slices.DeleteFunc(builtin.file.Kinds, func(kind Kind) bool {
		life, _ := LifecycleOf(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		return !kind.IsStable() || minor < life.Introduced
	})
	return builtin.APIVersions(), nil
}

func builtinPath(minor int) string { return fmt.Sprintf("builtin/1.%d.json", minor) }
