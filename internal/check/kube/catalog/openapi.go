package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// document is the part of one API version's OpenAPI v3 document that a catalog keeps.
type document struct {
	Components struct {
		Schemas map[string]*spec.Schema `json:"schemas"`
	} `json:"components"`
}

// describe sets kind.Schema, and adds that definition and everything it refers to to definitions.
func (d *document) describe(kind *Kind, definitions map[string]json.RawMessage) error {
	gvk := schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
	kind.Schema = d.definitionOf(gvk)
	if kind.Schema == "" {
		return nil
	}
	if kind.Schema == customDefinitionName(gvk) {
		if standalone, ok := customSchema(*d.Components.Schemas[kind.Schema]); ok {
			kind.Custom = true
			raw, err := json.Marshal(standalone)
			definitions[kind.Schema] = raw
			return err
		}
	}
	for pending := []string{kind.Schema}; len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		if definitions[name] != nil {
			continue
		}
		raw, err := json.Marshal(d.reduce(d.Components.Schemas[name], &pending))
		if err != nil {
			return fmt.Errorf("definition %s: %w", name, err)
		}
		definitions[name] = raw
	}
	return nil
}

func (d *document) definitionOf(gvk schema.GroupVersionKind) string {
	for _, name := range slices.Sorted(maps.Keys(d.Components.Schemas)) {
		var kinds []schema.GroupVersionKind
		s := d.Components.Schemas[name]
		if s != nil && s.Extensions.GetObject("x-kubernetes-group-version-kind", &kinds) == nil && slices.Contains(kinds, gvk) {
			return name
		}
	}
	return ""
}

// reduce converts s to the smaller Schema type, and appends the names of the definitions that it refers to to refs.
func (d *document) reduce(s *spec.Schema, refs *[]string) *Schema {
	if s == nil {
		return &Schema{}
	}
	if name := refOf(s); name != "" {
		target := d.Components.Schemas[name]
		switch {
		case strings.HasSuffix(name, ".api.resource.Quantity"):
			return &Schema{Format: FormatQuantity}
		case target == nil:
			return &Schema{}
		case len(target.Properties) == 0 && target.Items == nil && target.AdditionalProperties == nil:
			// This type has a custom decoder. Only scalar types are predictable enough to check.
			if target.Type.Contains("object") {
				return &Schema{}
			}
			return scalarSchema(target)
		}
		*refs = append(*refs, name)
		return &Schema{Ref: name}
	}
	if preserves, _ := s.Extensions.GetBool("x-kubernetes-preserve-unknown-fields"); preserves {
		return &Schema{}
	}
	reduced := scalarSchema(s)
	reduced.Required = s.Required
	if s.Items != nil {
		reduced.Items = d.reduce(s.Items.Schema, refs)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Allows {
		reduced.AdditionalProperties = d.reduce(s.AdditionalProperties.Schema, refs)
	}
	if len(s.Properties) > 0 {
		reduced.Properties = make(map[string]*Schema, len(s.Properties))
		for name, property := range s.Properties {
			reduced.Properties[name] = d.reduce(&property, refs)
		}
	}
	return reduced
}

func scalarSchema(s *spec.Schema) *Schema {
	scalar := &Schema{Format: s.Format}
	if len(s.Type) == 1 && s.Format != FormatIntOrString {
		scalar.Type = s.Type[0]
	}
	for _, value := range s.Enum {
		if text, ok := value.(string); ok {
			scalar.Enum = append(scalar.Enum, text)
		}
	}
	return scalar
}

// refOf returns the name that s refers to. It unwraps the allOf that OpenAPI v3 uses to add a description to a reference.
func refOf(s *spec.Schema) string {
	ref := s.Ref.String()
	if ref == "" && len(s.AllOf) == 1 {
		ref = s.AllOf[0].Ref.String()
	}
	if ref == "" {
		return ""
	}
	return path.Base(ref)
}

// customSchema converts a published schema back to the one in its CustomResourceDefinition, without descriptions. It returns false for a
// schema that refers to other definitions, which only happens for an aggregated API.
func customSchema(s spec.Schema) (spec.Schema, bool) {
	if name := refOf(&s); name != "" {
		return spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{"object"}}}, strings.HasSuffix(name, ".meta.v1.ObjectMeta")
	}
	s.Description, s.Title, s.Example, s.ExternalDocs = "", "", nil, nil
	s.Extensions = maps.Clone(s.Extensions)
	delete(s.Extensions, "x-kubernetes-group-version-kind")

	standalone := true
	convert := func(child spec.Schema) *spec.Schema {
		child, ok := customSchema(child)
		standalone = standalone && ok
		return &child
	}
	s.Properties = maps.Clone(s.Properties)
	for name, property := range s.Properties {
		s.Properties[name] = *convert(property)
	}
	if s.Items != nil && s.Items.Schema != nil {
		s.Items = &spec.SchemaOrArray{Schema: convert(*s.Items.Schema)}
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		s.AdditionalProperties = &spec.SchemaOrBool{Allows: true, Schema: convert(*s.AdditionalProperties.Schema)}
	}
	return s, standalone
}
