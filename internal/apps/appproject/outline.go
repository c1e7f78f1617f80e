package appproject

import (
	"slices"

	"github.com/sluice-run/sluice/internal/check/argoschema"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/scopes"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// Outline summarises an Application's objects. If its Secrets are sealed, the project must allow both kinds.
func Outline(objects []manifest.Object, isSealed bool) outline.Outline {
	for _, o := range objects {
		if isSealed && o.Kind == "Secret" && o.Group() == "" {
			objects = append(slices.Clip(objects), manifest.Object{Document: &manifest.Document{APIVersion: sealedGroup + "/v1alpha1", Kind: sealedKind, Namespace: o.Namespace}})
		}
	}
	return outline.Of(objects, func(group, kind string) bool { return IsKnownNamespaced(group, kind) == Yes })
}

const sealedGroup, sealedKind = "bitnami.com", "SealedSecret"

// IsKnownNamespaced returns Maybe for a kind whose scope only its CustomResourceDefinition shows.
func IsKnownNamespaced(group, kind string) Answer {
	switch argoKind := argoschema.KindOf(kind); {
	case scopes.IsBuiltinClusterScoped(group, kind):
		return No
	case catalog.IsBuiltinGroup(group), group == argoKind.Group && argoschema.Has(argoKind), group == sealedGroup && kind == sealedKind:
		return Yes
	}
	return Maybe
}
