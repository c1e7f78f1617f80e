package hcl

import (
	"encoding/json"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"sigs.k8s.io/yaml"
)

func isMapping(value cty.Value) bool {
	return !value.IsNull() && (value.Type().IsObjectType() || value.Type().IsMapType())
}

// deepMergeFunc merges objects the way Helm merges values files. It skips null arguments.
func deepMergeFunc() function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "objects", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			merged := cty.EmptyObjectVal
			for i, arg := range args {
				if isMapping(arg) {
					merged = deepMerge(merged, arg)
				} else if !arg.IsNull() {
					return cty.NilVal, function.NewArgErrorf(i, "an object is required")
				}
			}
			return merged, nil
		},
	})
}

func deepMerge(base, override cty.Value) cty.Value {
	if !base.IsKnown() || !override.IsKnown() {
		return cty.DynamicVal
	}
	if !isMapping(base) || !isMapping(override) {
		return override
	}
	merged := map[string]cty.Value{}
	for _, object := range []cty.Value{base, override} {
		for key, value := range object.AsValueMap() {
			if existing, exists := merged[key]; exists {
				value = deepMerge(existing, value)
			}
			merged[key] = value
		}
	}
	return cty.ObjectVal(merged)
}

func yamlEncodeFunc() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsWhollyKnown() {
				return cty.UnknownVal(cty.String), nil
			}
			asJSON, _, err := toGo[json.RawMessage](args[0])
			if err != nil {
				return cty.NilVal, err
			}
			text, err := yaml.JSONToYAML(asJSON)
			return cty.StringVal(string(text)), err
		},
	})
}

// keyOf returns the key of an object's item. It returns false if the key can't be evaluated in context.
func keyOf(item hclsyntax.ObjectConsItem, context *hcl.EvalContext) (string, bool) {
	key, diagnostics := item.KeyExpr.Value(context)
	if diagnostics.HasErrors() || !key.IsKnown() || key.IsNull() {
		return "", false
	}
	key, err := convert.Convert(key, cty.String)
	if err != nil {
		return "", false
	}
	return key.AsString(), true
}

// checkDuplicateKeys reports each key that appears twice in one object. HCL itself would silently drop the first value.
func checkDuplicateKeys(body hcl.Body, p *problems) {
	_ = hclsyntax.VisitAll(body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		object, ok := node.(*hclsyntax.ObjectConsExpr)
		if !ok {
			return nil
		}
		lines := map[string]int{}
		for _, item := range object.Items {
			key, known := keyOf(item, nil)
			if first, twice := lines[key]; known && twice {
				p.addf(ruleInvalid, item.KeyExpr.Range(), "The key %q is already on line %d of this object. Merge the two entries.", key, first)
			} else if known {
				lines[key] = item.KeyExpr.Range().Start.Line
			}
		}
		return nil
	})
}
