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

// TrialEvaluator returns an Evaluator for checking blocks before the run. Its errors are reported by Config.Findings.
func (s *Settings) TrialEvaluator(objects map[string]cty.Value) *Evaluator {
	return &Evaluator{objects, s.scope.problems.errorLog}
}

// NewEvaluator returns an Evaluator that collects its errors separately from the configuration's.
func NewEvaluator(objects map[string]cty.Value) *Evaluator { return &Evaluator{objects, &errorLog{}} }

// Open returns a fresh copy of a block, with the run-time objects in scope and no setting read yet.
func (e *Evaluator) Open(s *Settings) *Settings {
	inner := *s.scope
	inner.problems = &problems{s.scope.problems.texts, e.errorLog}
	opened := newSettings(&inner, s.block, s.context)
	opened.Provide(e.objects)
	return opened
}

// AllKnown calls read, and reports whether every setting that it read had a known and valid value.
func (e *Evaluator) AllKnown(read func()) bool {
	before := e.errorLog.unresolved
	read()
	return e.errorLog.unresolved == before
}

// Add records errors that were found elsewhere.
func (e *Evaluator) Add(mistakes ...finding.Finding) {
	for _, f := range mistakes {
		e.errorLog.add(f)
	}
}

// Findings returns the errors recorded so far.
func (e *Evaluator) Findings() []finding.Finding { return e.errorLog.sorted() }
