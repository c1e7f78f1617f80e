// Package finding defines the one shape that every problem takes, whether it
// was found in HCL, YAML, a chart, a schema or a policy.
package finding

import (
	"errors"
	"fmt"
	"slices"
)

// Severity says whether a finding holds its Application.
type Severity string

// The severities, as the report spells them.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one problem. Findings that differ only in Object are folded into
// one, so Message leaves out the names of the Application and the object.
type Finding struct {
	Rule     string
	Severity Severity
	Message  string
	Remedy   string

	// File is relative to the repository's root. Line is 0 when unknown.
	File string
	Line int
	// Revision is the pin that File was read at, if it isn't the run's own tree.
	Revision string
	// Excerpt is the source at Line, with the faulty part marked.
	Excerpt string
	// Object is "Kind/name", as manifest.Document.Label gives it.
	Object string
	// Final is whether no waiver can lift it, because there is nothing to go on with.
	Final bool
	// Outside is whether the cause is where the work runs. Then no file is to blame, and another try may help.
	Outside bool `json:"-"`
}

// Errorf makes an error finding.
func Errorf(rule, format string, args ...any) Finding {
	return Finding{Rule: rule, Severity: Error, Message: fmt.Sprintf(format, args...)}
}

// Warningf makes a warning.
func Warningf(rule, format string, args ...any) Finding {
	return Finding{Rule: rule, Severity: Warning, Message: fmt.Sprintf(format, args...)}
}

// From returns the finding that err wraps, or else makes one under rule.
func From(err error, rule string) Finding {
	if f, ok := errors.AsType[Finding](err); ok {
		return f
	}
	return Errorf(rule, "%v", err)
}

// At returns f with a position.
func (f Finding) At(file string, line int) Finding {
	f.File, f.Line = file, line
	return f
}

// Fix returns f with a remedy.
func (f Finding) Fix(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// OfRuntime returns f marked as Outside.
func (f Finding) OfRuntime() Finding {
	f.Outside = true
	return f
}

// About returns f tied to one rendered object.
func (f Finding) About(object string) Finding {
	f.Object = object
	return f
}

// Position is "file:line", as much of it as is known.
func (f Finding) Position() string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return f.File
}

// Error lets a finding travel up a call stack with its position intact.
func (f Finding) Error() string {
	if f.File == "" {
		return f.Message
	}
	return f.Position() + ": " + f.Message
}

// HasError reports whether any of the findings is an error.
func HasError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}

// Finalize marks the errors among findings as Final, and returns findings.
func Finalize(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Final = findings[i].Severity == Error
	}
	return findings
}
