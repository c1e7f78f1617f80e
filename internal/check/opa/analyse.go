package opa

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// analyse follows each scope's rules through everything they refer to, to find which context data they can read.
func (p *Policy) analyse() {
	for scope, checks := range p.checks {
		var pending []*ast.Rule
		for _, c := range checks {
			pending = slices.Concat(pending, p.rulesAt(c.ref), p.rulesAt(c.exceptions))
		}
		seen := map[*ast.Rule]bool{}
		for len(pending) > 0 {
			rule := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if seen[rule] {
				continue
			}
			seen[rule] = true
			ast.WalkTerms(rule, func(term *ast.Term) bool {
				switch value := term.Value.(type) {
				case ast.String:
					p.literals[string(value)] = true
				case ast.Ref:
					if value.HasPrefix(ast.DefaultRootRef) {
						pending = append(pending, p.rulesAt(value)...)
						p.recordRead(scope, value.GroundPrefix(), term.Location, rule)
					}
				}
				return false
			})
		}
		slices.SortFunc(p.reads[scope], func(a, b ast.Ref) int { return a.Compare(b) })
		p.reads[scope] = slices.CompactFunc(p.reads[scope], func(a, b ast.Ref) bool { return a.Equal(b) })
	}
	p.warnings = sorted(p.warnings)
}

// rulesAt returns every rule that a reference may refer to.
func (p *Policy) rulesAt(ref ast.Ref) []*ast.Rule {
	return p.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{IncludeHiddenModules: true})
}

func (p *Policy) recordRead(scope Scope, ref ast.Ref, loc *ast.Location, rule *ast.Rule) {
	for _, root := range contextRoots() {
		switch {
		case ref.HasPrefix(root):
			p.reads[scope] = append(p.reads[scope], ref[1:])
		case root.HasPrefix(ref):
			p.reads[scope] = append(p.reads[scope], root[1:])
		}
	}
	if p.mayExist(scope, ref) {
		return
	}
	if loc == nil {
		loc = rule.Location
	}
	warning := problemAt(loc, RuleUndefinedData,
		fmt.Sprintf("no rule or data file defines %s, so it is always undefined here", ref),
		"Correct the name, or add its file to the policy task's paths or data.")
	warning.Severity = finding.Warning
	p.warnings = append(p.warnings, warning)
}

// mayExist is false for a reference to a document that no rule, data file or context defines. Nested keys are not checked, because policies
// test for optional ones.
func (p *Policy) mayExist(scope Scope, ref ast.Ref) bool {
	if len(ref) == 1 || len(p.rulesAt(ref)) > 0 {
		return true
	}
	depth := 1
	if ref[1].Equal(ast.StringTerm("sluice")) {
		depth = 3
	}
	var sample Context
	_, err := p.root(scope, sample).Find(ref[1:min(len(ref), 1+depth)])
	return err == nil
}
