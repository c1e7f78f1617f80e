package hcl

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Evaluator evaluates whole blocks with run-time objects such as cluster, typically once for each cluster. With unknown values in place of the
// objects, it checks a block before the run. It is not safe for concurrent use.
type Evaluator struct {
	objects  map[string]cty.Value
	errorLog *errorLog
}

// TrialEvaluator returns a new Late for checking blocks before the run. Its errors are reported by Config.Findings.
func (s *Settings) TrialEvaluator(objects map[string]cty.Value) *Evaluator {
	return &Evaluator{objects, s.scope.problems.errorLog}
}

// NewEvaluator returns a new Late that collects its errors separately from the configuration's.
func NewEvaluator(objects map[string]cty.Value) *Evaluator { return &Evaluator{objects, &errorLog{}} }

// Open returns a fresh copy of a block, with the run-time objects in scope and no setting read yet.
func (l *Evaluator) Open(s *Settings) *Settings {
	inner := *s.scope
	inner.problems = &problems{s.scope.problems.texts, l.errorLog}
	opened := newSettings(&inner, s.block, s.context)
	opened.Provide(l.objects)
	return opened
}

// AllKnown calls read, and reports whether every setting that it read had a known and valid value.
func (l *Evaluator) AllKnown(read func()) bool {
	before := l.errorLog.unresolved
	read()
	return l.errorLog.unresolved == before
}

// Add records errors that were found elsewhere.
func (l *Evaluator) Add(mistakes ...finding.Finding) {
	for _, f := range mistakes {
		(&problems{errorLog: l.errorLog}).add(f)
	}
}

// Findings returns the errors recorded so far.
func (l *Evaluator) Findings() []finding.Finding { return (&problems{errorLog: l.errorLog}).sorted() }
