package custom

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Schema is the compiled schema of one version of a custom resource. It is safe for concurrent use.
type Schema struct {
	structural *structuralschema.Structural
	values     validation.SchemaValidator
	rules      *cel.Validator
	hasStatus  bool
}

// Compile compiles an openAPIV3Schema from JSON. hasStatus is true if status is a subresource, which is ignored on create.
func Compile(openAPI []byte, hasStatus bool) (*Schema, error) {
	props, structural, err := parseSchema(openAPI)
	if err != nil {
		return nil, err
	}
	values, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, err
	}
	return &Schema{structural, values, cel.NewValidator(structural, true, celconfig.PerCallLimit), hasStatus}, nil
}

func parseSchema(openAPI []byte) (*apiextensions.JSONSchemaProps, *structuralschema.Structural, error) {
	if len(openAPI) == 0 {
		return nil, nil, errors.New("there is no openAPIV3Schema")
	}
	var external apiextensionsv1.JSONSchemaProps
	if err := kubejson.Unmarshal(openAPI, &external); err != nil {
		return nil, nil, err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil); err != nil {
		return nil, nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, nil, err
	}
	// PruneDefaults writes to defaults that are still shared with props.
	structural = structural.DeepCopy()
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, nil, err
	}
	return &props, structural, nil
}

// Unknown is a field that the schema doesn't define.
type Unknown struct {
	// Path ends in Name.
	Path, Name string
	// Known lists the fields that are allowed at that level.
	Known []string
}

// Check prunes, defaults and validates the object in the same order as the server does on create, and so modifies it. It does not validate
// the object's own metadata.
func (s *Schema) Check(ctx context.Context, object map[string]any) ([]Unknown, field.ErrorList) {
	pruned := pruning.PruneWithOptions(object, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structural)
	malformed, embedded := objectmeta.CoerceWithOptions(nil, object, s.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	var unknown []Unknown
	for _, path := range slices.Concat(pruned, embedded) {
		unknown = append(unknown, s.locate(path))
	}
	if malformed != nil {
		return unknown, field.ErrorList{malformed}
	}
	defaulting.Default(object, s.structural)
	if s.hasStatus {
		delete(object, "status")
	}

	errs := slices.Concat(
		validation.ValidateCustomResource(nil, object, s.values),
		objectmeta.Validate(ctx, nil, object, s.structural, false),
		listtype.ValidateListSetsAndMaps(nil, s.structural, object),
	)
	if s.rules != nil && !slices.ContainsFunc(errs, blocksRules) {
		broken, _ := s.rules.Validate(ctx, nil, s.structural, object, nil, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	return unknown, errs
}

// CEL rules rely on the types and sizes in the schema, so the server skips them after these errors.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// locate follows the path of a pruned field through the schema. If a map key contains a dot, the path is ambiguous and Known stays empty.
func (s *Schema) locate(path string) Unknown {
	steps := strings.Split(path, ".")
	unknown := Unknown{Path: path, Name: steps[len(steps)-1]}
	node := s.structural
	for _, step := range steps[:len(steps)-1] {
		name, _, _ := strings.Cut(step, "[")
		if property, ok := node.Properties[name]; ok {
			node = &property
		} else if node.AdditionalProperties != nil {
			node = node.AdditionalProperties.Structural
		} else {
			return unknown
		}
		for node != nil && node.Items != nil {
			node = node.Items
		}
		if node == nil {
			return unknown
		}
	}
	unknown.Known = slices.Collect(maps.Keys(node.Properties))
	return unknown
}
