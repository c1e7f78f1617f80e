// Package kube validates Kubernetes objects offline, as an API server does for a create with strict field validation. It may accept an
// object that the server would reject, but must never reject one that the server would accept.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/argoschema"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/rules"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Validator validates objects for one cluster. It is safe for concurrent use.
type Validator struct {
	catalog *catalog.Catalog
	minor   int
	custom  memo.Map[string, *custom.Schema]
}

// NewValidator returns a Validator for a cluster that runs Kubernetes 1.minor. The catalog may be for another version.
func NewValidator(schemas *catalog.Catalog, minor int) *Validator {
	return &Validator{catalog: schemas, minor: minor}
}

// Source is a schema from outside the catalog. At most one of Definition, JSONSchema and ArgoCD is set.
type Source struct {
	Definition *custom.Definition
	JSONSchema *custom.JSONSchema
	ArgoCD     *argoschema.Schema
	// MayBeOutdated is true if the cluster may have a newer schema for this custom kind than the one in this Source or in the catalog. Errors
	// that depend on the schema then become warnings.
	MayBeOutdated bool
}

// Result is the outcome of validating one object. Its findings name neither the object nor a file.
type Result struct {
	Findings []finding.Finding
	// Fields maps a finding's message to the field that it is about.
	Fields map[string]Field
	// Unchecked is true if no schema was found, so only the metadata was validated.
	Unchecked bool
	// ClusterScoped is true if the kind is known to have no namespace.
	ClusterScoped bool
}

// Field is the field that a finding is about. The object may lack it.
type Field struct {
	// Path is written as the API server writes it. It is not masked, so it must not be shown.
	Path string
	// HasBadValue is false if the mistake is the field's name, or that it is missing, or that it is no list, map or base64.
	HasBadValue bool
}

// Check validates one object, passed as JSON. A schema in source takes precedence over the catalog. An error means that the catalog is
// corrupt or that ctx ended.
func (v *Validator) Check(ctx context.Context, data []byte, source Source) (Result, error) {
	r := &objectCheck{Validator: v, data: data, mayBeOutdated: source.MayBeOutdated}
	if err := kubejson.Unmarshal(data, &r.object); err != nil {
		return Result{}, err
	}
	if r.readType() {
		if placeholders := r.findPlaceholders(source); len(placeholders) > 0 {
			r.validateAround(ctx, source, placeholders)
		} else {
			r.validate(ctx, source)
		}
	}
	findings, fields := r.findings()
	return Result{Findings: findings, Fields: fields, Unchecked: r.unchecked, ClusterScoped: r.clusterScoped}, cmp.Or(r.err, ctx.Err())
}

// objectCheck is the state of validating one object.
type objectCheck struct {
	*Validator
	data   []byte
	object map[string]any
	gvk    schema.GroupVersionKind

	mayBeOutdated, clusterScoped bool

	unknown []custom.Unknown
	errs    field.ErrorList
	// apiFindings are about the object's API version, not its fields.
	apiFindings []finding.Finding
	// wrongType is true if the object doesn't decode, so no further rule can run.
	wrongType bool
	unchecked bool
	err       error
}

func (r *objectCheck) readType() bool {
	apiVersion, _ := r.object["apiVersion"].(string)
	kind, _ := r.object["kind"].(string)
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	switch {
	case apiVersion == "":
		r.errs = append(r.errs, field.Required(field.NewPath("apiVersion"), ""))
	case err != nil || groupVersion.Version == "":
		r.errs = append(r.errs, field.Invalid(field.NewPath("apiVersion"), nil, `must be a version or a group and a version, such as "apps/v1"`))
	}
	if kind == "" {
		r.errs = append(r.errs, field.Required(field.NewPath("kind"), ""))
	}
	r.gvk = groupVersion.WithKind(kind)
	return len(r.errs) == 0
}

