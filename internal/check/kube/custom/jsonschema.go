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
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// JSONSchema is a schema file as kubeconform reads them. It is safe for concurrent use.
type JSONSchema struct {
	root *jsonschema.Schema
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a schema file must hold all that it refers to")
}

// CompileJSONSchema follows no reference that leaves the file.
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

// Check changes the object. Such a file is made from a CustomResourceDefinition, so Check passes over what the server
// would drop or supply: nulls, missing fields that have a default, and status.
func (s *JSONSchema) Check(_ context.Context, object map[string]any) ([]Unknown, field.ErrorList) {
	delete(object, "status")
	applyDefaults(object, s.root)
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.root.Validate(object))
	if !failed {
		return nil, nil
	}
	r := report{object: object, schema: s.root, printer: message.NewPrinter(language.English)}
	r.add(failure)
	return r.unknown, r.errs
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
				value[name] = deepCopy(*property.Default)
				applyDefaults(value[name], property)
			}
		}
	}
}

func deepCopy(value any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = deepCopy(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, child := range value {
			fields[name] = deepCopy(child)
		}
		return fields
	}
	return value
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

// report puts the library's errors in the server's terms.
type report struct {
	object  map[string]any
	schema  *jsonschema.Schema
	printer *message.Printer
	unknown []Unknown
	errs    field.ErrorList
}

func (r *report) add(failure *jsonschema.ValidationError) {
	path, schema := r.locate(failure.InstanceLocation)
	switch cause := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, nested := range failure.Causes {
			r.add(nested)
		}
	case *kind.AdditionalProperties:
		for _, name := range cause.Properties {
			unknown := Unknown{Path: path.Child(name).String(), Name: name}
			if schema != nil {
				unknown.Known = slices.Collect(maps.Keys(schema.Properties))
			}
			// Every object has these, whether its schema lists them or not.
			if !slices.Contains([]string{"apiVersion", "kind", "metadata"}, unknown.Path) {
				r.unknown = append(r.unknown, unknown)
			}
		}
	case *kind.Required:
		for _, name := range cause.Missing {
			if missing := path.Child(name); missing.String() != "status" {
				r.errs = append(r.errs, field.Required(missing, ""))
			}
		}
	case *kind.Type:
		r.errs = append(r.errs, field.TypeInvalid(path, nil, cause.LocalizedString(r.printer)))
	case *kind.Pattern:
		r.errs = append(r.errs, field.Invalid(path, nil, fmt.Sprintf("must match '%s'", cause.Want)))
	case *kind.Format:
		// The server has formats of its own under the same names, such as a duration in Go's form.
	default:
		r.errs = append(r.errs, field.Invalid(path, nil, cause.LocalizedString(r.printer)))
	}
}

func (r *report) locate(steps []string) (*field.Path, *jsonschema.Schema) {
	var path *field.Path
	value, schema := any(r.object), r.schema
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
