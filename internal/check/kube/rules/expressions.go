package rules

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
)

var identifier = regexp.MustCompile(`^[_a-zA-Z]\w*$`)

// expressionScope compiles the CEL expressions of one admission policy or webhook configuration, with the server's own compiler.
type expressionScope struct {
	declarations admissioncel.OptionalVariableDeclarations
	// compiler is slow to make, and most webhooks have no expression. It returns nil if only the syntax can be checked.
	compiler func() *admissioncel.CompositedCompiler
}

func (c *checker) newExpressionScope(hasParams bool) *expressionScope {
	return &expressionScope{admissioncel.OptionalVariableDeclarations{HasParams: hasParams, HasAuthorizer: true}, sync.OnceValue(func() *admissioncel.CompositedCompiler {
		compiler, err := admissioncel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
		// A newer server may have functions that these libraries lack.
		if err != nil || c.minor > catalog.NewestMinor {
			return nil
		}
		return compiler
	})}
}

// expression is what the compiler takes.
type expression struct {
	name, text string
	types      []*cel.Type
}

func (e expression) GetName() string          { return e.name }
func (e expression) GetExpression() string    { return e.text }
func (e expression) ReturnTypes() []*cel.Type { return e.types }

// yields returns a check of an expression that must have one of the types.
func (s *expressionScope) yields(types ...*cel.Type) func(string) []string {
	return func(text string) []string { return s.check(expression{text: text, types: types}) }
}

// declare returns a check of a variable's expression, after which later expressions may use the variable.
func (s *expressionScope) declare(name string) func(string) []string {
	return func(text string) []string {
		return s.check(expression{name, text, []*cel.Type{cel.AnyType, cel.DynType}})
	}
}

// Other errors, such as a missing overload, may depend on the server's version.
var certainError = regexp.MustCompile(`undeclared reference to '\w+'|undefined field '\w+'|must evaluate to .*`)

func (s *expressionScope) check(e expression) []string {
	if reasons := isExpression(e.text); reasons != nil || s.compiler() == nil {
		return reasons
	}
	// Stored expressions may use the functions of every version.
	var result admissioncel.CompilationResult
	if e.name != "" {
		result = s.compiler().CompileAndStoreVariable(e, s.declarations, environment.StoredExpressions)
	} else {
		result = s.compiler().CompileCELExpression(e, s.declarations, environment.StoredExpressions)
	}
	if result.Error == nil {
		return nil
	}
	return certainError.FindAllString(result.Error.Detail, 1)
}

// isExpression checks only the syntax.
func isExpression(text string) []string {
	syntax, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		return []string{err.Error()}
	}
	if _, issues := syntax.Parse(common.NewTextSource(text)); len(issues.GetErrors()) > 0 {
		first := issues.GetErrors()[0]
		return []string{fmt.Sprintf("is not valid CEL at line %d, column %d", first.Location.Line(), first.Location.Column()+1)}
	}
	return nil
}
