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

// Option is one option of a module, or a group of them.
type Option struct {
	Name, Description string
	// Type, Default and Allowed are in HCL. An option without a Default is required.
	Type, Default string
	Allowed       []string
	// Options are those of a group, which has no Type.
	Options []*Option

	declared    hcl.Range
	kind        cty.Type
	optionals   *typeexpr.Defaults
	fallback    cty.Value
	allowed     []cty.Value
	validations []hcl.Attributes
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
		Name: block.Labels[0], Description: strings.TrimSpace(description), declared: block.DefRange,
		Options:     decodeOptions(content.Blocks.OfType("option"), functions, p),
		validations: decodeValidations(content.Blocks.OfType("validation"), p),
	}
	switch attributes := content.Attributes; {
	case len(o.Options) > 0:
		if attributes["type"] != nil || attributes["default"] != nil || attributes["allowed"] != nil {
			p.addf(ruleInvalid, block.DefRange, "A group of options has no type, default or allowed values of its own.")
		}
	case attributes["type"] == nil:
		p.addf(ruleInvalid, block.DefRange, "The option needs a type, or options of its own.")
	default:
		o.decodeValues(attributes, newScope(nil, functions, p))
	}
	return o
}

func (o *Option) decodeValues(attributes hcl.Attributes, s *scope) {
	var diagnostics hcl.Diagnostics
	o.kind, o.optionals, diagnostics = typeexpr.TypeConstraintWithDefaults(attributes["type"].Expr)
	s.problems.addDiagnostics(ruleInvalid, diagnostics)
	o.Type = s.problems.text(attributes["type"].Expr.Range())

	if attribute := attributes["allowed"]; attribute != nil {
		list, err := conform(s.value(attribute.Expr, s.functions), cty.List(o.kind))
		if !o.kind.IsPrimitiveType() || err != nil || !list.IsKnown() || list.IsNull() || list.LengthInt() == 0 {
			s.problems.addf(ruleInvalid, attribute.Expr.Range(), "%q takes a list of values of the option's type, which must be string, number or bool.", "allowed")
			return
		}
		o.allowed = list.AsValueSlice()
		for _, value := range o.allowed {
			o.Allowed = append(o.Allowed, spell(value))
		}
	}
	if attribute := attributes["default"]; attribute != nil {
		var err error
		if o.fallback, err = o.convert(s.value(attribute.Expr, s.functions)); err != nil {
			s.problems.addf(ruleInvalid, attribute.Expr.Range(), "%s", unsuitable("default", err))
		}
		o.Default = s.problems.text(attribute.Expr.Range())
	}
}

func spell(value cty.Value) string { return string(hclwrite.TokensForValue(value).Bytes()) }

func (o *Option) convert(value cty.Value) (cty.Value, error) {
	if o.optionals != nil && !value.IsNull() {
		value = o.optionals.Apply(value)
	}
	if err := strayAttribute(value, o.kind); err != nil {
		return cty.DynamicVal, err
	}
	value, err := conform(value, o.kind)
	if err != nil {
		return cty.DynamicVal, err
	}
	if o.allowed != nil && value.IsKnown() && !value.IsNull() && !slices.ContainsFunc(o.allowed, value.RawEquals) {
		return cty.DynamicVal, fmt.Errorf("%s is not allowed", spell(value))
	}
	return value, nil
}

// strayAttribute finds an attribute that an object type doesn't have, which converting would drop.
func strayAttribute(value cty.Value, wanted cty.Type) error {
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
		if err := strayAttribute(part, inner); err != nil {
			return err
		}
	}
	return nil
}

// place is where a module block sets an option: a setting, and then keys.
type place struct {
	block *Settings
	path  []string
}

func (at place) in(key string) place { return place{at.block, append(slices.Clip(at.path), key)} }

func (at place) String() string { return strings.Join(at.path, ".") }

func (at place) report(f finding.Finding) {
	p := at.block.scope.problems
	p.add(p.locate(f, at.block.rangeIn(at.path[0], at.path[1:])))
}

// accept returns the option's value, given what was written. It is unknown after a mistake.
func (o *Option) accept(given cty.Value, at place) cty.Value {
	switch {
	case o.Options != nil:
		return o.acceptGroup(given, at)
	case given.IsNull() && o.Default == "":
		at.report(finding.Errorf(ruleOption, "The option %q is required.", at).Fix("%s", o.Description))
		return cty.DynamicVal
	case given.IsNull():
		return o.fallback
	}
	value, err := o.convert(given)
	if err != nil {
		takes := "Its type is " + strings.Join(strings.Fields(o.Type), " ")
		if o.allowed != nil {
			takes = "The allowed values are " + strings.Join(o.Allowed, ", ")
		}
		at.report(finding.Errorf(ruleOption, "%s %s.", unsuitable(at.String(), err), takes))
	}
	return value
}

func (o *Option) acceptGroup(given cty.Value, at place) cty.Value {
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
			at.in(name).report(finding.Errorf(ruleOption, "There is no option named %q.%s %s", at.in(name), suggest.Hint(name, names), listing))
		}
	}
	values := map[string]cty.Value{}
	for _, option := range o.Options {
		value, isWritten := written[option.Name]
		if !isWritten {
			value = cty.NullVal(cty.DynamicPseudoType)
		}
		values[option.Name] = option.accept(value, at.in(option.Name))
	}
	return cty.ObjectVal(values)
}

// validate reports a broken rule where the option is set, and a mistake in the rule itself in the module.
func (o *Option) validate(context *hcl.EvalContext, module *problems, at place) (valid bool) {
	valid = true
	for _, option := range o.Options {
		valid = option.validate(context, module, at.in(option.Name)) && valid
	}
	for _, rule := range o.validations {
		if holds, known := evaluate[bool](rule["condition"], context, module); known && !holds {
			text, _ := evaluate[string](rule["error_message"], context, module)
			at.report(finding.Errorf(ruleOption, "Invalid value for %q: %s", at, text))
			valid = false
		}
	}
	return valid
}
