package hcl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const ruleOption = "module-option"

// Option is one option of a module, or a group of options.
type Option struct {
	Name, Description string
	// Type, Default and Allowed are HCL source text. An option without a Default is required.
	Type, Default string
	Allowed       []string
	// Options is set only for a group. A group has no Type.
	Options []*Option

	declRange    hcl.Range
	valueType    cty.Type
	typeDefaults *typeexpr.Defaults
	defaultValue cty.Value
	allowed      []cty.Value
	validations  []hcl.Attributes
}

func decodeOptions(blocks hcl.Blocks, functions *hcl.EvalContext, p *problems) (options []*Option) {
	declared := map[string]*hcl.Block{}
	for _, block := range blocks {
		if declare(declared, block, p) {
			options = append(options, decodeOption(block, functions, p))
		}
	}
	return options
}

func decodeOption(block *hcl.Block, functions *hcl.EvalContext, p *problems) *Option {
	content, diagnostics := block.Body.Content(&hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "description"}, {Name: "type"}, {Name: "default"}, {Name: "allowed"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "validation"}, {Type: "option", LabelNames: []string{"name"}}},
	})
	p.addDiagnostics(ruleInvalid, diagnostics)
	description, _ := constant[string](content.Attributes["description"], p)
	o := &Option{
		Name: block.Labels[0], Description: strings.TrimSpace(description), declRange: block.DefRange,
		Options:     decodeOptions(content.Blocks.OfType("option"), functions, p),
		validations: decodeValidations(content.Blocks.OfType("validation"), p),
	}
	switch attributes := content.Attributes; {
	case len(o.Options) > 0:
		if attributes["type"] != nil || attributes["default"] != nil || attributes["allowed"] != nil {
			p.addf(ruleInvalid, block.DefRange, "A group of options can't have a type, a default or allowed values.")
		}
	case attributes["type"] == nil:
		p.addf(ruleInvalid, block.DefRange, "The option needs either a type or nested option blocks.")
	default:
		o.decodeValues(attributes, newScope(nil, functions, p))
	}
	return o
}

func (o *Option) decodeValues(attributes hcl.Attributes, s *scope) {
	var diagnostics hcl.Diagnostics
	o.valueType, o.typeDefaults, diagnostics = typeexpr.TypeConstraintWithDefaults(attributes["type"].Expr)
	s.problems.addDiagnostics(ruleInvalid, diagnostics)
	o.Type = s.problems.text(attributes["type"].Expr.Range())

	if attribute := attributes["allowed"]; attribute != nil {
		list, err := convertStrictly(s.value(attribute.Expr, s.functions), cty.List(o.valueType))
		if !o.valueType.IsPrimitiveType() || err != nil || !list.IsKnown() || list.IsNull() || list.LengthInt() == 0 {
			s.problems.addf(ruleInvalid, attribute.Expr.Range(), "%q takes a list of values of the option's type, which must be string, number or bool.", "allowed")
			return
		}
		o.allowed = list.AsValueSlice()
		for _, value := range o.allowed {
			o.Allowed = append(o.Allowed, formatValue(value))
		}
	}
	if attribute := attributes["default"]; attribute != nil {
		var err error
		if o.defaultValue, err = o.convert(s.value(attribute.Expr, s.functions)); err != nil {
			s.problems.addf(ruleInvalid, attribute.Expr.Range(), "%s", unsuitableValue("default", err))
		}
		o.Default = s.problems.text(attribute.Expr.Range())
	}
}

func formatValue(value cty.Value) string { return string(hclwrite.TokensForValue(value).Bytes()) }

func (o *Option) convert(value cty.Value) (cty.Value, error) {
	if o.typeDefaults != nil && !value.IsNull() {
		value = o.typeDefaults.Apply(value)
	}
	if err := checkUnknownAttributes(value, o.valueType); err != nil {
		return cty.DynamicVal, err
	}
	value, err := convertStrictly(value, o.valueType)
	if err != nil {
		return cty.DynamicVal, err
	}
	if o.allowed != nil && value.IsKnown() && !value.IsNull() && !slices.ContainsFunc(o.allowed, value.RawEquals) {
		return cty.DynamicVal, fmt.Errorf("%s is not allowed", formatValue(value))
	}
	return value, nil
}

