package hcl

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
)

const (
	ruleSyntax    = "config-syntax"
	ruleInvalid   = "config-invalid"
	ruleReference = "config-reference"
	ruleCycle     = "config-cycle"
	ruleVariable  = "config-variable"
)

// problems collects the errors in a set of files. texts holds each file's content by name, for excerpts.
type problems struct {
	texts map[string][]byte
	*errorLog
}

// errorLog is separate from problems so that a module block and the module that it calls, whose files differ, can share one log.
type errorLog struct {
	findings []finding.Finding
	// unresolved counts the errors, plus the settings whose values were unknown when they were read.
	unresolved int
	// secrets has the places of the secrets in each file that has had an error.
	secrets map[string][]redact.Span
}

func newProblems() *problems { return &problems{map[string][]byte{}, &errorLog{}} }

func (p *problems) addf(rule string, at hcl.Range, format string, args ...any) {
	p.add(p.locate(finding.Errorf(rule, format, args...), at))
}

func (p *problems) addDiagnostics(rule string, diagnostics hcl.Diagnostics) {
	for _, diagnostic := range diagnostics {
		if p.unresolved++; p.isFull() {
			return
		}
		p.add(p.toFinding(rule, diagnostic))
	}
}

// add skips duplicates. The same error is found in every for_each instance of a task, and in every pipeline that inherits the task.
func (l *errorLog) add(f finding.Finding) {
	l.unresolved++
	if !l.isFull() && !slices.Contains(l.findings, f) {
		l.findings = append(l.findings, f)
	}
}

// isFull limits the number of findings, because a file that isn't HCL at all has an error in every token.
func (l *errorLog) isFull() bool {
	const maxFindings = 200
	return len(l.findings) >= maxFindings
}

func (l *errorLog) sorted() []finding.Finding {
	return slices.SortedStableFunc(slices.Values(l.findings), func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

func (p *problems) toFinding(rule string, diagnostic *hcl.Diagnostic) finding.Finding {
	// If a function panics on its arguments, the detail includes a stack trace. Cut it off.
	detail, _, _ := strings.Cut(diagnostic.Detail, "\ngoroutine ")
	f := finding.Errorf(rule, "%s. %s", diagnostic.Summary, strings.Replace(detail, "panic in function implementation: ", "", 1))
	if diagnostic.Summary == "Unknown variable" {
		f.Rule = ruleReference
		f.Remedy = "If this is a string, put it in quotes. Expressions can use var, local and task. They can also use each with for_each, cluster and element in per-cluster settings, and option in a module."
	}
	if diagnostic.Subject == nil {
		return f
	}
	return p.locate(f, *diagnostic.Subject)
}

// locate returns f with a position, and an excerpt of that line in which the range is underlined.
func (p *problems) locate(f finding.Finding, at hcl.Range) finding.Finding {
	f = f.At(at.Filename, at.Start.Line)
	text := p.texts[at.Filename]
	if at.Start.Byte >= len(text) {
		return f
	}
	start := bytes.LastIndexByte(text[:at.Start.Byte], '\n') + 1
	rest, _, _ := bytes.Cut(text[at.Start.Byte:], []byte("\n"))
	end := at.Start.Byte + len(rest)
	markStart, markEnd := at.Start.Byte, min(end, max(at.Start.Byte, at.End.Byte))
	secrets := p.secretsIn(at.Filename)
	for _, span := range secrets {
		if span.Start < max(at.Start.Byte+1, at.End.Byte) && at.Start.Byte <= span.End {
			f.Message = secret.HideWords(f.Message, string(text[span.Start:span.End]))
			// A mark on part of a secret would cut its mask in pieces.
			markStart, markEnd = max(start, min(markStart, span.Start)), min(end, max(markEnd, span.End))
		}
	}
	before, marked := masked(text, start, markStart, secrets), masked(text, markStart, markEnd, secrets)
	line := strings.ReplaceAll(before+marked+masked(text, markEnd, end, secrets), "\t", " ")
	const maxExcerptWidth = 300
	if len(line) <= maxExcerptWidth {
		f.Excerpt = fmt.Sprintf("%s\n%s%s", strings.ToValidUTF8(line, "?"),
			strings.Repeat(" ", utf8.RuneCountInString(before)), strings.Repeat("^", max(1, utf8.RuneCountInString(marked))))
	}
	return f
}

// secretsIn scans a file only once, since it may have hundreds of errors.
func (p *problems) secretsIn(name string) []redact.Span {
	if p.secrets == nil {
		p.secrets = map[string][]redact.Span{}
	}
	if _, isScanned := p.secrets[name]; !isScanned {
		p.secrets[name] = secret.SpansInFile(name, string(p.texts[name]))
	}
	return p.secrets[name]
}

// masked returns the text from start to end, with a mask for each part of it that is in one of the secrets.
func masked(text []byte, start, end int, secrets []redact.Span) string {
	var parts []redact.Span
	for _, span := range secrets {
		if span.Start, span.End = max(span.Start, start)-start, min(span.End, end)-start; span.Start < span.End {
			parts = append(parts, span)
		}
	}
	return redact.Replace(string(text[start:end]), parts, func(string) string { return redact.Mask })
}

func (p *problems) text(at hcl.Range) string { return string(at.SliceBytes(p.texts[at.Filename])) }
