package hcl

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Value is what a setting can be read as. json.RawMessage takes any structure.
type Value interface {
	string | bool | int | []string | map[string]string | json.RawMessage
}

// toGo converts a value. ok is false for null, and for a value left unknown by an earlier mistake.
func toGo[T Value](value cty.Value) (result T, ok bool, err error) {
	if value.IsNull() {
		return result, false, nil
	}
	if raw, isJSON := any(&result).(*json.RawMessage); isJSON {
		if !value.IsWhollyKnown() {
			return result, false, nil
		}
		for _, inner := range cty.DeepValues(value) {
			if inner.Type().IsCapsuleType() {
				return result, false, errors.New("a task is not data")
			}
		}
		*raw, err = ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
		return result, err == nil, err
	}
	wanted, err := gocty.ImpliedType(result)
	if err != nil {
		return result, false, err
	}
	if value, err = conform(value, wanted); err != nil || !value.IsWhollyKnown() {
		return result, false, err
	}
	err = gocty.FromCtyValue(value, &result)
	return result, err == nil, err
}

// conform is convert.Convert, except that no number becomes a string, at any
// depth: 1.30 would be "1.3", 2.0 "2", and the commit 0123456 "123456".
func conform(value cty.Value, wanted cty.Type) (cty.Value, error) {
	if hasNumberForString(value.Type(), wanted) {
		return cty.NilVal, errors.New(`a string is required; quote the number, since 1.30 is not "1.30"`)
	}
	return convert.Convert(value, wanted)
}

func hasNumberForString(given, wanted cty.Type) bool {
	if given == cty.Number {
		return wanted == cty.String
	}
	givenParts, wantedParts := parts(given), parts(wanted)
	for givenKey, givenPart := range givenParts {
		for wantedKey, wantedPart := range wantedParts {
			pairs := givenKey == wantedKey || given.IsCollectionType() || wanted.IsCollectionType()
			if pairs && hasNumberForString(givenPart, wantedPart) {
				return true
			}
		}
	}
	return false
}

// parts are the types directly inside kind, by attribute or index.
func parts(kind cty.Type) map[string]cty.Type {
	found := map[string]cty.Type{}
	switch {
	case kind.IsObjectType():
		return kind.AttributeTypes()
	case kind.IsCollectionType():
		found[""] = kind.ElementType()
	case kind.IsTupleType():
		for i, element := range kind.TupleElementTypes() {
			found[strconv.Itoa(i)] = element
		}
	}
	return found
}

// compute evaluates an expression. Some functions answer a bare null with an unknown value and no error.
// That would pass for the echo of an earlier mistake, and the whole setting would read as unset.
func compute(expression hcl.Expression, context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, diagnostics := expression.Value(context)
	if diagnostics.HasErrors() || value.IsWhollyKnown() {
		return value, diagnostics
	}
	for _, reference := range expression.Variables() {
		if read, failed := reference.TraverseAbs(context); !failed.HasErrors() && !read.IsWhollyKnown() {
			return value, diagnostics
		}
	}
	return cty.DynamicVal, hcl.Diagnostics{{
		Severity: hcl.DiagError, Subject: expression.Range().Ptr(), Summary: "No value",
		Detail: `A function here, such as contains, has no answer for null. Give it "" or another value instead.`,
	}}
}

// evaluate reads an attribute, which may be nil, and reports its mistakes.
func evaluate[T Value](attribute *hcl.Attribute, context *hcl.EvalContext, p *problems) (result T, ok bool) {
	if attribute == nil {
		return result, false
	}
	value, diagnostics := compute(attribute.Expr, context)
	if diagnostics.HasErrors() {
		p.addDiagnostics(ruleInvalid, diagnostics)
		return result, false
	}
	if !value.IsWhollyKnown() {
		p.doubts++
	}
	result, ok, err := toGo[T](value)
	if err != nil {
		p.addf(ruleInvalid, attribute.Expr.Range(), "%s", unsuitable(attribute.Name, err))
	}
	return result, ok
}

// constant is evaluate for an attribute that may refer to nothing.
func constant[T Value](attribute *hcl.Attribute, p *problems) (T, bool) {
	return evaluate[T](attribute, nil, p)
}

func unsuitable(name string, cause error) string {
	return fmt.Sprintf("Unsuitable value for %q: %v.", name, cause)
}
