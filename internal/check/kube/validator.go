// Package kube judges Kubernetes objects offline, as an API server judges a strict create.
// It may accept what the server would refuse, but must not refuse what the server would accept.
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
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/rules"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Validator stands in for the API server of one cluster. It is safe for concurrent use.
type Validator struct {
	catalog *catalog.Catalog
	minor   int
	custom  memo.Map[string, *custom.Schema]
}

// NewValidator returns the validator of a cluster that runs Kubernetes 1.minor. The catalog may be of another version.
func NewValidator(schemas *catalog.Catalog, minor int) *Validator {
	return &Validator{catalog: schemas, minor: minor}
}

// Source is a schema from outside the catalog. At most one of the two is set.
type Source struct {
	Definition *custom.Definition
	JSONSchema *custom.JSONSchema
	// Doubtful says that the cluster may have a newer schema of this custom kind than the one at hand, whether that
	// is here or in the catalog. What only the schema refuses is then a warning.
	Doubtful bool
}

// Verdict is the judgement of one object. Its findings name neither the object nor a file.
type Verdict struct {
	Findings []finding.Finding
	// Keys holds, by a finding's message, the name of the field at fault, if the object has that field.
	Keys map[string]string
	// Unchecked says that no schema was found, so that only the metadata was judged.
	Unchecked bool
	// ClusterScoped is false for a kind of unknown scope too.
	ClusterScoped bool
}

// Check judges one object, given as JSON. A source, if there is one, outranks the catalog.
// An error means that the catalog is damaged or that ctx ended.
func (v *Validator) Check(ctx context.Context, data []byte, source Source) (Verdict, error) {
	r := &review{Validator: v, data: data, doubtful: source.Doubtful}
	if err := kubejson.Unmarshal(data, &r.object); err != nil {
		return Verdict{}, err
	}
	if r.readType() {
		r.judge(ctx, source)
	}
	findings, keys := r.findings()
	return Verdict{Findings: findings, Keys: keys, Unchecked: r.unchecked, ClusterScoped: r.clusterScoped}, cmp.Or(r.err, ctx.Err())
}

// review is the work on one object.
type review struct {
	*Validator
	data   []byte
	object map[string]any
	gvk    schema.GroupVersionKind

	doubtful, clusterScoped bool

	unknown []custom.Unknown
	errs    field.ErrorList
	// notes are about the object's API version, not its fields.
	notes []finding.Finding
	// mistyped says that the object would not decode, so that no further rule can read it.
	mistyped  bool
	unchecked bool
	err       error
}

func (r *review) readType() bool {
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

func (r *review) judge(ctx context.Context, source Source) {
	if source.Definition != nil {
		r.judgeDefined(ctx, source.Definition)
		return
	}
	if source.JSONSchema != nil {
		r.judgeMetadata(false, false)
		r.judgeCustom(ctx, source.JSONSchema)
		return
	}
	kind, listed := r.catalog.Kind(r.gvk)
	r.clusterScoped = listed && !kind.Namespaced
	switch {
	case !r.isServed(listed):
	case kind.Schema == "":
		r.judgeMetadata(false, kind.Namespaced)
		r.unchecked = true
	case kind.Custom:
		r.judgeMetadata(true, kind.Namespaced)
		compiled, err := r.custom.Get(kind.Schema, func() (*custom.Schema, error) {
			return custom.Compile(r.catalog.CustomSchema(kind), kind.HasStatus)
		})
		if r.unchecked = err != nil; err == nil {
			r.judgeCustom(ctx, compiled)
		}
	default:
		r.judgeBuiltin(ctx, kind)
	}
}

func (r *review) judgeBuiltin(ctx context.Context, kind catalog.Kind) {
	r.decode(r.object, kind.Schema, nil, enforcesSchema(r.gvk))
	if r.mistyped {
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

func (r *review) judgeDefined(ctx context.Context, definition *custom.Definition) {
	r.clusterScoped = !definition.Namespaced
	i := slices.IndexFunc(definition.Versions, func(version custom.Version) bool { return version.Name == r.gvk.Version })
	if i < 0 {
		served := []string{}
		for _, version := range definition.Versions {
			served = append(served, r.gvk.Group+"/"+version.Name)
		}
		r.notes = append(r.notes, finding.Errorf(RuleUnknownAPI, "the CustomResourceDefinition does not serve %s", typeName(r.gvk)).
			Fix("Use a version that it serves: %s.", cmp.Or(strings.Join(served, ", "), "there is none")))
		return
	}
	version := definition.Versions[i]
	if version.Deprecated {
		r.notes = append(r.notes, finding.Warningf(RuleDeprecatedAPI, "%s is deprecated by its CustomResourceDefinition", typeName(r.gvk)).
			Fix("Move to a newer version of the kind."))
	}
	r.judgeMetadata(true, definition.Namespaced)
	compiled, err := version.Schema()
	// What is wrong with the definition is reported where that is checked.
	if r.unchecked = err != nil; err == nil {
		r.judgeCustom(ctx, compiled)
	}
}

type customSchema interface {
	Check(ctx context.Context, object map[string]any) ([]custom.Unknown, field.ErrorList)
}

func (r *review) judgeCustom(ctx context.Context, schema customSchema) {
	if r.mistyped {
		return
	}
	// The server names the object before it looks at the schema.
	object := unstructured.Unstructured{Object: r.object}
	if prefix := object.GetGenerateName(); object.GetName() == "" && prefix != "" {
		object.SetName(fmt.Sprintf("%.58sxxxxx", prefix))
	}
	unknown, errs := schema.Check(ctx, r.object)
	r.unknown, r.errs = append(r.unknown, unknown...), append(r.errs, errs...)
}

const objectMeta = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

func (r *review) judgeMetadata(isCustom, namespaced bool) {
	r.decode(r.object["metadata"], objectMeta, field.NewPath("metadata"), false)
	if !r.mistyped {
		r.errs = append(r.errs, rules.Metadata(r.gvk.GroupKind(), isCustom, r.object, r.namespace(namespaced), r.minor)...)
	}
}

// The server ignores the namespace of a cluster-scoped object.
func (r *review) namespace(namespaced bool) string {
	if !namespaced {
		return ""
	}
	return (&unstructured.Unstructured{Object: r.object}).GetNamespace()
}

func typeName(gvk schema.GroupVersionKind) string {
	return gvk.GroupVersion().String() + " " + gvk.Kind
}
