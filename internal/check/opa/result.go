package opa

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// exceptedBy is conftest's "exception[_][_] == name".
func (c *check) exceptedBy(exceptions *ast.Term) bool {
	return slices.ContainsFunc(members(exceptions), func(names *ast.Term) bool {
		return slices.ContainsFunc(members(names), c.exceptedAs.Equal)
	})
}

// result converts one member of a rule's set to a Result. Its error messages never quote the member, which may be secret.
func (c *check) result(d definition, value *ast.Term, applications []string) Result {
	result := Result{Finding: problemAt(d.location, cmp.Or(d.id, c.id), "", d.remedy)}
	result.Severity = c.severity
	switch v := value.Value.(type) {
	case ast.String:
		result.Message = string(v)
	case ast.Object:
		result.Message = field(value, "msg")
		result.Rule, result.Remedy = cmp.Or(field(value, "id"), result.Rule), cmp.Or(field(value, "remedy"), result.Remedy)
		if c.scope == ClusterScope {
			var ok bool
			if result.Applications, ok = applicationNames(v.Get(ast.StringTerm("applications")), applications); !ok {
				return Result{Finding: problemAt(d.location, RuleShape,
					fmt.Sprintf(`%s gave a result whose "applications" is not a list of this cluster's Applications`, c.name),
					`Take the names from input.applications[_].name, or leave "applications" out to hold the whole cluster.`)}
			}
		}
	default:
		return Result{Finding: shapeProblem(d.location, c.name, "holds a value of type "+ast.ValueName(v))}
	}
	if result.Message == "" {
		return Result{Finding: shapeProblem(d.location, c.name, "holds a result with no msg")}
	}
	return result
}

func applicationNames(list *ast.Term, known []string) ([]string, bool) {
	if list == nil {
		return nil, true
	}
	terms, ok := elements(list)
	var names []string
	for _, term := range terms {
		name, isString := term.Value.(ast.String)
		ok = ok && isString && slices.Contains(known, string(name))
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names), ok
}

// field returns an object's string field, or "".
func field(object *ast.Term, key string) string {
	if term := object.Get(ast.StringTerm(key)); term != nil {
		return stringOf(term)
	}
	return ""
}

// elements returns the members of a set or an array.
func elements(term *ast.Term) ([]*ast.Term, bool) {
	switch value := term.Value.(type) {
	case ast.Set:
		return value.Slice(), true
	case *ast.Array:
		terms := make([]*ast.Term, value.Len())
		for i := range terms {
			terms[i] = value.Elem(i)
		}
		return terms, true
	}
	return nil, false
}

// members returns what term[_] would in Rego.
func members(term *ast.Term) []*ast.Term {
	if term == nil {
		return nil
	}
	terms, _ := elements(term)
	if object, ok := term.Value.(ast.Object); ok {
		object.Foreach(func(_, value *ast.Term) { terms = append(terms, value) })
	}
	return terms
}
