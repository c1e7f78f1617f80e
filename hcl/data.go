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

// deepMergeFunc merges as Helm merges values files. A null argument is passed over.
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

func deepMerge(weak, strong cty.Value) cty.Value {
	if !weak.IsKnown() || !strong.IsKnown() {
		return cty.DynamicVal
	}
	if !isMapping(weak) || !isMapping(strong) {
		return strong
	}
	merged := map[string]cty.Value{}
	for _, object := range []cty.Value{weak, strong} {
		for key, value := range object.AsValueMap() {
			if below, both := merged[key]; both {
				value = deepMerge(below, value)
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

// keyOf is the key of an item of an object, if context is enough to know it.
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

// repeatedKeys finds the keys that an object has twice. HCL would drop the first without a word.
func repeatedKeys(body hcl.Body, p *problems) {
	_ = hclsyntax.VisitAll(body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		object, ok := node.(*hclsyntax.ObjectConsExpr)
		if !ok {
			return nil
		}
		lines := map[string]int{}
		for _, item := range object.Items {
			key, known := keyOf(item, nil)
			if first, twice := lines[key]; known && twice {
				p.addf(ruleInvalid, item.KeyExpr.Range(), "The key %q is already on line %d of this object. Join the two.", key, first)
			} else if known {
				lines[key] = item.KeyExpr.Range().Start.Line
			}
		}
		return nil
	})
}
