package pulled

import (
	"cmp"
	"slices"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
)

// Declared is what the configuration says of a cluster's API server.
type Declared struct {
	// KubeVersion outranks what was pulled, which outranks DefaultKubeVersion.
	KubeVersion, DefaultKubeVersion string
	// APIVersions add to the others.
	APIVersions []string
	// Builtin adds the stable APIs of the version, if nothing was pulled.
	Builtin bool
}

// Capabilities returns the Kubernetes version and API versions that charts see on a cluster.
// The version is of use even with an error.
func (f *Files) Capabilities(cluster string, d Declared) (kubeVersion string, apiVersions []string, err error) {
	known, err := f.Of(cluster)
	if known != nil && err == nil {
		return cmp.Or(d.KubeVersion, known.Catalog.Release()), slices.Concat(known.Catalog.APIVersions(), d.APIVersions), nil
	}
	kubeVersion = cmp.Or(d.KubeVersion, d.DefaultKubeVersion)
	minor, notVersion := catalog.ParseMinor(kubeVersion)
	if err != nil || notVersion != nil || !d.Builtin {
		return kubeVersion, d.APIVersions, err
	}
	stable, err := f.stable.Get(minor, func() ([]string, error) { return catalog.StableAPIVersions(minor) })
	return kubeVersion, slices.Concat(stable, d.APIVersions), err
}
