package source

import "slices"

// KustomizationNames returns the names under which Kustomize looks for a folder's kustomization.
func KustomizationNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// IsKustomization reports whether a file's name, without its folder, is one of those.
func IsKustomization(base string) bool { return slices.Contains(KustomizationNames(), base) }
