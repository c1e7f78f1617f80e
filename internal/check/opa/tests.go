package opa

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Outcome is how a Rego test ended.
type Outcome string

// The outcomes of a test.
const (
	Passed  Outcome = "pass"
	Failed  Outcome = "fail"
	Skipped Outcome = "skip"
)

// TestResult is the result of one test_ rule.
type TestResult struct {
	Name    string
	File    string
	Line    int
	Outcome Outcome
	// Detail is where or why the test failed, and Output is what it printed.
	Detail, Output string
}

// Test runs the test_ rules whose names match a regular expression, in source order.
// Tests can mock network functions, so a forbidden call fails only when it runs.
func Test(ctx context.Context, source Source, options Options, filter string) ([]TestResult, error) {
	parsed := parseSource(source, options)
	data, problems := loadData(source.Files, options)
	if problems = slices.Concat(problems, parsed.problems, reservedPackages(parsed.user)); len(problems) > 0 {
		return nil, newError(problems...)
	}
	modules := parsed.completeModules()
	for _, module := range modules {
		guard(module)
	}
	builtins := newBuiltins(source.Files)
	compiler := newCompiler(builtins, options.Network).WithEnablePrintStatements(true)
	events, err := tester.NewRunner().
		SetCompiler(compiler).SetModules(modules).AddCustomBuiltins(forTester(builtins)).
		SetStore(inmem.NewFromASTObject(withSettings(data, options))).
		CapturePrintOutput(true).EnableTracing(true).Filter(filter).
		RunTests(ctx, nil)
	if compiler.Failed() {
		return nil, newError(compileProblems("", compiler.Errors)...)
	}
	if err != nil {
		return nil, err
	}
	var results []TestResult
	for event := range events {
		results = append(results, testResult(event))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	slices.SortFunc(results, func(a, b TestResult) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return results, nil
}

func testResult(event *tester.Result) TestResult {
	result := TestResult{
		Name: strings.TrimPrefix(event.Package, "data.") + "." + event.Name,
		File: event.Location.File, Line: event.Location.Row,
		Outcome: Passed, Output: string(event.Output),
	}
	switch {
	case event.Skip:
		result.Outcome = Skipped
	case event.Error != nil:
		result.Outcome, result.Detail = Failed, stripGuardPrefix(evaluationProblem(event.Location, event.Error).Error())
	case event.Fail:
		result.Outcome, result.Detail = Failed, failure(event)
	}
	return result
}

// failure names the test cases that failed, or else the last line of the test that was false.
func failure(event *tester.Result) string {
	var cases []string
	for name, sub := range event.SubResults {
		if sub.Fail {
			cases = append(cases, name)
		}
	}
	if len(cases) > 0 {
		slices.Sort(cases)
		return "failed cases: " + strings.Join(cases, ", ")
	}
	test := event.Location
	for _, step := range slices.Backward(event.Trace) {
		at := step.Location
		if step.Op == topdown.FailOp && at != nil && at.File == test.File && at.Offset >= test.Offset && at.Offset < test.Offset+len(test.Text) {
			lineStart := bytes.LastIndexByte(test.Text[:at.Offset-test.Offset], '\n') + 1
			line, _, _ := strings.Cut(string(test.Text[lineStart:]), "\n")
			return fmt.Sprintf("line %d is not true: %s", at.Row, strings.TrimSpace(line))
		}
	}
	return ""
}

// forTester adapts functions for OPA's test runner, which accepts them only as options of package rego.
func forTester(builtins map[string]*topdown.Builtin) []*tester.Builtin {
	var adapted []*tester.Builtin
	for name, builtin := range builtins {
		call := func(bctx rego.BuiltinContext, operands []*ast.Term) (value *ast.Term, err error) {
			err = builtin.Func(bctx, operands, func(result *ast.Term) error {
				value = result
				return nil
			})
			if _, ok := errors.AsType[topdown.Halt](err); ok {
				reason := strings.TrimPrefix(evaluationProblem(nil, err).Message, stripGuardPrefix(name)+": ")
				return nil, rego.NewHaltError(errors.New(reason))
			}
			return value, err
		}
		adapted = append(adapted, &tester.Builtin{
			Decl: builtin.Decl,
			Func: rego.FunctionDyn(&rego.Function{Name: name, Decl: builtin.Decl.Decl}, call),
		})
	}
	return adapted
}
