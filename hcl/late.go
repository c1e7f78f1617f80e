package hcl

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// taskBlockTypes lists the top-level blocks that are read by a task, through Settings.Top.
func taskBlockTypes() []hcl.BlockHeaderSchema {
	named := []string{"name"}
	return []hcl.BlockHeaderSchema{
		{Type: "application", LabelNames: named},
		{Type: "module", LabelNames: named},
		{Type: "application_defaults"},
		{Type: "app_of_apps"},
		{Type: "bootstrap"},
	}
}

// declaresFunc implements declares(), which reports whether there is a top-level block of any of the given types.
func declaresFunc(blocks []*hcl.Block) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "types", Type: cty.String},
		Type:     function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(slices.ContainsFunc(blocks, func(block *hcl.Block) bool {
				return slices.ContainsFunc(args, func(kind cty.Value) bool { return kind.AsString() == block.Type })
			})), nil
		},
	})
}

// Top returns the configuration's top-level blocks of one type, and records that a task has read them.
func (s *Settings) Top(kind string) []*Settings {
	top := s.scope
	for top.parent != nil {
		top = top.parent
	}
	top.config.readBlockTypes = append(top.config.readBlockTypes, kind)
	return top.config.Blocks(kind)
}

func (c *Config) reportUnreadBlocks() {
	for _, kind := range taskBlockTypes() {
		if blocks := c.Blocks(kind.Type); len(blocks) > 0 && !slices.Contains(c.readBlockTypes, kind.Type) {
			c.problems.add(c.problems.locate(finding.Errorf(ruleInvalid, "No task reads the %s blocks.", kind.Type).
				Fix(`Add a "declared" task to a pipeline, and list it among the render task's applications.`), blocks[0].block.DefRange))
		}
	}
}

// Late evaluates whole blocks with run-time objects such as cluster, typically once for each cluster. With unknown values in place of the
// objects, it checks a block before the run. It is not safe for concurrent use.
type Late struct {
	objects  map[string]cty.Value
	errorLog *errorLog
}

// Trial returns a Late for checking blocks before the run. Its errors are reported by Config.Findings.
func (s *Settings) Trial(objects map[string]cty.Value) *Late {
	return &Late{objects, s.scope.problems.errorLog}
}

// NewLate returns a Late that collects its errors separately from the configuration's.
func NewLate(objects map[string]cty.Value) *Late { return &Late{objects, &errorLog{}} }

// Open returns a fresh copy of a block, with the run-time objects in scope and no setting read yet.
func (l *Late) Open(s *Settings) *Settings {
	inner := *s.scope
	inner.problems = &problems{s.scope.problems.texts, l.errorLog}
	opened := newSettings(&inner, s.block, s.context)
	opened.Provide(l.objects)
	return opened
}

// Certain calls read, and reports whether every setting that it read had a known and valid value.
func (l *Late) Certain(read func()) bool {
	before := l.errorLog.unresolved
	read()
	return l.errorLog.unresolved == before
}

// Add records errors that were found elsewhere.
func (l *Late) Add(mistakes ...finding.Finding) {
	for _, f := range mistakes {
		(&problems{errorLog: l.errorLog}).add(f)
	}
}

// Findings returns the errors recorded so far.
func (l *Late) Findings() []finding.Finding { return (&problems{errorLog: l.errorLog}).sorted() }

// Provide puts objects in scope for the settings and nested blocks that are read from now on.
func (s *Settings) Provide(objects map[string]cty.Value) {
	s.context = childContext(s.context)
	s.context.Variables = objects
}

// Allow stops Finish from reporting the named settings as unknown. Use it for settings that are read elsewhere.
func (s *Settings) Allow(names ...string) {
	for _, name := range names {
		s.attribute(name)
	}
}

// Text returns the source text of a setting's expression, or "" if the setting is absent.
func (s *Settings) Text(name string) string {
	if attribute := s.body.Attributes[name]; attribute != nil {
		return s.scope.problems.text(attribute.Expr.Range())
	}
	return ""
}

func (p *problems) text(at hcl.Range) string { return string(at.SliceBytes(p.texts[at.Filename])) }

// PositionIn is like Position, for a value inside a setting. It follows keys and indexes as far as they are written literally.
func (s *Settings) PositionIn(name string, keys ...string) (file string, line int) {
	at := s.rangeIn(name, keys)
	return at.Filename, at.Start.Line
}

// InvalidIn is like Invalid, for a value inside a setting.
func (s *Settings) InvalidIn(name string, keys []string, format string, args ...any) {
	s.scope.problems.addf(ruleInvalid, s.rangeIn(name, keys), "Invalid %q: %s", name, fmt.Sprintf(format, args...))
}

func (s *Settings) rangeIn(name string, keys []string) hcl.Range {
	attribute := s.body.Attributes[name]
	if attribute == nil {
		return s.block.DefRange
	}
	expression := attribute.Expr
	for _, key := range keys {
		part := s.subExpression(expression, key)
		if part == nil {
			break
		}
		expression = part
	}
	return expression.Range()
}

func (s *Settings) subExpression(whole hclsyntax.Expression, key string) hclsyntax.Expression {
	switch whole := whole.(type) {
	case *hclsyntax.ObjectConsExpr:
		for _, item := range whole.Items {
			if written, known := keyOf(item, s.context); known && written == key {
				return item.ValueExpr
			}
		}
	case *hclsyntax.TupleConsExpr:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(whole.Exprs) {
			return whole.Exprs[i]
		}
	}
	return nil
}
