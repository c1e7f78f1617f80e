package hcl

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// Module is a reusable application block with typed options. It is safe for concurrent use.
type Module struct {
	Description string
	// Exclusive names a role, such as "CNI", that at most one module may have on a cluster.
	Exclusive string
	Options   []*Option

	locals      []*hcl.Block
	application *hcl.Block
	functions   *hcl.EvalContext
	texts       map[string][]byte
}

// ParseModule parses a module's files, of which there must be at least one. Functions such as file read from dir in tree.
// If there are errors, the Module is nil.
func ParseModule(files []File, tree *source.Tree, dir string) (*Module, []finding.Finding) {
	p := newProblems()
	m := &Module{functions: &hcl.EvalContext{Functions: functions(tree, dir)}, texts: p.texts}
	var options hcl.Blocks
	for _, file := range files {
		if body, ok := parseFile(file, p); ok {
			options = append(options, m.addFile(body, p)...)
		}
	}
	m.Options = decodeOptions(options, m.functions, p)
	if m.application == nil && len(p.findings) == 0 {
		p.add(finding.Errorf(ruleInvalid, "The module has no application block.").At(files[0].Name, 0))
	}
	if len(p.findings) > 0 {
		return nil, p.sorted()
	}
	return m, nil
}

// addFile adds one file's contents to the module, and returns the file's option blocks.
func (m *Module) addFile(body hcl.Body, p *problems) hcl.Blocks {
	checkDuplicateKeys(body, p)
	content, diagnostics := body.Content(&hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "description"}, {Name: "exclusive"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "option", LabelNames: []string{"name"}}, {Type: "locals"}, {Type: "application"}},
	})
	p.addDiagnostics(ruleInvalid, diagnostics)
	for name, into := range map[string]*string{"description": &m.Description, "exclusive": &m.Exclusive} {
		if text, ok := constant[string](content.Attributes[name], p); ok && *into != "" {
			p.addf(ruleInvalid, content.Attributes[name].NameRange, "Another file of the module sets %q too.", name)
		} else if ok {
			*into = strings.TrimSpace(text)
		}
	}
	m.locals = append(m.locals, content.Blocks.OfType("locals")...)
	for _, block := range content.Blocks.OfType("application") {
		if m.application != nil {
			p.addf(ruleInvalid, block.DefRange, "A module can have only one application block.")
		}
		m.application = block
	}
	return content.Blocks.OfType("option")
}

// ApplicationBlock returns the application block with no options set. Use it only to read source text, with Settings.Text.
func (m *Module) ApplicationBlock() *Settings {
	return newSettings(newScope(nil, m.functions, &problems{m.texts, &errorLog{}}), m.application, m.functions)
}

// Call reads a module's options from block, and returns the module's application block with those options in scope. block must come from
// e.Open. reserved lists the settings that every module block has, which no option may be named after.
func (e *Evaluator) Call(m *Module, block *Settings, reserved []string) *Settings {
	p := &problems{m.texts, e.errorLog}
	var names []string
	values := map[string]cty.Value{}
	for _, option := range m.Options {
		if slices.Contains(reserved, option.Name) {
			p.addf(ruleInvalid, option.declRange, "An option can't be named %q, because every module block already has that setting.", option.Name)
		}
		given := cty.NullVal(cty.DynamicPseudoType)
		if attribute := block.attribute(option.Name); attribute != nil {
			given = block.scope.value(attribute.Expr, block.context)
		}
		names, values[option.Name] = append(names, option.Name), option.resolve(given, optionPath{block, []string{option.Name}})
	}
	block.remedy = "This module has no options of its own."
	if len(names) > 0 {
		block.remedy = "This module's options are " + strings.Join(names, ", ") + "."
	}

	context := childContext(m.functions)
	context.Variables = map[string]cty.Value{"option": cty.ObjectVal(values)}
	for _, option := range m.Options {
		if !option.validate(context, p, optionPath{block, []string{option.Name}}) {
			values[option.Name] = cty.DynamicVal
		}
	}
	context.Variables["option"] = cty.ObjectVal(values)
	maps.Copy(context.Variables, e.objects)
	inner := newScope(nil, context, p)
	inner.declareLocals(m.locals)
	inner.evaluateAll()
	return newSettings(inner, m.application, inner.context(referencesIn(m.application.Body.(*hclsyntax.Body))))
}
