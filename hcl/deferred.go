package hcl

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Deferred is a setting that is evaluated during the run, because it may refer to run-time objects such as cluster.
type Deferred[T Value] struct {
	// attribute is nil if the setting refers to no run-time object. In that case value is already final.
	attribute *hcl.Attribute
	settings  *Settings
	value     T
	isSet     bool
}

// Defer reads a setting that may refer to run-time objects of the given types. It evaluates the setting once with unknown values in their
// place, so that most errors are found before the run starts.
func Defer[T Value](s *Settings, name string, objects map[string]cty.Type) *Deferred[T] {
	d := &Deferred[T]{settings: s}
	attribute := s.attribute(name)
	if attribute == nil {
		return d
	}
	trial := childContext(s.context)
	trial.Variables = map[string]cty.Value{}
	for root, kind := range objects {
		trial.Variables[root] = cty.UnknownVal(kind)
	}
	for _, reference := range attribute.Expr.Variables() {
		root := reference.RootName()
		kind, isRunTime := objects[root]
		if !isRunTime {
			continue
		}
		d.attribute = attribute
		if field, ok := firstStep(reference); ok && kind.IsObjectType() && !kind.HasAttribute(field) {
			fields := slices.Collect(maps.Keys(kind.AttributeTypes()))
			s.scope.problems.addf(ruleReference, reference.SourceRange(), "%s has no attribute %q.%s", root, field, suggest.Hint(field, fields))
			trial.Variables[root] = cty.DynamicVal
		}
	}
	d.value, d.isSet = evaluate[T](attribute, trial, s.scope.problems)
	return d
}

// Get evaluates the setting, and returns fallback if it is absent or null. It calls objects only if the setting refers to a run-time
// object. The error is a finding.
func (d *Deferred[T]) Get(objects func() map[string]cty.Value, fallback T) (T, error) {
	result, isSet := d.value, d.isSet
	if d.attribute != nil {
		problems, context := d.settings.scope.problems, childContext(d.settings.context)
		context.Variables = objects()
		value, diagnostics := evalExpression(d.attribute.Expr, context)
		if diagnostics.HasErrors() {
			return fallback, problems.toFinding(ruleInvalid, diagnostics[0])
		}
		var err error
		if result, isSet, err = toGo[T](value); err != nil {
			return fallback, problems.locate(finding.Errorf(ruleInvalid, "%s", unsuitableValue(d.attribute.Name, err)), d.attribute.Expr.Range())
		}
	}
	if !isSet {
		return fallback, nil
	}
	return result, nil
}

// Bindings holds the run-time objects that a group of deferred settings is evaluated with.
type Bindings struct {
	Objects func() map[string]cty.Value
	// Err is the first error that occurred, as a finding.
	Err error
}

// Eval is like Get, but records an error in b.
func (d *Deferred[T]) Eval(b *Bindings, fallback T) T {
	value, err := d.Get(b.Objects, fallback)
	b.Err = cmp.Or(b.Err, err)
	return value
}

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