// checkUnknownAttributes fails if value has an attribute that the wanted type lacks. Conversion would silently drop it.
func checkUnknownAttributes(value cty.Value, wanted cty.Type) error {
	if !value.IsKnown() || value.IsNull() || !value.CanIterateElements() {
		return nil
	}
	for key, part := range value.Elements() {
		inner := cty.DynamicPseudoType
		switch {
		case wanted.IsCollectionType():
			inner = wanted.ElementType()
		case wanted.IsObjectType() && isMapping(value):
			name := key.AsString()
			if !wanted.HasAttribute(name) {
				return fmt.Errorf("there is no attribute %q", name)
			}
			inner = wanted.AttributeType(name)
		}
		if err := checkUnknownAttributes(part, inner); err != nil {
			return err
		}
	}
	return nil
}

// optionPath locates an option in a module block. The path is a setting's name, followed by keys for the options of a group.
type optionPath struct {
	block *Settings
	path  []string
}

func (at optionPath) child(key string) optionPath {
	return optionPath{at.block, append(slices.Clip(at.path), key)}
}

func (at optionPath) String() string { return strings.Join(at.path, ".") }

func (at optionPath) report(f finding.Finding) {
	p := at.block.scope.problems
	p.add(p.locate(f, at.block.rangeIn(at.path[0], at.path[1:])))
}

// resolve returns the option's value: given converted to the option's type, or else the default. After an error it is unknown.
func (o *Option) resolve(given cty.Value, at optionPath) cty.Value {
	switch {
	case o.Options != nil:
		return o.resolveGroup(given, at)
	case given.IsNull() && o.Default == "":
		at.report(finding.Errorf(ruleOption, "The option %q is required.", at).Fix("%s", o.Description))
		return cty.DynamicVal
	case given.IsNull():
		return o.defaultValue
	}
	value, err := o.convert(given)
	if err != nil {
		expected := "Its type is " + strings.Join(strings.Fields(o.Type), " ")
		if o.allowed != nil {
			expected = "The allowed values are " + strings.Join(o.Allowed, ", ")
		}
		at.report(finding.Errorf(ruleOption, "%s %s.", unsuitableValue(at.String(), err), expected))
	}
	return value
}

func (o *Option) resolveGroup(given cty.Value, at optionPath) cty.Value {
	var names []string
	for _, option := range o.Options {
		names = append(names, option.Name)
	}
	listing := fmt.Sprintf("The options of %q are %s.", at, strings.Join(names, ", "))
	var written map[string]cty.Value
	switch {
	case !given.IsKnown():
		return cty.DynamicVal
	case isMapping(given):
		written = given.AsValueMap()
	case !given.IsNull():
		at.report(finding.Errorf(ruleOption, "%q takes an object. %s", at, listing))
		return cty.DynamicVal
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(names, name) {
			at.child(name).report(finding.Errorf(ruleOption, "There is no option named %q.%s %s", at.child(name), suggest.Hint(name, names), listing))
		}
	}
	values := map[string]cty.Value{}
	for _, option := range o.Options {
		value, isWritten := written[option.Name]
		if !isWritten {
			value = cty.NullVal(cty.DynamicPseudoType)
		}
		values[option.Name] = option.resolve(value, at.child(option.Name))
	}
	return cty.ObjectVal(values)
}

// validate checks the option's validation rules. A failed rule is reported where the option is set, and an error in the rule itself is
// reported in the module's file.
func (o *Option) validate(context *hcl.EvalContext, module *problems, at optionPath) (valid bool) {
	valid = true
	for _, option := range o.Options {
		valid = option.validate(context, module, at.child(option.Name)) && valid
	}
	for _, rule := range o.validations {
		if passed, known := evaluate[bool](rule["condition"], context, module); known && !passed {
			text, _ := evaluate[string](rule["error_message"], context, module)
			at.report(finding.Errorf(ruleOption, "Invalid value for %q: %s", at, text))
			valid = false
		}
	}
	return valid
}
