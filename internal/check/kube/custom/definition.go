// Package custom checks CustomResourceDefinitions and their resources with the API server's own code.
package custom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Folder is where a repository keeps CustomResourceDefinitions for Sluice by default.
const Folder = "schemas/crds"

// IsDefinition is true for a CustomResourceDefinition at the API version that servers still accept.
func IsDefinition(apiVersion, kind string) bool {
	return kind == "CustomResourceDefinition" && apiVersion == "apiextensions.k8s.io/v1"
}

// Definition is the part of a CustomResourceDefinition that describes its resources. It is safe for concurrent use.
type Definition struct {
	Kind       schema.GroupKind
	Namespaced bool
	// Versions lists only the served versions.
	Versions []Version
}

// Version is one API version of a Definition.
type Version struct {
	Name       string
	Deprecated bool
	// Schema compiles the version's schema the first time that it is called.
	Schema func() (*Schema, error)
	// Transitions compiles the version's oldSelf rules the first time that it is called. It returns nil if there are none.
	Transitions func() (*Transitions, error)
}

// ParseDefinition reads a CustomResourceDefinition from JSON, without decoding or validating its schemas.
func ParseDefinition(data []byte) (*Definition, error) {
	var crd struct {
		Spec struct {
			Group string `json:"group"`
			Scope string `json:"scope"`
			Names struct {
				Kind string `json:"kind"`
			} `json:"names"`
			Versions []struct {
				Name       string `json:"name"`
				Served     bool   `json:"served"`
				Deprecated bool   `json:"deprecated"`
				Schema     struct {
					OpenAPI json.RawMessage `json:"openAPIV3Schema"`
				} `json:"schema"`
				Subresources struct {
					Status *struct{} `json:"status"`
				} `json:"subresources"`
			} `json:"versions"`
		} `json:"spec"`
	}
	if err := kubejson.Unmarshal(data, &crd); err != nil {
		return nil, err
	}
	spec := crd.Spec
	if spec.Group == "" || spec.Names.Kind == "" {
		return nil, errors.New("the CustomResourceDefinition has no spec.group or spec.names.kind")
	}
	definition := &Definition{
		Kind:       schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind},
		Namespaced: spec.Scope != string(apiextensionsv1.ClusterScoped),
	}
	for _, version := range spec.Versions {
		if version.Served {
			definition.Versions = append(definition.Versions, Version{
				Name:       version.Name,
				Deprecated: version.Deprecated,
				Schema: sync.OnceValues(func() (*Schema, error) {
					return Compile(version.Schema.OpenAPI, version.Subresources.Status != nil)
				}),
				Transitions: sync.OnceValues(func() (*Transitions, error) { return compileTransitions(version.Schema.OpenAPI) }),
			})
		}
	}
	return definition, nil
}

// ServedKinds returns "group/version/Kind" for each version that a CustomResourceDefinition serves.
// It returns nil for any other object, and for a definition that can't be read, which the server would refuse.
func ServedKinds(object *manifest.Document) (kinds []string) {
	if !IsDefinition(object.APIVersion, object.Kind) {
		return nil
	}
	if d, err := ParseDefinition(object.JSON); err == nil {
		for _, version := range d.Versions {
			kinds = append(kinds, d.Kind.Group+"/"+version.Name+"/"+d.Kind.Kind)
		}
	}
	return kinds
}

// InstalledKinds is like ServedKinds, but returns none for a definition that Argo CD doesn't apply.
func InstalledKinds(object *manifest.Document) []string {
	if object.IsSkipped() {
		return nil
	}
	return ServedKinds(object)
}

// CheckDefinition validates the spec and name of a CustomResourceDefinition, passed as JSON, as the server does on create.
func CheckDefinition(ctx context.Context, data []byte) field.ErrorList {
	var external apiextensionsv1.CustomResourceDefinition
	if err := kubejson.Unmarshal(data, &external); err != nil {
		return field.ErrorList{field.TypeInvalid(nil, nil, err.Error())}
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&external)
	var crd apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&external, &crd, nil); err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), nil, fmt.Sprint(err))}
	}

	// The caller validates the rest of the metadata, as for any other kind.
	crd.ObjectMeta = metav1.ObjectMeta{Name: crd.Name}
	if approval, ok := external.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation]; ok {
		crd.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: approval}
	}
	crd.Status = apiextensions.CustomResourceDefinitionStatus{}
	if i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensions.CustomResourceDefinitionVersion) bool { return v.Storage }); i >= 0 {
		crd.Status.StoredVersions = []string{crd.Spec.Versions[i].Name}
	}
	// An error in the stored versions only repeats one in spec.versions.
	return slices.DeleteFunc(crdvalidation.ValidateCustomResourceDefinition(ctx, &crd), func(err *field.Error) bool {
		return err.Field == "status.storedVersions"
	})
}
