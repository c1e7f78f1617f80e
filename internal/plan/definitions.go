package plan

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
)

// definedKind is what a CustomResourceDefinition defines.
type definedKind struct {
	group, kind   string
	clusterScoped bool
}

func isDefinition(key branch.ObjectKey) bool {
	return key.Kind == "CustomResourceDefinition" && key.Group == "apiextensions.k8s.io"
}

func onlyDefinitions(objects ...[]object) []object {
	return slices.DeleteFunc(slices.Concat(objects...), func(o object) bool { return !isDefinition(o.key) })
}

// definedBy reads a CustomResourceDefinition. It relies on the canonical form, because these are slow to parse.
func (r *reader) definedBy(crd object) definedKind {
	return once(r.defined, crd.Hash, func() (defined definedKind) {
		_, spec, _ := bytes.Cut(r.text(crd), []byte("\nspec:\n"))
		_, names, _ := bytes.Cut(spec, []byte("  names:\n"))
		_, kind, _ := bytes.Cut(names, []byte("    kind: "))
		kind, _, _ = bytes.Cut(kind, []byte("\n"))
		_, defined.group, _ = strings.Cut(crd.key.Name, ".")
		defined.kind, defined.clusterScoped = string(kind), bytes.Contains(spec, []byte("\n  scope: Cluster\n"))
		return defined
	})
}

// definition finds the CustomResourceDefinition of a kind, among nearby or else in the cluster's other manifests.
// Those are read only if a custom resource changes.
func (in inputs) definition(cluster string, key branch.ObjectKey, nearby []object) (_ object, found bool) {
	if catalog.IsBuiltinGroup(key.Group) || isArgoKind(key, "Application") || isArgoKind(key, "ApplicationSet") {
		return object{}, false
	}
	defines := func(o object) bool {
		return isDefinition(o.key) && strings.HasSuffix(o.key.Name, "."+key.Group) && in.read.definedBy(o).group == key.Group && in.read.definedBy(o).kind == key.Kind
	}
	if i := slices.IndexFunc(nearby, defines); i >= 0 {
		return nearby[i], true
	}
	all := in.clusterDefinitions(cluster)
	if i := slices.IndexFunc(all, defines); i >= 0 {
		return all[i], true
	}
	return object{}, false
}

// clusterDefinitions lists the CustomResourceDefinitions of a cluster: those that were rendered, then those of its other Applications.
func (in inputs) clusterDefinitions(cluster string) []object {
	return once(in.read.definitions, cluster, func() (definitions []object) {
		for _, side := range []Side{in.desired, in.published} {
			for _, name := range slices.Sorted(maps.Keys(side.In(cluster))) {
				if app := side.In(cluster)[name]; app != nil {
					definitions = append(definitions, onlyDefinitions(in.read.objects(side.Blobs, app.Manifests, ""))...)
				}
			}
		}
		return definitions
	})
}

// withCustomScope drops the namespace from the key of a custom resource that is cluster-scoped.
func (in inputs) withCustomScope(cluster string, key branch.ObjectKey, nearby []object) branch.ObjectKey {
	if crd, found := in.definition(cluster, key, nearby); found && in.read.definedBy(crd).clusterScoped {
		key.Namespace = ""
	}
	return key
}
