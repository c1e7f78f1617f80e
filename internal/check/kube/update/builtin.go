package update

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/check/kube/rules"
)

// builtinKinds has the rules of each kind's v1. They follow the Validate...Update functions of k8s.io/kubernetes, which can't be imported.
var builtinKinds = map[schema.GroupKind]func(*apply) outcome{
	{Kind: "ConfigMap"}:             typed((*checker).configMap),
	{Kind: "PersistentVolume"}:      typed((*checker).persistentVolume),
	{Kind: "PersistentVolumeClaim"}: typed((*checker).claim),
	{Kind: "Pod"}:                   typed((*checker).pod),
	{Kind: "ResourceQuota"}:         typed((*checker).resourceQuota),
	{Kind: "Secret"}:                typed((*checker).secret),
	{Kind: "Service"}:               typed((*checker).service),

	definitionKind():                                                 checkDefinition,
	{Group: "apps", Kind: "DaemonSet"}:                               typed((*checker).daemonSet),
	{Group: "apps", Kind: "Deployment"}:                              typed((*checker).deployment),
	{Group: "apps", Kind: "ReplicaSet"}:                              typed((*checker).replicaSet),
	{Group: "apps", Kind: "StatefulSet"}:                             typed((*checker).statefulSet),
	{Group: "batch", Kind: "Job"}:                                    typed((*checker).job),
	{Group: "discovery.k8s.io", Kind: "EndpointSlice"}:               typed((*checker).endpointSlice),
	{Group: "networking.k8s.io", Kind: "IngressClass"}:               typed((*checker).ingressClass),
	{Group: "networking.k8s.io", Kind: "IPAddress"}:                  typed((*checker).ipAddress),
	{Group: "networking.k8s.io", Kind: "ServiceCIDR"}:                typed((*checker).serviceCIDR),
	{Group: "node.k8s.io", Kind: "RuntimeClass"}:                     typed((*checker).runtimeClass),
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}: typed((*checker).clusterRoleBinding),
	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}:        typed((*checker).roleBinding),
	{Group: "resource.k8s.io", Kind: "ResourceClaim"}:                typed((*checker).resourceClaim),
	{Group: "resource.k8s.io", Kind: "ResourceClaimTemplate"}:        typed((*checker).resourceClaimTemplate),
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}:              typed((*checker).priorityClass),
	{Group: "storage.k8s.io", Kind: "CSIDriver"}:                     typed((*checker).csiDriver),
	{Group: "storage.k8s.io", Kind: "CSIStorageCapacity"}:            typed((*checker).storageCapacity),
	{Group: "storage.k8s.io", Kind: "StorageClass"}:                  typed((*checker).storageClass),
	{Group: "storage.k8s.io", Kind: "VolumeAttachment"}:              typed((*checker).volumeAttachment),
	{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"}:         typed((*checker).volumeAttributesClass),
}

// checker collects the outcome of one update.
type checker struct {
	*apply
	outcome
}

// typed returns a function that builds the object that the server has and the one that it would store next, and passes them to rule.
func typed[T any](rule func(c *checker, stored, next *T)) func(*apply) outcome {
	return func(a *apply) outcome {
		stored, next := new(T), new(T)
		if kubejson.Unmarshal(a.before.JSON, stored) != nil {
			return outcome{}
		}
		setDefaults(stored, a.minor)
		generateJobSelector(stored)
		live, err := json.Marshal(stored)
		if err != nil {
			return outcome{}
		}
		var m merger
		if m.strategy = (strategicpatch.PatchMetaFromStruct{T: reflect.TypeFor[T]()}); a.method == serverSide {
			m.strategy = serverSideStrategy{m.strategy}
		}
		merged, err := a.merged(live, m)
		if err != nil && a.keepsIgnored() {
			return outcome{}
		} else if err != nil {
			// A list with a repeated key, such as a variable that is set twice, can't always be merged. The manifests still tell what changed.
			merged = a.after.JSON
		}
		if kubejson.Unmarshal(merged, next) != nil {
			return outcome{}
		}
		setDefaults(next, a.minor)
		if err != nil {
			generateJobSelector(next)
		}
		c := &checker{apply: a}
		rule(c, stored, next)
		return c.outcome
	}
}

// immutable refuses a change to a field, and names the first part of it that differs.
func immutable[T any](c *checker, path string, stored, next T) {
	if !same(stored, next) {
		c.refuse(path+firstDifference(reflect.ValueOf(stored), reflect.ValueOf(next)), "can't be changed")
	}
}

func (c *checker) refuse(path, reason string) {
	c.refusals = append(c.refusals, refusal{path: path, reason: reason})
}

// same compares quantities by value, and takes an empty list or map for an absent one.
func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// firstDifference returns a path such as ".containers[0].image". It never enters a map, whose keys are the user's text.
func firstDifference(a, b reflect.Value) string {
	differ := func(a, b reflect.Value) bool { return !same(a.Interface(), b.Interface()) }
	switch {
	case a.Kind() == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return firstDifference(a.Elem(), b.Elem())
	case a.Kind() == reflect.Slice && a.Len() == b.Len() && a.Type().Elem().Kind() == reflect.Struct:
		for i := range a.Len() {
			if differ(a.Index(i), b.Index(i)) {
				return (*field.Path)(nil).Index(i).String() + firstDifference(a.Index(i), b.Index(i))
			}
		}
	case a.Kind() == reflect.Struct:
		for i := range a.NumField() {
			f := a.Type().Field(i)
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if !f.IsExported() || name == "" && !f.Anonymous || !differ(a.Field(i), b.Field(i)) {
				continue
			}
			if name != "" {
				name = "." + name
			}
			return name + firstDifference(a.Field(i), b.Field(i))
		}
	}
	return ""
}

// refuseLeftovers refuses an object that is valid as it is written, but not with the earlier defaults that an apply keeps.
func (c *checker) refuseLeftovers(next any) {
	// When Argo CD moves an object to server-side apply, it takes over the defaults too, and so drops them.
	migrates := c.method == serverSide && methodOf(c.stored, c.options) != serverSide
	if c.method == replace || migrates || c.keepsIgnored() {
		return
	}
	gvk := c.kind.WithVersion("v1")
	merged, err := runtime.DefaultUnstructuredConverter.ToUnstructured(next)
	if err != nil {
		return
	}
	errs := rules.Check(gvk, merged, c.minor)
	var written map[string]any
	if len(errs) == 0 || kubejson.Unmarshal(c.after.JSON, &written) != nil {
		return
	}
	own := rules.Check(gvk, written, c.minor)
	for _, err := range errs {
		if !slices.ContainsFunc(own, func(other *field.Error) bool { return other.Field == err.Field }) {
			c.refusals = append(c.refusals, refusal{path: err.Field, reason: "stays in the live object as a default, and " + err.Detail, cause: leftover})
		}
	}
}