func (r *objectCheck) validate(ctx context.Context, source Source) {
	if source.Definition != nil {
		r.validateWithDefinition(ctx, source.Definition)
		return
	}
	if source.ArgoCD != nil {
		r.validateMetadata(true, true)
		r.validateCustom(ctx, source.ArgoCD)
		return
	}
	if source.JSONSchema != nil {
		r.validateMetadata(false, false)
		r.validateCustom(ctx, source.JSONSchema)
		return
	}
	kind, listed := r.catalog.Kind(r.gvk)
	r.clusterScoped = listed && !kind.Namespaced
	switch {
	case !r.isServed(listed):
	case kind.Schema == "":
		r.validateMetadata(false, kind.Namespaced)
		r.unchecked = true
	case kind.Custom:
		r.validateMetadata(true, kind.Namespaced)
		compiled, err := r.custom.Get(kind.Schema, func() (*custom.Schema, error) {
			return custom.Compile(r.catalog.CustomSchema(kind), kind.HasStatus)
		})
		if r.unchecked = err != nil; err == nil {
			r.validateCustom(ctx, compiled)
		}
	default:
		r.validateBuiltin(ctx, kind)
	}
}

func (r *objectCheck) validateBuiltin(ctx context.Context, kind catalog.Kind) {
	r.decode(r.object, kind.Schema, nil, enforcesSchema(r.gvk))
	if r.wrongType {
		return
	}
	r.errs = append(r.errs, rules.Metadata(r.gvk.GroupKind(), false, r.object, r.namespace(kind.Namespaced), r.minor)...)
	if !custom.IsDefinition(kind.APIVersion, kind.Kind) {
		r.errs = append(r.errs, rules.Check(r.gvk, r.object, r.minor)...)
		return
	}
	r.errs = append(r.errs, slices.DeleteFunc(custom.CheckDefinition(ctx, r.data), func(err *field.Error) bool {
		// A newer server may have CEL functions that these libraries lack.
		return r.minor > catalog.NewestMinor && strings.Contains(err.Detail, "undeclared reference")
	})...)
}

func (r *objectCheck) validateWithDefinition(ctx context.Context, definition *custom.Definition) {
	r.clusterScoped = !definition.Namespaced
	i := slices.IndexFunc(definition.Versions, func(version custom.Version) bool { return version.Name == r.gvk.Version })
	if i < 0 {
		served := []string{}
		for _, version := range definition.Versions {
			served = append(served, r.gvk.Group+"/"+version.Name)
		}
		r.apiFindings = append(r.apiFindings, finding.Errorf(RuleUnknownAPI, "the CustomResourceDefinition does not serve %s", typeName(r.gvk)).
			Fix("Use a version that it serves: %s.", cmp.Or(strings.Join(served, ", "), "there is none")))
		return
	}
	version := definition.Versions[i]
	if version.Deprecated {
		r.apiFindings = append(r.apiFindings, finding.Warningf(RuleDeprecatedAPI, "%s is deprecated by its CustomResourceDefinition", typeName(r.gvk)).
			Fix("Move to a newer version of the kind."))
	}
	r.validateMetadata(true, definition.Namespaced)
	compiled, err := version.Schema()
	// An invalid schema is reported when the CustomResourceDefinition itself is checked.
	if r.unchecked = err != nil; err == nil {
		r.validateCustom(ctx, compiled)
	}
}

type customSchema interface {
	Check(ctx context.Context, object map[string]any) ([]custom.Unknown, field.ErrorList)
}

func (r *objectCheck) validateCustom(ctx context.Context, schema customSchema) {
	if r.wrongType {
		return
	}
	// The server applies generateName before it checks the schema.
	object := unstructured.Unstructured{Object: r.object}
	if prefix := object.GetGenerateName(); object.GetName() == "" && prefix != "" {
		object.SetName(fmt.Sprintf("%.58sxxxxx", prefix))
	}
	unknown, errs := schema.Check(ctx, r.object)
	r.unknown, r.errs = append(r.unknown, unknown...), append(r.errs, errs...)
}

const objectMeta = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

func (r *objectCheck) validateMetadata(isCustom, namespaced bool) {
	r.decode(r.object["metadata"], objectMeta, field.NewPath("metadata"), false)
	if !r.wrongType {
		r.errs = append(r.errs, rules.Metadata(r.gvk.GroupKind(), isCustom, r.object, r.namespace(namespaced), r.minor)...)
	}
}

// The server ignores the namespace of a cluster-scoped object.
func (r *objectCheck) namespace(namespaced bool) string {
	if !namespaced {
		return ""
	}
	return (&unstructured.Unstructured{Object: r.object}).GetNamespace()
}

func typeName(gvk schema.GroupVersionKind) string {
	return gvk.GroupVersion().String() + " " + gvk.Kind
}
