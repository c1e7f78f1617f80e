package opa

import (
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Policy is a compiled set of rules.
type Policy struct {
	compiler *ast.Compiler
	builtins map[string]*topdown.Builtin
	data     ast.Object
	checks   map[Scope][]*check
	// reads are the parts of the context that each scope's rules can read.
	reads map[Scope][]ast.Ref
	// literals holds the strings written in the rules. They can't come from a Secret, so they need no redaction.
	literals map[string]bool
	warnings []finding.Finding
}

// Compile prepares a policy. Its error is an *Error that lists every mistake found.
func Compile(source Source, options Options) (*Policy, error) {
	rego := parseSource(source, options)
	rego.user = slices.DeleteFunc(rego.user, func(m *ast.Module) bool {
		return isTest(m.Package.Location.File) && !definesCheck(m)
	})
	selected, unmatched := selectNamespaces(rego.user, options.Namespaces)
	checks, problems := findChecks(selected)
	if len(rego.problems) == 0 {
		problems = append(problems, unmatched...)
		if len(checks) == 0 && len(unmatched) == 0 && (len(options.Paths) > 0 || len(rego.packs) == 0) {
			problems = append(problems, noRules(options.Paths))
		}
	}
	packChecks, packProblems := findChecks(rego.packs)
	data, dataProblems := loadData(source.Files, options)
	problems = slices.Concat(problems, rego.problems, packProblems, dataProblems, reservedPackages(rego.user))

	policy := &Policy{
		builtins: newBuiltins(source.Files),
		data:     withSettings(data, options),
		checks:   map[Scope][]*check{},
		reads:    map[Scope][]ast.Ref{},
		literals: map[string]bool{RuleEvaluation: true, RuleRefused: true, RuleShape: true},
	}
	modules := rego.completeModules()
	for _, module := range modules {
		problems = append(problems, refusedCalls(module, options.Network)...)
		guard(module)
	}
	policy.compiler = newCompiler(policy.builtins, options.Network)
	if policy.compiler.Compile(modules); policy.compiler.Failed() {
		for _, problem := range compileProblems("", policy.compiler.Errors) {
			if len(rego.unparsed) == 0 || !strings.HasPrefix(problem.Message, "undefined function data.") {
				problems = append(problems, problem)
			}
		}
	}
	if len(problems) > 0 {
		return nil, newError(problems...)
	}
	for _, c := range slices.Concat(checks, packChecks) {
		policy.checks[c.scope] = append(policy.checks[c.scope], c)
		policy.literals[c.id] = true
		for _, d := range c.definitions {
			policy.literals[d.id], policy.literals[d.remedy] = true, true
		}
	}
	policy.analyse()
	return policy, nil
}

// Has reports whether the policy has rules of a scope.
func (p *Policy) Has(scope Scope) bool {
	return len(p.checks[scope]) > 0
}

// CanDeny is true if any rule of a scope reports errors, and not just warnings.
func (p *Policy) CanDeny(scope Scope) bool {
	return slices.ContainsFunc(p.checks[scope], func(c *check) bool { return c.severity == finding.Error })
}

// Warnings are the likely mistakes that did not stop the policy from compiling.
func (p *Policy) Warnings() []finding.Finding {
	return slices.Clone(p.warnings)
}

func noRules(paths []string) finding.Finding {
	problem := finding.Finding{
		Rule:    RuleNoRules,
		Message: "the policy has neither paths nor packs",
		Remedy:  `Add a rule such as "deny contains msg if { ... }", or correct the policy task's paths.`,
	}
	if len(paths) > 0 {
		problem.File = paths[0]
		problem.Message = fmt.Sprintf("no deny, violation or warn rule in %s", strings.Join(paths, ", "))
	}
	return problem
}

func newCompiler(builtins map[string]*topdown.Builtin, network []string) *ast.Compiler {
	capabilities := ast.CapabilitiesForThisVersion()
	// To OPA a nil list allows every host, and an empty one allows none.
	capabilities.AllowNet = append([]string{}, network...)
	for _, builtin := range builtins {
		capabilities.Builtins = append(capabilities.Builtins, builtin.Decl)
	}
	return ast.NewCompiler().WithCapabilities(capabilities).SetErrorLimit(0)
}

func reservedPackages(modules []*ast.Module) []finding.Finding {
	var problems []finding.Finding
	for _, module := range modules {
		for _, reserved := range append(contextRoots(), ast.MustParseRef("data.sluice_packs")) {
			conflicts := module.Package.Path.HasPrefix(reserved) || slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool {
				return rule.Ref().HasPrefix(reserved)
			})
			if conflicts {
				problems = append(problems, problemAt(module.Package.Location, RuleCompile,
					fmt.Sprintf("%s belongs to Sluice, and this file defines rules there", reserved), "Rename the package."))
			}
		}
	}
	return problems
}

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
