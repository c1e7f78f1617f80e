package custom

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// JSONSchema is a schema file in kubeconform's format. It is safe for concurrent use.
type JSONSchema struct {
	root *jsonschema.Schema
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref to another file or URL is not supported")
}

// CompileJSONSchema compiles a schema file. A $ref to another file is an error.
func CompileJSONSchema(data []byte) (*JSONSchema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	compiler.UseLoader(noLoader{})
	const location = "sluice:///schema.json"
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	root, err := compiler.Compile(location)
	return &JSONSchema{root}, err
}

// Check validates the object, and modifies it. Schema files are generated from CustomResourceDefinitions, so Check ignores what the server
// would drop or fill in: nulls, missing fields that have a default, and status.
func (s *JSONSchema) Check(_ context.Context, object map[string]any) ([]Unknown, field.ErrorList) {
	delete(object, "status")
	applyDefaults(object, s.root)
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.root.Validate(object))
	if !failed {
		return nil, nil
	}
	c := errorConverter{object: object, schema: s.root, printer: message.NewPrinter(language.English)}
	c.add(failure)
	return c.unknown, c.errs
}

func applyDefaults(value any, schema *jsonschema.Schema) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			applyDefaults(item, childSchema(schema, ""))
		}
	case map[string]any:
		maps.DeleteFunc(value, func(name string, child any) bool { return child == nil })
		for name, child := range value {
			applyDefaults(child, childSchema(schema, name))
		}
		if schema = resolve(schema); schema == nil {
			return
		}
		for name, property := range schema.Properties {
			if value[name] == nil && property.Default != nil && *property.Default != nil {
				value[name] = runtime.DeepCopyJSONValue(*property.Default)
				applyDefaults(value[name], property)
			}
		}
	}
}

func resolve(schema *jsonschema.Schema) *jsonschema.Schema {
	if schema != nil && schema.Ref != nil {
		return schema.Ref
	}
	return schema
}

// childSchema returns the schema of a list's items or of a map's field, or nil.
func childSchema(schema *jsonschema.Schema, name string) *jsonschema.Schema {
	if schema = resolve(schema); schema == nil {
		return nil
	}
	if items, ok := schema.Items.(*jsonschema.Schema); ok {
		return items
	}
	if schema.Items2020 != nil {
		return schema.Items2020
	}
	if property, ok := schema.Properties[name]; ok {
		return property
	}
	additional, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	return additional
}

// errorConverter converts the JSON Schema library's errors to the API server's error types.
type errorConverter struct {
	object  map[string]any
	schema  *jsonschema.Schema
	printer *message.Printer
	unknown []Unknown
	errs    field.ErrorList
}

func (c *errorConverter) add(failure *jsonschema.ValidationError) {
	path, schema := c.locate(failure.InstanceLocation)
	switch cause := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, nested := range failure.Causes {
			c.add(nested)
		}
	case *kind.AdditionalProperties:
		for _, name := range cause.Properties {
			unknown := Unknown{Path: path.Child(name).String(), Name: name}
			if schema != nil {
				unknown.Known = slices.Collect(maps.Keys(schema.Properties))
			}
			// Every object has these, whether its schema lists them or not.
			if !slices.Contains([]string{"apiVersion", "kind", "metadata"}, unknown.Path) {
				c.unknown = append(c.unknown, unknown)
			}
		}
	case *kind.Required:
		for _, name := range cause.Missing {
			if missing := path.Child(name); missing.String() != "status" {
				c.errs = append(c.errs, field.Required(missing, ""))
			}
		}
	case *kind.Type:
		c.errs = append(c.errs, field.TypeInvalid(path, nil, cause.LocalizedString(c.printer)))
	case *kind.Pattern:
		c.errs = append(c.errs, field.Invalid(path, nil, fmt.Sprintf("must match '%s'", cause.Want)))
	case *kind.Format:
		// The server defines some formats differently, such as durations in Go's syntax, so formats are not checked.
	default:
		c.errs = append(c.errs, field.Invalid(path, nil, cause.LocalizedString(c.printer)))
	}
}

func (c *errorConverter) locate(steps []string) (*field.Path, *jsonschema.Schema) {
	var path *field.Path
	value, schema := any(c.object), c.schema
	for _, step := range steps {
		schema = childSchema(schema, step)
		items, isList := value.([]any)
		if i, err := strconv.Atoi(step); isList && err == nil && i < len(items) {
			path, value = path.Index(i), items[i]
		} else {
			fields, _ := value.(map[string]any)
			path, value = path.Child(step), fields[step]
		}
	}
	return path, resolve(schema)
}
