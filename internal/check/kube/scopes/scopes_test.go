package scopes

import (
	"testing"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

func TestBuiltinAgreesWithTheCatalog(t *testing.T) {
	newest, err := catalog.Builtin(catalog.NewestMinor)
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range newest.Kinds() {
		if clusterScoped := IsBuiltinClusterScoped((&manifest.Document{APIVersion: kind.APIVersion}).Group(), kind.Kind); clusterScoped == kind.Namespaced {
			t.Errorf("%s %s is cluster-scoped: %t", kind.APIVersion, kind.Kind, clusterScoped)
		}
	}
}
