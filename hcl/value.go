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

// Value lists the Go types that a setting can be read as. json.RawMessage accepts any structure.
type Value interface {
	string | bool | int | []string | map[string]string | json.RawMessage
}

// toGo converts an HCL value to a Go value. ok is false if the value is null or unknown.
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
				return result, false, errors.New("a task reference can't be used as a value here")
			}
		}
		*raw, err = ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
		return result, err == nil, err
	}
	wanted, err := gocty.ImpliedType(result)
	if err != nil {
		return result, false, err
	}
	if value, err = convertStrictly(value, wanted); err != nil || !value.IsWhollyKnown() {
		return result, false, err
	}
	err = gocty.FromCtyValue(value, &result)
	return result, err == nil, err
}

// convertStrictly is like convert.Convert, but refuses to convert a number to a string, at any depth. Such a conversion loses digits: 1.30
// becomes "1.3", 2.0 becomes "2", and the commit 0123456 becomes "123456".
func convertStrictly(value cty.Value, wanted cty.Type) (cty.Value, error) {
	if hasNumberForString(value.Type(), wanted) {
		return cty.NilVal, errors.New(`a string is required; quote the number, since 1.30 is not "1.30"`)
	}
	return convert.Convert(value, wanted)
}

func hasNumberForString(given, wanted cty.Type) bool {
	if given == cty.Number {
		return wanted == cty.String
	}
	givenParts, wantedParts := elementTypes(given), elementTypes(wanted)
	for givenKey, givenPart := range givenParts {
		for wantedKey, wantedPart := range wantedParts {
			correspond := givenKey == wantedKey || given.IsCollectionType() || wanted.IsCollectionType()
			if correspond && hasNumberForString(givenPart, wantedPart) {
				return true
			}
		}
	}
	return false
}

// elementTypes returns the types directly inside kind, by attribute name or tuple index. A collection has one, under "".
func elementTypes(kind cty.Type) map[string]cty.Type {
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

// evalExpression evaluates an expression, and fails if the result is unknown although all its inputs are known. Some functions return an
// unknown value and no error for a null argument, and the setting would then silently count as unset.
func evalExpression(expression hcl.Expression, context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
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
		Detail: `A function in this expression, such as contains, can't handle null. Pass "" or another value instead.`,
	}}
}

// evaluate returns an attribute's value and records any errors. ok is false if attribute is nil, null, unknown or invalid.
func evaluate[T Value](attribute *hcl.Attribute, context *hcl.EvalContext, p *problems) (result T, ok bool) {
	if attribute == nil {
		return result, false
	}
	value, diagnostics := evalExpression(attribute.Expr, context)
	if diagnostics.HasErrors() {
		p.addDiagnostics(ruleInvalid, diagnostics)
		return result, false
	}
	if !value.IsWhollyKnown() {
		p.unresolved++
	}
	result, ok, err := toGo[T](value)
	if err != nil {
		p.addf(ruleInvalid, attribute.Expr.Range(), "%s", unsuitableValue(attribute.Name, err))
	}
	return result, ok
}

// constant is like evaluate, for an attribute that must not use variables or functions.
func constant[T Value](attribute *hcl.Attribute, p *problems) (T, bool) {
	return evaluate[T](attribute, nil, p)
}

func unsuitableValue(name string, cause error) string {
	return fmt.Sprintf("Unsuitable value for %q: %v.", name, cause)
}
