// Package argoschema checks Applications, ApplicationSets and AppProjects against the field names and types in Argo CD's
// CustomResourceDefinitions. It doesn't use the API server's validator, which takes long to compile the ApplicationSet's schema.
package argoschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kinds are those that Argo CD defines.
func Kinds() []string { return []string{"Application", "ApplicationSet", "AppProject"} }

// KindOf returns the group and version of one of the Kinds.
func KindOf(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: kind}
}

// Has reports whether kind is one of the Kinds.
func Has(kind schema.GroupVersionKind) bool {
	return kind == KindOf(kind.Kind) && slices.Contains(Kinds(), kind.Kind)
}

// types maps the name of each type of object to its fields. Each kind is one of the types.
type types map[string]fields

// fields maps a field's name to its type, which ends in requiredMark if the field is required. A type is the name of an entry in
// types, of a JSON type, anyValue or intOrString, or it has one of the prefixes below.
type fields map[string]string

const (
	listOf, mapOf, oneOf  = "list of ", "map of ", "one of "
	anyValue, intOrString = "any", "int-or-string"
	requiredMark          = "!"
)

// Schema describes one or more of the Kinds. It is safe for concurrent use.
type Schema struct {
	types types
	// later has the release that adds each field which this one lacks.
	later map[typeField]string
	// isIncomplete is true if the release is newer than any that Sluice knows, so that it may have more fields.
	isIncomplete bool
}

type typeField struct{ typeName, field string }

// openAPI is the part of a structural schema that gives names and types.
type openAPI struct {
	Type                 string
	Properties           map[string]*openAPI
	Required             []string
	Items                *openAPI
	AdditionalProperties *openAPI
	Enum                 []any
	IntOrString          bool `json:"x-kubernetes-int-or-string"`
	PreservesUnknown     bool `json:"x-kubernetes-preserve-unknown-fields"`
}

// FromOpenAPI returns the Schema of one kind, from its openAPIV3Schema as JSON.
func FromOpenAPI(kind string, text []byte) (*Schema, error) {
	var root openAPI
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	s := &Schema{types: types{}}
	s.types.addKind(kind, &root)
	return s, nil
}

// FromDefinition returns the Schema of one kind, from its CustomResourceDefinition as JSON.
func FromDefinition(kind string, text []byte) (*Schema, error) {
	root, err := readDefinition(kind, text)
	if err != nil {
		return nil, err
	}
	s := &Schema{types: types{}}
	s.types.addKind(kind, root)
	return s, nil
}

func readDefinition(kind string, text []byte) (*openAPI, error) {
	var crd struct {
		Spec struct {
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema *openAPI }
			}
		}
	}
	if err := json.Unmarshal(text, &crd); err != nil {
		return nil, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == KindOf(kind).Version && version.Schema.OpenAPIV3Schema != nil {
			return version.Schema.OpenAPIV3Schema, nil
		}
	}
	return nil, fmt.Errorf("it has no schema for %s", KindOf(kind).GroupVersion())
}

func (t types) addKind(kind string, root *openAPI) {
	// Argo CD writes status and operation, and Sluice publishes neither.
	for _, name := range []string{"apiVersion", "kind", "metadata", "status", "operation"} {
		if root.Properties[name] != nil {
			root.Properties[name] = &openAPI{PreservesUnknown: true}
		}
	}
	if !root.PreservesUnknown {
		t[kind] = t.fieldsOf(kind, root)
	}
}

func (t types) fieldsOf(name string, object *openAPI) fields {
	all := fields{}
	for _, field := range slices.Sorted(maps.Keys(object.Properties)) {
		if all[field] = t.add(name, field, object.Properties[field]); slices.Contains(object.Required, field) {
			all[field] += requiredMark
		}
	}
	return all
}

// add returns the type of a field of parent. An object's type is named after the field, and is shared by equal fields of that name.
func (t types) add(parent, field string, s *openAPI) string {
	switch {
	case s == nil || s.PreservesUnknown:
		return anyValue
	case s.IntOrString:
		return intOrString
	case s.Type == "array":
		return listOf + t.add(parent, field, s.Items)
	case s.Type == "string" && len(s.Enum) > 0:
		return oneOf + strings.TrimSpace(fmt.Sprintln(s.Enum...))
	case s.Type != "object":
		return s.Type
	case s.AdditionalProperties != nil:
		return mapOf + t.add(parent, field, s.AdditionalProperties)
	}
	own := t.fieldsOf(field, s)
	for name := "." + field; ; name = "." + parent + name {
		if taken, isTaken := t[name]; !isTaken || maps.Equal(taken, own) {
			t[name] = own
			return name
		}
	}
}
