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

// tasksBlocks are the top-level blocks that a task reads, with Top.
func tasksBlocks() []hcl.BlockHeaderSchema {
	named := []string{"name"}
	return []hcl.BlockHeaderSchema{
		{Type: "application", LabelNames: named},
		{Type: "module", LabelNames: named},
		{Type: "application_defaults"},
		{Type: "app_of_apps"},
		{Type: "bootstrap"},
	}
}

// declaresFunc tells whether the configuration has a top-level block of any of the given types.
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

// Top returns the configuration's top-level blocks of one type, to a task that reads them.
func (s *Settings) Top(kind string) []*Settings {
	top := s.scope
	for top.parent != nil {
		top = top.parent
	}
	top.config.taken = append(top.config.taken, kind)
	return top.config.Blocks(kind)
}

func (c *Config) reportUntaken() {
	for _, kind := range tasksBlocks() {
		if blocks := c.Blocks(kind.Type); len(blocks) > 0 && !slices.Contains(c.taken, kind.Type) {
			c.problems.add(c.problems.locate(finding.Errorf(ruleInvalid, "No task reads the %s blocks.", kind.Type).
				Fix(`Add a "declared" task to a pipeline, and list it among the render task's applications.`), blocks[0].block.DefRange))
		}
	}
}

// Late reads blocks again with objects, such as cluster, that exist only during a run.
// Unknown objects try a block before the run. It is for one goroutine.
type Late struct {
	objects map[string]cty.Value
	tally   *tally
}

// Trial returns a Late whose mistakes are the configuration's.
func (s *Settings) Trial(objects map[string]cty.Value) *Late {
	return &Late{objects, s.scope.problems.tally}
}

// NewLate returns a Late that keeps its own mistakes.
func NewLate(objects map[string]cty.Value) *Late { return &Late{objects, &tally{}} }

// Open returns a block with none of its settings read yet.
func (l *Late) Open(s *Settings) *Settings {
	inner := *s.scope
	inner.problems = &problems{s.scope.problems.texts, l.tally}
	opened := newSettings(&inner, s.block, s.context)
	opened.Provide(l.objects)
	return opened
}

// Certain calls read, and reports whether each setting that it read had a known and valid value.
func (l *Late) Certain(read func()) bool {
	before := l.tally.doubts
	read()
	return l.tally.doubts == before
}

// Add records mistakes that were found elsewhere.
func (l *Late) Add(mistakes ...finding.Finding) {
	for _, f := range mistakes {
		(&problems{tally: l.tally}).add(f)
	}
}

// Findings returns the mistakes met so far.
func (l *Late) Findings() []finding.Finding { return (&problems{tally: l.tally}).sorted() }

// Provide gives objects to the settings and blocks that are read from now on.
func (s *Settings) Provide(objects map[string]cty.Value) {
	s.context = within(s.context)
	s.context.Variables = objects
}

// Allow makes it no mistake to have written settings that are read elsewhere.
func (s *Settings) Allow(names ...string) {
	for _, name := range names {
		s.attribute(name)
	}
}

// Text is a setting as it was written, or empty if it wasn't.
func (s *Settings) Text(name string) string {
	if attribute := s.body.Attributes[name]; attribute != nil {
		return s.scope.problems.text(attribute.Expr.Range())
	}
	return ""
}

func (p *problems) text(at hcl.Range) string { return string(at.SliceBytes(p.texts[at.Filename])) }

// PositionIn is Position for a part of a setting, by keys and indexes, as far down as it is written out.
func (s *Settings) PositionIn(name string, keys ...string) (file string, line int) {
	at := s.rangeIn(name, keys)
	return at.Filename, at.Start.Line
}

// InvalidIn is Invalid for a part of a setting.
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
		part := s.part(expression, key)
		if part == nil {
			break
		}
		expression = part
	}
	return expression.Range()
}

func (s *Settings) part(whole hclsyntax.Expression, key string) hclsyntax.Expression {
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
