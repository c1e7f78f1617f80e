// Package opa evaluates conftest-style Rego policies on rendered objects.
//
// It works on files held in memory and never reads the disk or the
// environment. A compiled Policy is safe for concurrent use.
package opa

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// File is a policy or data file, named by its path in the repository.
type File struct {
	Path string
	Data []byte
}

// Source holds the files that a policy is made of.
type Source struct {
	// Files are the user's: Rego, data, and fixtures for parse_config_file.
	Files []File
	// Packs are Sluice's built-in Rego v1 modules. They run regardless of Options.Namespaces.
	Packs []File
}

// Options controls how a Source is loaded. It is plain data, so it can be sent to a worker.
type Options struct {
	// Paths are the files and folders to load Rego from. Each must contain at least one .rego file.
	Paths []string
	// Data are the files and folders to load YAML and JSON from, like conftest's --data. If it is empty, the files named data.* under Paths
	// are loaded.
	Data []string
	// Namespaces are patterns for the packages to run. If it is empty, all packages run.
	Namespaces []string
	// RegoVersion is "v0" or "v1". If it is empty, the version is detected for each file.
	RegoVersion string
	// Network lists the hosts that a policy may reach.
	Network []string
	// AllowedRegistries appears as data.sluice.settings.allowed_registries.
	AllowedRegistries []string
}

// Result is a finding that a rule reported, or an error from evaluating the rule.
type Result struct {
	finding.Finding
	// Applications lists the Applications that a cluster rule's result names.
	Applications []string
}

// The rule ids for mistakes in a policy itself.
const (
	RuleCompile       = "policy-compile"
	RuleData          = "policy-data"
	RuleEvaluation    = "policy-evaluation"
	RuleNoRules       = "policy-no-rules"
	RuleRefused       = "policy-refused"
	RuleShape         = "policy-rule-shape"
	RuleUndefinedData = "policy-undefined-data"
)

// Error reports a policy that can't be run.
type Error struct {
	Problems []finding.Finding
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

func newError(problems ...finding.Finding) *Error {
	for i := range problems {
		problems[i].Severity = finding.Error
	}
	return &Error{Problems: sorted(problems)}
}

func problemAt(loc *ast.Location, rule, message, remedy string) finding.Finding {
	problem := finding.Finding{Rule: rule, Severity: finding.Error, Message: message, Remedy: remedy}
	if loc != nil {
		problem.File, problem.Line = loc.File, loc.Row
	}
	return problem
}

// compileProblems converts an error from OPA's parser or compiler to findings.
func compileProblems(file string, err error) []finding.Finding {
	const remedy = "Correct the Rego."
	list, ok := errors.AsType[ast.Errors](err)
	if one, single := errors.AsType[*ast.Error](err); !ok && single {
		list, ok = ast.Errors{one}, true
	}
	if !ok {
		return []finding.Finding{{Rule: RuleCompile, Message: err.Error(), Remedy: remedy, File: file}}
	}
	problems := make([]finding.Finding, len(list))
	for i, e := range list {
		problems[i] = problemAt(e.Location, RuleCompile, stripGuardPrefix(e.Message), remedy)
		problems[i].File = cmp.Or(problems[i].File, file)
	}
	return problems
}

// evaluationProblem converts an error from OPA's evaluator to a finding.
func evaluationProblem(fallback *ast.Location, err error) finding.Finding {
	const remedy = "Correct the rule so that it evaluates without an error on this input."
	if halt, ok := errors.AsType[topdown.Halt](err); ok {
		err = halt.Err
	}
	e, ok := errors.AsType[*topdown.Error](err)
	if !ok {
		return problemAt(fallback, RuleEvaluation, err.Error(), remedy)
	}
	if e.Code == refusedCode {
		return problemAt(e.Location, RuleRefused, e.Message, refusalRemedy)
	}
	message := e.Message
	if e.Code == topdown.ConflictErr {
		// The rest of the message quotes truncated values, and redaction would not recognise a truncated Secret value.
		message, _, _ = strings.Cut(message, ":")
	}
	return problemAt(cmp.Or(e.Location, fallback), RuleEvaluation, message, remedy)
}

func sorted(problems []finding.Finding) []finding.Finding {
	slices.SortFunc(problems, byPosition)
	return slices.Compact(problems)
}

func byPosition(a, b finding.Finding) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
}
