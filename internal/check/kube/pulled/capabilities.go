package pulled

import (
	"cmp"
	"slices"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
)

// Declared holds the configured settings for a cluster's API server.
type Declared struct {
	// KubeVersion overrides the pulled version, which overrides DefaultKubeVersion.
	KubeVersion, DefaultKubeVersion string
	// APIVersions are added to the pulled or built-in ones.
	APIVersions []string
	// Builtin is true to add the stable APIs of the Kubernetes version when nothing was pulled.
	Builtin bool
}

// Capabilities returns the Kubernetes version and API versions that charts see on a cluster. kubeVersion is valid even when err is not nil.
func (f *Files) Capabilities(cluster string, d Declared) (kubeVersion string, apiVersions []string, err error) {
	file, err := f.Of(cluster)
	if file != nil && err == nil {
		return cmp.Or(d.KubeVersion, file.Catalog.Release()), slices.Concat(file.Catalog.APIVersions(), d.APIVersions), nil
	}
	kubeVersion = cmp.Or(d.KubeVersion, d.DefaultKubeVersion)
	minor, parseErr := catalog.ParseMinor(kubeVersion)
	if err != nil || parseErr != nil || !d.Builtin {
		return kubeVersion, d.APIVersions, err
	}
	stable, err := f.stable.Get(minor, func() ([]string, error) { return catalog.StableAPIVersions(minor) })
	return kubeVersion, slices.Concat(stable, d.APIVersions), err
}
