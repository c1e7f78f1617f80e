package hcl

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// EnvironmentPrefix is the prefix of the environment variables that set configuration variables.
const EnvironmentPrefix = "SLUICE_VAR_"

type variable struct {
	name     string
	declared hcl.Range
	// kind is the declared type, or cty.NilType if there is none.
	kind         cty.Type
	typeDefaults *typeexpr.Defaults
	defaultExpr  hcl.Expression
	validations  []hcl.Attributes
	sensitive    bool
}

// apply applies a variable block, which may be nil. The user's block is applied after the stock one, and overrides only what it sets.
func (v *variable) apply(block *hcl.Block, p *problems) {
	if block == nil {
		return
	}
	v.declared = block.DefRange
	content, diagnostics := block.Body.Content(&hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "type"}, {Name: "default"}, {Name: "description"}, {Name: "sensitive"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "validation"}},
	})
	p.addDiagnostics(ruleInvalid, diagnostics)
	constant[string](content.Attributes["description"], p)
	if attribute := content.Attributes["sensitive"]; attribute != nil {
		v.sensitive, _ = constant[bool](attribute, p)
	}
	if attribute := content.Attributes["type"]; attribute != nil {
		v.kind, v.typeDefaults, diagnostics = typeexpr.TypeConstraintWithDefaults(attribute.Expr)
		p.addDiagnostics(ruleInvalid, diagnostics)
	}
	if attribute := content.Attributes["default"]; attribute != nil {
		v.defaultExpr = attribute.Expr
	}
	v.validations = append(v.validations, decodeValidations(content.Blocks, p)...)
}

func decodeValidations(blocks hcl.Blocks, p *problems) (rules []hcl.Attributes) {
	for _, block := range blocks {
		rule, diagnostics := block.Body.Content(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{
			{Name: "condition", Required: true}, {Name: "error_message", Required: true},
		}})
		if p.addDiagnostics(ruleInvalid, diagnostics); !diagnostics.HasErrors() {
			rules = append(rules, rule.Attributes)
		}
	}
	return rules
}

func (s *scope) declareVariables(stock, user map[string]*hcl.Block, input Input) {
	all := maps.Clone(stock)
	maps.Copy(all, user)
	names := slices.Sorted(maps.Keys(all))
	for _, name := range slices.Sorted(maps.Keys(input.Vars)) {
		if all[name] == nil {
			s.problems.add(finding.Errorf(ruleVariable, "--var sets %q, which is not a variable.%s", name, suggest.Hint(name, names)).
				Fix("The variables are %s.", strings.Join(names, ", ")))
		}
	}
	s.overrides = Overrides{Values: map[string]string{}, Sensitive: map[string]bool{}}
	var variables []*variable
	for _, name := range names {
		v := &variable{name: name}
		v.apply(stock[name], s.problems)
		v.apply(user[name], s.problems)
		s.declare(&node{address: "var." + name, declared: v.declared, done: true, value: s.variableValue(v, input)})
		variables = append(variables, v)
		_, isSet := s.overrides.Values[name]
		if _, isFlag := input.Vars[name]; isSet && !isFlag && stock[name] == nil {
			s.overrides.FromEnvironment = append(s.overrides.FromEnvironment, name)
		}
	}
	for _, v := range variables {
		s.validate(v)
	}
}

func (s *scope) variableValue(v *variable, input Input) cty.Value {
	value, at := cty.NullVal(cty.DynamicPseudoType), v.declared
	if v.defaultExpr != nil {
		value = s.value(v.defaultExpr, s.functions)
	}
	kind := v.kind
	if kind == cty.NilType {
		kind = cty.DynamicPseudoType
	}

	text, given := input.Vars[v.name]
	if !given && input.Getenv != nil {
		text, given = input.Getenv(EnvironmentPrefix + v.name)
	}
	if v.sensitive {
		s.overrides.Sensitive[v.name] = true
	}
	switch discover := input.Discover[v.name]; {
	case given:
		s.overrides.Values[v.name] = text
		if v.kind == cty.NilType && value.Type().IsPrimitiveType() {
			kind = value.Type()
		}
		var ok bool
		if value, ok = parseText(text, kind, value.Type()); !ok {
			s.problems.addf(ruleVariable, at, "The value given for %q is not an HCL value such as [\"a\"] or {a = \"b\"}.", v.name)
			return cty.DynamicVal
		}
	case v.defaultExpr != nil:
		at = v.defaultExpr.Range()
	case discover != nil:
		value, s.discovered = cty.StringVal(discover()), append(s.discovered, v.name)
	default:
		s.problems.add(s.problems.locate(finding.Errorf(ruleVariable, "The variable %q has no value.", v.name).
			Fix("Give it a default, or pass --var %s=VALUE.", v.name), at))
		return cty.DynamicVal
	}

	if v.typeDefaults != nil && !value.IsNull() {
		value = v.typeDefaults.Apply(value)
	}
	value, err := convertStrictly(value, kind)
	if err != nil {
		s.problems.addf(ruleVariable, at, "%s", unsuitableValue("var."+v.name, err))
		return cty.DynamicVal
	}
	return value
}

// parseText parses a value from --var or the environment. If the variable has no declared type, the default's type is used.
func parseText(text string, kind, defaultKind cty.Type) (cty.Value, bool) {
	if kind == cty.DynamicPseudoType {
		kind = defaultKind
	}
	if kind.IsPrimitiveType() || kind == cty.DynamicPseudoType {
		return cty.StringVal(text), true
	}
	isSequence := kind.IsListType() || kind.IsSetType() || kind.IsTupleType()
	if isSequence && !strings.HasPrefix(strings.TrimSpace(text), "[") {
		var items []cty.Value
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, cty.StringVal(item))
			}
		}
		return cty.TupleVal(items), true
	}
	expression, diagnostics := hclsyntax.ParseExpression([]byte(text), "--var", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return cty.NilVal, false
	}
	value, diagnostics := expression.Value(nil)
	return value, !diagnostics.HasErrors()
}

func (s *scope) validate(v *variable) {
	for _, rule := range v.validations {
		condition, message := rule["condition"], rule["error_message"]
		context := s.context(append(condition.Expr.Variables(), message.Expr.Variables()...))
		if passed, known := evaluate[bool](condition, context, s.problems); known && !passed {
			text, _ := evaluate[string](message, context, s.problems)
			s.problems.addf(ruleVariable, condition.Expr.Range(), "Invalid value for var.%s: %s", v.name, text)
		}
	}
}

// Overrides holds the variable values that were set by --var or by the environment.
type Overrides struct {
	// Values holds each value as it was typed.
	Values map[string]string
	// Sensitive holds every variable that is declared sensitive, even if it is not in Values.
	Sensitive map[string]bool
	// FromEnvironment names the variables that the environment set, other than the stock ones.
	FromEnvironment []string
}

// Overrides returns the variable values that were set by --var or by the environment.
func (c *Config) Overrides() Overrides { return c.top.overrides }

// Secrets maps each sensitive variable's name to its entry in Values, or to "" if it has none.
func (o Overrides) Secrets() map[string]string {
	secrets := map[string]string{}
	for name := range o.Sensitive {
		secrets[name] = o.Values[name]
	}
	return secrets
}
