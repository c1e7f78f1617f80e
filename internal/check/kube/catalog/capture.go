package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Capture asks an API server what it serves. It reads only discovery and OpenAPI, which any authenticated user may do. API versions that
// the server lists but can't describe, such as an aggregated API that is down, are returned in unavailable.
func Capture(ctx context.Context, config *rest.Config) (c *Catalog, unavailable []string, err error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	var info version.Info
	if err := getJSON(ctx, client, "/version", &info); err != nil {
		return nil, nil, err
	}
	var published struct {
		Paths map[string]json.RawMessage `json:"paths"`
	}
	if err := getJSON(ctx, client, "/openapi/v3", &published); err != nil {
		return nil, nil, err
	}
	_, lists, err := client.ServerGroupsAndResources()
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for groupVersion := range partial.Groups {
			unavailable = append(unavailable, groupVersion.String())
		}
		slices.Sort(unavailable)
	} else if err != nil {
		return nil, nil, fmt.Errorf("list the server's APIs: %w", err)
	}

	f := file{Format: formatVersion, Version: info.GitVersion, Definitions: map[string]json.RawMessage{}}
	// Two API versions may publish one definition differently; a fixed order picks the same one every time.
	slices.SortFunc(lists, func(a, b *metav1.APIResourceList) int { return cmp.Compare(a.GroupVersion, b.GroupVersion) })
	for _, list := range lists {
		if slices.Contains(unavailable, list.GroupVersion) {
			continue
		}
		var doc document
		if path := openAPIPath(list.GroupVersion); published.Paths[path] != nil {
			if err := getJSON(ctx, client, "/openapi/v3/"+path, &doc); err != nil {
				return nil, nil, err
			}
		}
		for _, kind := range kindsOf(list) {
			if err := doc.describe(&kind, f.Definitions); err != nil {
				return nil, nil, fmt.Errorf("read the schema of %s %s: %w", kind.APIVersion, kind.Kind, err)
			}
			f.Kinds = append(f.Kinds, kind)
		}
	}
	c, err = index(f)
	return c, unavailable, err
}

func getJSON[T any](ctx context.Context, client *discovery.DiscoveryClient, path string, into *T) error {
	body, err := client.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return fmt.Errorf("get %s: %w", path, err)
	}
	return nil
}

func openAPIPath(groupVersion string) string {
	if strings.Contains(groupVersion, "/") {
		return "apis/" + groupVersion
	}
	return "api/" + groupVersion
}

func kindsOf(list *metav1.APIResourceList) []Kind {
	var kinds []Kind
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		kinds = append(kinds, Kind{
			APIVersion: list.GroupVersion,
			Kind:       resource.Kind,
			Namespaced: resource.Namespaced,
			HasStatus: slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool {
				return other.Name == resource.Name+"/status"
			}),
		})
	}
	slices.SortStableFunc(kinds, func(a, b Kind) int { return cmp.Compare(a.Kind, b.Kind) })
	return slices.CompactFunc(kinds, func(a, b Kind) bool { return a.Kind == b.Kind })
}

// customDefinitionName is how the server names the schema of a CustomResourceDefinition: "com.example.v1.Widget".
func customDefinitionName(gvk schema.GroupVersionKind) string {
	parts := strings.Split(gvk.Group, ".")
	slices.Reverse(parts)
	return strings.Join(append(parts, gvk.Version, gvk.Kind), ".")
}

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
