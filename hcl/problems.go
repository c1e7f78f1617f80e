package hcl

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/sluice-run/sluice/internal/model/finding"
)

const (
	ruleSyntax    = "config-syntax"
	ruleInvalid   = "config-invalid"
	ruleReference = "config-reference"
	ruleCycle     = "config-cycle"
	ruleVariable  = "config-variable"
)

// problems gathers the mistakes of one configuration.
type problems struct {
	texts map[string][]byte
	*tally
}

// tally is shared between a block and the module that it calls, whose files are its own.
type tally struct {
	findings []finding.Finding
	// doubts counts the mistakes, and the settings that an earlier mistake left unknown.
	doubts int
}

func newProblems() *problems { return &problems{map[string][]byte{}, &tally{}} }

func (p *problems) addf(rule string, at hcl.Range, format string, args ...any) {
	p.add(p.locate(finding.Errorf(rule, format, args...), at))
}

func (p *problems) addDiagnostics(rule string, diagnostics hcl.Diagnostics) {
	for _, diagnostic := range diagnostics {
		if p.doubts++; p.isFull() {
			return
		}
		p.add(p.translate(rule, diagnostic))
	}
}

// One mistake is met again in each instance of its task, and each pipeline that extends its own.
func (p *problems) add(f finding.Finding) {
	p.doubts++
	if !p.isFull() && !slices.Contains(p.findings, f) {
		p.findings = append(p.findings, f)
	}
}

// A file that isn't configuration at all has a mistake in every token.
func (p *problems) isFull() bool {
	const mostFindings = 200
	return len(p.findings) >= mostFindings
}

func (p *problems) sorted() []finding.Finding {
	return slices.SortedStableFunc(slices.Values(p.findings), func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

func (p *problems) translate(rule string, diagnostic *hcl.Diagnostic) finding.Finding {
	// A function that panics on its arguments adds a stack trace.
	detail, _, _ := strings.Cut(diagnostic.Detail, "\ngoroutine ")
	f := finding.Errorf(rule, "%s. %s", diagnostic.Summary, strings.Replace(detail, "panic in function implementation: ", "", 1))
	if diagnostic.Summary == "Unknown variable" {
		f.Rule = ruleReference
		f.Remedy = "Quote text. Expressions read var, local and task; each only under for_each; cluster and element only in per-cluster settings; option only in a module."
	}
	if diagnostic.Subject == nil {
		return f
	}
	return p.locate(f, *diagnostic.Subject)
}

// locate gives f a position, and that line of source with the range underlined.
func (p *problems) locate(f finding.Finding, at hcl.Range) finding.Finding {
	f = f.At(at.Filename, at.Start.Line)
	text := p.texts[at.Filename]
	if at.Start.Byte >= len(text) {
		return f
	}
	before := text[bytes.LastIndexByte(text[:at.Start.Byte], '\n')+1 : at.Start.Byte]
	rest, _, _ := bytes.Cut(text[at.Start.Byte:], []byte("\n"))
	marked := rest[:min(len(rest), max(0, at.End.Byte-at.Start.Byte))]
	line := strings.ReplaceAll(string(before)+string(rest), "\t", " ")
	const widest = 300
	if len(line) <= widest {
		f.Excerpt = fmt.Sprintf("%s\n%s%s", strings.ToValidUTF8(line, "?"),
			strings.Repeat(" ", len(bytes.Runes(before))), strings.Repeat("^", max(1, len(bytes.Runes(marked)))))
	}
	return f
}
