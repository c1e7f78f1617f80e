package hcl

import (
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Position returns the position of a setting, or of the block if the setting is absent.
func (s *Settings) Position(name string) (file string, line int) { return s.PositionIn(name) }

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
