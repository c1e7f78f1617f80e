package opa

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Scope is what a rule receives as its input. Its value is the prefix of such a rule's name.
type Scope string

// The scopes of rules.
const (
	ObjectScope      Scope = ""
	ApplicationScope Scope = "application_"
	ClusterScope     Scope = "cluster_"
)

// checkName is conftest's pattern for rule names, with a scope in front.
var checkName = regexp.MustCompile(`^(application_|cluster_)?(deny|violation|warn)((?:_[a-zA-Z0-9]+)*)$`)

// check holds every definition of one rule name in one package.
type check struct {
	id, name string
	scope    Scope
	severity finding.Severity
	ref      ast.Ref
	// exceptions is the package's exception rule, and exceptedAs is the name that it uses for this check.
	exceptions  ast.Ref
	exceptedAs  *ast.Term
	definitions []definition
}

// definition is one rule in the source, with the id and remedy from its METADATA.
type definition struct {
	location   *ast.Location
	id, remedy string
}

func namespaceOf(module *ast.Module) string {
	return strings.TrimPrefix(module.Package.Path.String(), "data.")
}

// nameParts splits a check's name into scope, verb and suffix. It returns nil for a helper rule.
func nameParts(rule *ast.Rule) []string {
	parts := checkName.FindStringSubmatch(rule.Head.Ref()[0].Value.String())
	if parts == nil || (len(rule.Head.Args) > 0 && parts[3] != "") {
		return nil
	}
	return parts[1:]
}

// definesCheck distinguishes a test file with real rules from one with only fixtures, such as deny_fixture := {...}.
func definesCheck(module *ast.Module) bool {
	return slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool {
		return nameParts(rule) != nil && rule.Head.RuleKind() == ast.MultiValue
	})
}

// findChecks lists the modules' checks, and reports rules whose type means that they could never produce a message.
func findChecks(modules []*ast.Module) (checks []*check, problems []finding.Finding) {
	byRef := map[string]*check{}
	for _, module := range modules {
		for _, rule := range module.Rules {
			parts := nameParts(rule)
			if parts == nil {
				continue
			}
			name := strings.Join(parts, "")
			if shape := wrongShape(rule); shape != "" {
				problems = append(problems, shapeProblem(rule.Location, name, "is "+shape))
			}
			ref := module.Package.Path.Copy().Append(ast.StringTerm(name))
			c := byRef[ref.String()]
			if c == nil {
				c = &check{
					id:         namespaceOf(module) + "." + name,
					name:       name,
					scope:      Scope(parts[0]),
					severity:   severityOf(parts[1]),
					ref:        ref,
					exceptions: module.Package.Path.Copy().Append(ast.StringTerm(parts[0] + "exception")),
					exceptedAs: ast.StringTerm(strings.TrimPrefix(parts[2], "_")),
				}
				byRef[ref.String()] = c
				checks = append(checks, c)
			}
			c.definitions = append(c.definitions, describe(rule))
		}
	}
	return checks, problems
}

func severityOf(verb string) finding.Severity {
	if verb == "warn" {
		return finding.Warning
	}
	return finding.Error
}

func describe(rule *ast.Rule) definition {
	d := definition{location: rule.Location}
	for _, annotations := range rule.Annotations {
		id, _ := annotations.Custom["id"].(string)
		remedy, _ := annotations.Custom["remedy"].(string)
		remedy = strings.TrimSpace(remedy)
		if annotations.Scope == "rule" {
			d.id, d.remedy = cmp.Or(id, d.id), cmp.Or(remedy, d.remedy)
		} else {
			d.id, d.remedy = cmp.Or(d.id, id), cmp.Or(d.remedy, remedy)
		}
	}
	return d
}

// wrongShape describes a rule that can't be a collection of messages, such as "a function". It returns "" for a valid rule.
func wrongShape(rule *ast.Rule) string {
	head := rule.Head
	switch {
	case len(head.Args) > 0:
		return "a function"
	case len(head.Ref()) > 1:
		return "an object"
	case head.RuleKind() == ast.MultiValue:
		return ""
	}
	switch value := head.Value.Value.(type) {
	case ast.Boolean, ast.String, ast.Number, ast.Null:
		return "a single " + ast.ValueName(value)
	case ast.Object:
		return "an object"
	}
	return ""
}

func shapeProblem(loc *ast.Location, name, what string) finding.Finding {
	return problemAt(loc, RuleShape,
		fmt.Sprintf("%s %s, but must be a set of messages", name, what),
		fmt.Sprintf(`Write "%s contains msg if { ... }", where msg is a string or an object with a "msg" string. Rename the rule if it is a helper.`, name))
}

// selectNamespaces keeps the modules whose package matches a pattern, and reports patterns that select no rule.
func selectNamespaces(modules []*ast.Module, patterns []string) ([]*ast.Module, []finding.Finding) {
	if len(patterns) == 0 {
		return modules, nil
	}
	var problems []finding.Finding
	selected := map[*ast.Module]bool{}
	for _, pattern := range patterns {
		hasRules := false
		for _, module := range modules {
			if matched, _ := path.Match(pattern, namespaceOf(module)); matched || pattern == namespaceOf(module) {
				selected[module] = true
				hasRules = hasRules || hasChecks(module)
			}
		}
		if !hasRules {
			problems = append(problems, finding.Finding{
				Rule:    RuleNoRules,
				Message: fmt.Sprintf("namespace %q has no deny, violation or warn rule", pattern),
				Remedy:  "Packages with such rules: " + cmp.Or(strings.Join(namespacesWithChecks(modules), ", "), "none") + ".",
			})
		}
	}
	return slices.DeleteFunc(slices.Clone(modules), func(m *ast.Module) bool { return !selected[m] }), problems
}

func hasChecks(module *ast.Module) bool {
	return slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool { return nameParts(rule) != nil })
}

func namespacesWithChecks(modules []*ast.Module) []string {
	var names []string
	for _, module := range modules {
		if hasChecks(module) {
			names = append(names, namespaceOf(module))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
