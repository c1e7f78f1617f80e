package hcl

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/base/suggest"
)

// scope holds variables, locals and tasks. It evaluates each on first use, so that they may be declared in any order.
type scope struct {
	parent    *scope
	functions *hcl.EvalContext
	problems  *problems
	// config, overrides and discovered are set only in the outermost scope.
	config    *Config
	overrides Overrides
	// discovered names the variables whose values came from Input.Discover.
	discovered []string

	// nodes is keyed by address, such as "local.regions". order lists the same nodes in order of declaration.
	nodes map[string]*node
	order []*node
	// path holds the addresses that are being evaluated, outermost first. It is used to detect cycles.
	path []string
}

// node is one variable, local or task in a scope.
type node struct {
	address    string
	declared   hcl.Range
	references []hcl.Traversal
	evaluate   func(*hcl.EvalContext) cty.Value

	done  bool
	value cty.Value
}

func newScope(parent *scope, functions *hcl.EvalContext, p *problems) *scope {
	return &scope{parent: parent, functions: functions, problems: p, nodes: map[string]*node{}}
}

func (s *scope) declare(n *node) {
	if earlier := s.find(n.address); earlier != nil {
		s.problems.addf(ruleInvalid, n.declared, "%s is already declared at %s:%d.", n.address, earlier.declared.Filename, earlier.declared.Start.Line)
		return
	}
	s.nodes[n.address] = n
	s.order = append(s.order, n)
}

func (s *scope) find(address string) *node {
	if n := s.nodes[address]; n != nil || s.parent == nil {
		return n
	}
	return s.parent.find(address)
}

// names lists the names under a root such as "var" or "local", in this scope and its parents.
func (s *scope) names(root string) []string {
	var names []string
	for ; s != nil; s = s.parent {
		for address := range s.nodes {
			if name, ok := strings.CutPrefix(address, root+"."); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s *scope) declareLocals(blocks []*hcl.Block) {
	for _, block := range blocks {
		attributes, diagnostics := block.Body.JustAttributes()
		s.problems.addDiagnostics(ruleInvalid, diagnostics)
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			expression := attributes[name].Expr
			s.declare(&node{
				address:    "local." + name,
				declared:   attributes[name].NameRange,
				references: expression.Variables(),
				evaluate:   func(context *hcl.EvalContext) cty.Value { return s.value(expression, context) },
			})
		}
	}
}

// value evaluates an expression. After an error it returns an unknown value, so that dependent expressions report nothing more.
func (s *scope) value(expression hcl.Expression, context *hcl.EvalContext) cty.Value {
	value, diagnostics := evalExpression(expression, context)
	if diagnostics.HasErrors() {
		s.problems.addDiagnostics(ruleInvalid, diagnostics)
		return cty.DynamicVal
	}
	return value
}

func (s *scope) evaluateAll() {
	for _, n := range s.order {
		s.resolve(n, n.declared)
	}
}

func (s *scope) resolve(n *node, from hcl.Range) cty.Value {
	if n.done {
		return n.value
	}
	if start := slices.Index(s.path, n.address); start >= 0 {
		cycle := append(slices.Clone(s.path[start:]), n.address)
		s.problems.addf(ruleCycle, from, "References form a cycle: %s.", strings.Join(cycle, " -> "))
		return cty.DynamicVal
	}
	s.path = append(s.path, n.address)
	n.value, n.done = n.evaluate(s.context(n.references)), true
	s.path = s.path[:len(s.path)-1]
	return n.value
}

// context evaluates whatever references refer to, and returns a context that holds only those values.
func (s *scope) context(references []hcl.Traversal) *hcl.EvalContext {
	roots := map[string]map[string]cty.Value{"var": {}, "local": {}, "task": {}}
	context := childContext(s.functions)
	context.Variables = map[string]cty.Value{}
	for _, reference := range references {
		root, at := reference.RootName(), reference.SourceRange()
		values, isKnownRoot := roots[root]
		if !isKnownRoot {
			continue
		}
		name, ok := firstStep(reference)
		if !ok {
			s.problems.addf(ruleReference, at, "%q must be followed by a name, as in %s.example.", root, root)
			context.Variables[root] = cty.DynamicVal
		} else if n := s.find(root + "." + name); n != nil {
			values[name] = s.resolve(n, at)
		} else {
			s.problems.addf(ruleReference, at, "%s.%s is not declared.%s", root, name, suggest.Hint(name, s.names(root)))
			values[name] = cty.DynamicVal
		}
	}
	for root, values := range roots {
		if _, unknown := context.Variables[root]; !unknown {
			context.Variables[root] = cty.ObjectVal(values)
		}
	}
	return context
}

// firstStep returns the "b" in a.b or a["b"].
func firstStep(reference hcl.Traversal) (string, bool) {
	if len(reference) > 1 {
		switch step := reference[1].(type) {
		case hcl.TraverseAttr:
			return step.Name, true
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				return step.Key.AsString(), true
			}
		}
	}
	return "", false
}

// childContext returns a child of outer with the same functions, because HCL looks for "did you mean" hints only in the innermost.
func childContext(outer *hcl.EvalContext) *hcl.EvalContext {
	inner := outer.NewChild()
	inner.Functions = outer.Functions
	return inner
}
