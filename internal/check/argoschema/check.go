package argoschema

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Problem is one reason why the API server would refuse an object. It never has a value, which may be secret.
type Problem struct {
	// Keys lead to the field, and Path is how messages spell them.
	Keys []string
	Path string
	// Type is ErrorTypeForbidden for an unknown field, or else ErrorTypeRequired, ErrorTypeTypeInvalid or ErrorTypeInvalid.
	Type   field.ErrorType
	Detail string
	// Nearest is the field that an unknown one may be meant as. Since is the later release of Argo CD that has it, if one does.
	Nearest, Since string
	// MayBeNew is true for an unknown field that may be in a release which Sluice doesn't know.
	MayBeNew bool
}

// Problems checks an object that was decoded from JSON, including the keys of its metadata.
func (s *Schema) Problems(object map[string]any) []Problem {
	return s.walk(object, walker{checksMetadata: true})
}

// PatchProblems is like Problems, for an Application that the ApplicationSet controller decodes. That fills in missing fields.
func (s *Schema) PatchProblems(object map[string]any) []Problem {
	return s.walk(object, walker{checksMetadata: true, requiresNothing: true})
}

// Check is like Problems, but has the signature of custom.Schema's, and leaves the metadata to its caller.
func (s *Schema) Check(_ context.Context, object map[string]any) (unknown []custom.Unknown, errs field.ErrorList) {
	for _, p := range s.walk(object, walker{}) {
		if p.Type != field.ErrorTypeForbidden {
			errs = append(errs, &field.Error{Type: p.Type, Field: p.Path, Detail: p.Detail})
		} else if !p.MayBeNew {
			unknown = append(unknown, custom.Unknown{Path: p.Path, Name: p.Keys[len(p.Keys)-1], Known: strings.Fields(p.Nearest)})
		}
	}
	return unknown, errs
}

func (s *Schema) walk(object map[string]any, w walker) []Problem {
	kind, _ := object["kind"].(string)
	if w.Schema = s; s.types[kind] != nil {
		w.object(kind, s.types[kind], object, position{})
	}
	if metadata, isMap := object["metadata"].(map[string]any); isMap && w.checksMetadata {
		w.object("", objectMeta(), metadata, position{}.key("metadata"))
	}
	return w.problems
}

func objectMeta() fields {
	return fields{
		"name": "string", "generateName": "string", "namespace": "string", "labels": "map of string", "annotations": "map of string",
		"finalizers": "list of string", "ownerReferences": "list of any", "managedFields": "list of any", "uid": "string", "selfLink": "string",
		"resourceVersion": "string", "generation": "integer", "creationTimestamp": anyValue, "deletionTimestamp": anyValue, "deletionGracePeriodSeconds": "integer",
	}
}

type position struct {
	keys []string
	path string
}

func (p position) key(name string) position {
	return position{append(slices.Clip(p.keys), name), strings.TrimPrefix(p.path+"."+name, ".")}
}

func (p position) index(i int) position {
	return position{append(slices.Clip(p.keys), strconv.Itoa(i)), p.path + "[" + strconv.Itoa(i) + "]"}
}

type walker struct {
	*Schema
	checksMetadata, requiresNothing bool
	// generator has the fields of an entry of spec.generators, once the walk has reached one.
	generator fields
	problems  []Problem
}

func (w *walker) report(at position, kind field.ErrorType, detail string) {
	w.problems = append(w.problems, Problem{Keys: at.keys, Path: at.path, Type: kind, Detail: detail})
}

func (w *walker) object(typeName string, known fields, object map[string]any, at position) {
	if w.generator == nil && known["matrix"] != "" {
		w.generator = known
	}
	var misspelt []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		switch what, isKnown := known[key]; {
		case !isKnown:
			misspelt = append(misspelt, w.unknown(typeField{typeName, key}, known, at.key(key)))
		case object[key] == nil:
			// The API server drops it.
		case what == anyValue && (key == "matrix" || key == "merge"):
			// The definition allows anything this deep, and the controller then ignores what is misspelt or missing.
			before := w.requiresNothing
			w.requiresNothing = true
			w.value(w.generator[key], object[key], at.key(key))
			w.requiresNothing = before
		default:
			w.value(strings.TrimSuffix(what, requiredMark), object[key], at.key(key))
		}
	}
	var missing []string
	for key, what := range known {
		if strings.HasSuffix(what, requiredMark) && object[key] == nil && !w.requiresNothing && !slices.Contains(misspelt, key) {
			missing = append(missing, key)
		}
	}
	for _, key := range slices.Sorted(slices.Values(missing)) {
		w.report(at.key(key), field.ErrorTypeRequired, "")
	}
}

// unknown reports a field, and returns the one that it may be meant as.
func (w *walker) unknown(given typeField, known fields, at position) string {
	p := Problem{Keys: at.keys, Path: at.path, Type: field.ErrorTypeForbidden, Since: w.later[given]}
	if p.Since == "" {
		p.Nearest = suggest.Nearest(given.field, slices.Collect(maps.Keys(known)))
	}
	p.MayBeNew = w.isIncomplete && p.Nearest == "" && given.typeName != ""
	w.problems = append(w.problems, p)
	return p.Nearest
}

func (w *walker) value(what string, value any, at position) {
	object, isMap := value.(map[string]any)
	text, isString := value.(string)
	wanted := ""
	if item, isList := strings.CutPrefix(what, listOf); isList {
		items, ok := value.([]any)
		for i, value := range items {
			w.value(item, value, at.index(i))
		}
		wanted = unless(ok, "a list")
	} else if entry, ok := strings.CutPrefix(what, mapOf); ok {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if object[key] != nil {
				w.value(entry, object[key], at.key(key))
			}
		}
		wanted = unless(isMap, "a map")
	} else if choices, ok := strings.CutPrefix(what, oneOf); ok {
		if isString && !slices.Contains(strings.Fields(choices), text) {
			w.report(at, field.ErrorTypeInvalid, "must be "+oneOf+strings.ReplaceAll(choices, " ", ", "))
		}
		wanted = unless(isString, "a string")
	} else if known, ok := w.types[what]; ok {
		if isMap {
			w.object(what, known, object, at)
		}
		wanted = unless(isMap, "a map")
	} else {
		wanted = wrongScalar(what, value)
	}
	if wanted != "" {
		w.report(at, field.ErrorTypeTypeInvalid, "must be "+wanted+", not "+yamlfile.Describe(value))
	}
}

// wrongScalar names the type that a value should have, or returns "" if it has it.
func wrongScalar(what string, value any) string {
	_, isString := value.(string)
	_, isBool := value.(bool)
	_, isInteger := value.(int64)
	number, isFloat := value.(float64)
	isInteger = isInteger || isFloat && number == math.Trunc(number)
	switch what {
	case "string":
		return unless(isString, "a string")
	case "boolean":
		return unless(isBool, "true or false")
	case "integer":
		return unless(isInteger, "a whole number")
	case "number":
		return unless(isInteger || isFloat, "a number")
	case intOrString:
		return unless(isInteger || isString, "a whole number or a string")
	}
	return ""
}

func unless(ok bool, wanted string) string {
	if ok {
		return ""
	}
	return wanted
}
