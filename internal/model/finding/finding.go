// Package finding defines Finding, the error or warning that Sluice reports to the user. The same type is used for problems in HCL, YAML,
// charts, schemas and policies.
package finding

import (
	"errors"
	"fmt"
	"slices"
)

// Severity is Error or Warning. An error holds its Application, which then keeps what it last published.
type Severity string

// These are the severities as they appear in the report.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one problem. The report merges findings that differ only in Object and Value, so Message must not contain the name of the
// Application or the object.
type Finding struct {
	Rule     string
	Severity Severity
	// Message must not change between releases if the finding can be waived, which includes every warning and any text that it embeds.
	// Users' waivers match it, and `sluice waive` copies all of it. Put clearer wording in Remedy, which waivers don't match.
	Message string
	Remedy  string
	// Value is the faulty field's value, with quotes if it is a string.
	Value string `json:",omitempty"`

	// File is relative to the repository's root. Line is 0 when unknown.
	File string
	Line int
	// RenderedBy is the object's own file, if File is another that sets the field, such as a values file. Waivers match either.
	RenderedBy string `json:",omitempty"`
	// Kustomization is the source's own kustomization file, if Kustomize built the object. Waivers match it too.
	Kustomization string `json:",omitempty"`
	// Revision is the pinned revision that File was read from. It is empty for the revision that the run was started on.
	Revision string
	// Excerpt is the text of Line, with the faulty part underlined.
	Excerpt string
	// Object is "Kind/name", as returned by manifest.Document.Label.
	Object string
	// Final is true if the finding can't be waived, because the failure left no output to continue with.
	Final bool
	// RuntimeFailure is true if the runtime, such as Docker or Kubernetes, failed. No file is at fault, and a retry may succeed.
	RuntimeFailure bool `json:"-"`
}

// Errorf returns a finding of severity Error.
func Errorf(rule, format string, args ...any) Finding {
	return Finding{Rule: rule, Severity: Error, Message: fmt.Sprintf(format, args...)}
}

// Warningf returns a finding of severity Warning.
func Warningf(rule, format string, args ...any) Finding {
	return Finding{Rule: rule, Severity: Warning, Message: fmt.Sprintf(format, args...)}
}

// From returns the finding that err wraps. If there is none, it returns a new error finding with the given rule.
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

// Fix returns f with a Remedy, which tells the user what to do.
func (f Finding) Fix(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// AsRuntimeFailure returns f marked as a failure of the runtime.
func (f Finding) AsRuntimeFailure() Finding {
	f.RuntimeFailure = true
	return f
}

// About returns f with its Object set.
func (f Finding) About(object string) Finding {
	f.Object = object
	return f
}

// Position returns "file:line", or only the file if the line is unknown.
func (f Finding) Position() string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return f.File
}

// Error implements error, so that a function can return a finding without losing its position.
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

// Finalize returns a copy of findings in which every error is Final, and so can't be waived.
func Finalize(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Final = findings[i].Severity == Error
	}
	return findings
}
