package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// trial is a choice of values for an object's placeholders, which argocd-vault-plugin fills only at sync time.
type trial int

const (
	lowValues trial = iota
	highValues
	noValues
)

// placeholder is a field that holds one.
type placeholder struct {
	path []string
	// schema is empty for a field of a custom resource.
	schema *catalog.Schema
}

// findPlaceholders returns the fields of the object that hold one.
func (r *objectCheck) findPlaceholders(source Source) (found []placeholder) {
	if r.gvk.Kind != "Secret" && !bytes.Contains(r.data, []byte(`\u003cpath:`)) && !bytes.Contains(r.data, []byte(`/path":"`)) {
		return nil
	}
	document, err := manifest.New(r.object)
	if err != nil {
		return nil
	}
	kind, _ := r.catalog.Kind(r.gvk)
	for _, path := range secret.PlaceholderFields(document) {
		switch {
		case path[0] == "metadata":
			found = append(found, placeholder{path, r.schemaAt(objectMeta, path[1:])})
		case kind.Custom || source.Definition != nil || source.JSONSchema != nil || source.ArgoCD != nil:
			found = append(found, placeholder{path, &catalog.Schema{}})
		default:
			found = append(found, placeholder{path, r.schemaAt(kind.Schema, path)})
		}
	}
	return found
}

// schemaAt returns an empty schema for a field that the definition lacks.
func (r *objectCheck) schemaAt(definition string, path []string) *catalog.Schema {
	s := &catalog.Schema{Ref: definition}
	for i := 0; ; i++ {
		if s != nil && s.Ref != "" {
			s, _ = r.catalog.Schema(s.Ref) // Decoding reports a corrupt catalog.
		}
		if s == nil || i == len(path) {
			return cmp.Or(s, &catalog.Schema{})
		}
		s = cmp.Or(s.Items, s.Properties[path[i]], s.AdditionalProperties)
	}
}

// validateAround validates an object whose placeholders may become anything. A rule may report a field because of another, as
// it does a request because of its limit, so the object is tried with several values, and only the errors of every trial count.
func (r *objectCheck) validateAround(ctx context.Context, source Source, placeholders []placeholder) {
	original := *r
	for t := lowValues; t <= noValues; t++ {
		tried := original
		if tried.err = tried.fillIn(placeholders, t); tried.err == nil {
			tried.validate(ctx, source)
		}
		if t == lowValues {
			*r = tried
		}
		r.err = cmp.Or(r.err, tried.err)
		r.errs = slices.DeleteFunc(r.errs, func(err *field.Error) bool {
			isSame := func(other *field.Error) bool {
				return other.Field == err.Field && other.Type == err.Type && other.Detail == err.Detail
			}
			return !slices.ContainsFunc(tried.errs, isSame) || slices.ContainsFunc(placeholders, func(p placeholder) bool { return p.explains(err) })
		})
	}
}

// fillIn replaces the object with a copy that has a trial's values.
func (r *objectCheck) fillIn(placeholders []placeholder, t trial) (err error) {
	r.object = runtime.DeepCopyJSON(r.object)
	for _, p := range placeholders {
		keypath.Replace(r.object, p.path, p.value(fmt.Sprint(keypath.At(r.object, p.path)), t))
	}
	r.data, err = json.Marshal(r.object)
	return err
}

// value returns a value of the field's type. Equal placeholders get equal values, as a selector and its labels need.
func (p placeholder) value(text string, t trial) any {
	s, hash := p.schema, crc32.ChecksumIEEE([]byte(text))
	word, number := fmt.Sprintf("v%d%08x", t, hash), int64(1)
	if t == highValues {
		number = 40000 + int64(hash%20000)
	}
	switch {
	case t == noValues, s.Format == catalog.FormatDateTime:
		return nil
	case s.Format == catalog.FormatQuantity:
		return []string{"0", "1Ei"}[t]
	case s.Format == catalog.FormatByte:
		return "e30="
	case s.Format == catalog.FormatIntOrString, s.Type == "integer", s.Type == "number":
		return number
	case s.Type == "boolean":
		return t == highValues
	case s.Type == "array":
		return []any{}
	case s.Type == "object" && s.AdditionalProperties != nil:
		return map[string]any{word: nil}
	case s.Type == "object":
		return map[string]any{}
	case len(s.Enum) > 0:
		return s.Enum[int(t)*(len(s.Enum)-1)]
	}
	return word
}

// explains reports whether an error is about the placeholder's own field, or about something that it may hold.
func (p placeholder) explains(err *field.Error) bool {
	at, path := strings.NewReplacer("[", ".", "]", "").Replace(err.Field), strings.Join(p.path, ".")
	if rest, found := strings.CutPrefix(path, "stringData"); found && strings.HasPrefix(at, "data") {
		path = "data" + rest
	}
	if at == path || p.schema.Type != "string" && strings.HasPrefix(at, path+".") {
		return true
	}
	// It may declare a volume that a container mounts.
	volumes := slices.Index(p.path, "volumes")
	return strings.Contains(at, ".volumeMounts.") && strings.HasSuffix(at, ".name") && volumes >= 0 && (len(p.path) <= volumes+2 || p.path[volumes+2] == "name")
}
