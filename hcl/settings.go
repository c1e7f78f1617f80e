package hcl

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// Settings reads the body of a block. There is no schema: reading a setting makes it valid, and Finish reports every setting that was
// written but never read. After an error, a getter records a finding and returns the default, so callers need no error handling.
type Settings struct {
	scope   *scope
	block   *hcl.Block
	body    *hclsyntax.Body
	context *hcl.EvalContext

	known    []string
	required []string
	blocks   map[string][]*Settings
	// remedy is the advice that is attached to a finding about an unknown setting.
	remedy string
}

func newSettings(s *scope, block *hcl.Block, context *hcl.EvalContext) *Settings {
	return &Settings{scope: s, block: block, body: block.Body.(*hclsyntax.Body), context: context, blocks: map[string][]*Settings{}}
}

func (s *Settings) attribute(name string) *hcl.Attribute {
	if !slices.Contains(s.known, name) {
		s.known = append(s.known, name)
	}
	if attribute := s.body.Attributes[name]; attribute != nil {
		return attribute.AsHCLAttribute()
	}
	return nil
}

// Get reads a setting. It returns fallback if the setting is absent, null or invalid.
func Get[T Value](s *Settings, name string, fallback T) T {
	if value, ok := evaluate[T](s.attribute(name), s.context, s.scope.problems); ok {
		return value
	}
	return fallback
}

// Var returns the value of a stock variable, for use as a default.
func (s *Settings) Var(name string) string { return s.scope.varText(name) }

// VarList is like Var, for a list of strings.
func (s *Settings) VarList(name string) []string { return varAs[[]string](s.scope, name) }

// VarMap is like Var, for a map of strings.
func (s *Settings) VarMap(name string) map[string]string {
	return varAs[map[string]string](s.scope, name)
}

// varAs ignores a value of the wrong type, because that was reported when the variable was evaluated.
func varAs[T Value](s *scope, name string) (value T) {
	if n := s.find("var." + name); n != nil {
		value, _, _ = toGo[T](n.value)
	}
	return value
}

// Label returns the block's last label, which is its name. The block must have a label.
func (s *Settings) Label() string { return s.block.Labels[len(s.block.Labels)-1] }

func (s *scope) varText(name string) string {
	n := s.find("var." + name)
	if n == nil {
		return ""
	}
	text, err := convert.Convert(n.value, cty.String)
	if err != nil || !text.IsKnown() || text.IsNull() {
		return ""
	}
	return text.AsString()
}

// IsDiscovered reports whether a stock variable's value was detected, because the user didn't set it.
func (s *Settings) IsDiscovered(name string) bool {
	top := s.scope
	for top.parent != nil {
		top = top.parent
	}
	return slices.Contains(top.discovered, name)
}

// OneOf reads a string that must be one of choices. The first choice is the default.
func (s *Settings) OneOf(name string, choices ...string) string {
	word := Get(s, name, choices[0])
	if !slices.Contains(choices, word) {
		s.Invalid(name, "%q is not one of %s.%s", word, strings.Join(choices, ", "), suggest.Hint(word, choices))
		return choices[0]
	}
	return word
}

// NameGlobs reads a list of names, each of which may be a pattern for path.Match.
func (s *Settings) NameGlobs(name string, fallback ...string) []string {
	all := Get(s, name, fallback)
	for _, glob := range all {
		if _, err := path.Match(glob, ""); err != nil {
			s.Invalid(name, "%q is not a name or a glob.", glob)
		}
	}
	return all
}

// Path reads a path that is relative to the repository's root.
func (s *Settings) Path(name, fallback string) string {
	return s.cleanPath(name, Get(s, name, fallback))
}

// Paths reads a list of paths that are relative to the repository's root.
func (s *Settings) Paths(name string, fallback ...string) []string {
	var paths []string
	for _, written := range Get(s, name, fallback) {
		paths = append(paths, s.cleanPath(name, written))
	}
	return paths
}

func (s *Settings) cleanPath(name, written string) string {
	cleaned := path.Clean(written)
	if written == "" || !fs.ValidPath(cleaned) {
		s.Invalid(name, "%q is not a path inside the repository.", written)
	}
	return cleaned
}

// Tasks reads a reference to a task, or a list or map of such references.
func (s *Settings) Tasks(name string) []*Task {
	attribute := s.attribute(name)
	if attribute == nil {
		return nil
	}
	var tasks []*Task
	for _, value := range cty.DeepValues(s.scope.value(attribute.Expr, s.context)) {
		switch {
		case !value.IsKnown() || value.IsNull() || value.CanIterateElements():
		case !value.Type().IsCapsuleType():
			s.Invalid(name, "it takes references such as task.name, without quotes.")
		case !slices.Contains(tasks, value.EncapsulatedValue().(*Task)):
			tasks = append(tasks, value.EncapsulatedValue().(*Task))
		}
	}
	return tasks
}

// Blocks returns the nested blocks of one type. It reports an error for a block that has a label.
func (s *Settings) Blocks(kind string) []*Settings {
	var found []*Settings
	for _, block := range s.body.Blocks {
		if block.Type != kind {
			continue
		}
		if len(block.Labels) > 0 {
			s.scope.problems.addf(ruleInvalid, block.LabelRanges[0], "A %s block takes no name.", kind)
		}
		found = append(found, newSettings(s.scope, block.AsHCLBlock(), s.context))
	}
	s.blocks[kind] = found
	return found
}

// Has reports whether a setting was written.
func (s *Settings) Has(name string) bool { return s.attribute(name) != nil }

// Require makes Finish report an error if the setting is absent.
func (s *Settings) Require(name string) {
	if !s.Has(name) {
		s.required = append(s.required, name)
	}
}

// Invalid records an error in a setting's value, or in the whole block if name is empty.
func (s *Settings) Invalid(name, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if name != "" {
		message = fmt.Sprintf("Invalid %q: %s", name, message)
	}
	s.scope.problems.addf(ruleInvalid, s.rangeIn(name, nil), "%s", message)
}

// Finish reports missing required settings, and any setting or block that was never read. It returns the names that were read.
func (s *Settings) Finish() []string {
	problems, blockTypes := s.scope.problems, slices.Sorted(maps.Keys(s.blocks))
	known := slices.Concat(s.known, blockTypes)
	missing := s.required
	for _, name := range slices.Sorted(maps.Keys(s.body.Attributes)) {
		at := s.body.Attributes[name].NameRange
		if slices.Contains(blockTypes, name) {
			problems.addf(ruleInvalid, at, "%q is a block: leave out the equals sign.", name)
		} else if !slices.Contains(s.known, name) {
			unknown := finding.Errorf(ruleInvalid, "There is no setting named %q here.%s", name, suggest.Hint(name, known))
			problems.add(problems.locate(unknown.Fix("%s", s.remedy), at))
			// If a required setting is misspelt, don't also report it as missing.
			missing = slices.DeleteFunc(missing, func(required string) bool { return required == suggest.Nearest(name, known) })
		}
	}
	for _, block := range s.body.Blocks {
		if slices.Contains(s.known, block.Type) {
			problems.addf(ruleInvalid, block.TypeRange, "%q is a setting: write %s = VALUE.", block.Type, block.Type)
		} else if !slices.Contains(blockTypes, block.Type) {
			problems.addf(ruleInvalid, block.TypeRange, "There is no block named %q here.%s", block.Type, suggest.Hint(block.Type, known))
		}
	}
	for _, name := range missing {
		problems.addf(ruleInvalid, s.block.DefRange, "The setting %q is required.", name)
	}
	for _, kind := range blockTypes {
		for _, nested := range s.blocks[kind] {
			nested.Finish()
		}
	}
	return known
}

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

// Position returns the position of a setting, or of the block if the setting is absent.
func (s *Settings) Position(name string) (file string, line int) { return s.PositionIn(name) }

// Text returns the source text of a setting's expression, or "" if the setting is absent.
func (s *Settings) Text(name string) string {
	if attribute := s.body.Attributes[name]; attribute != nil {
		return s.scope.problems.text(attribute.Expr.Range())
	}
	return ""
}

// BodyText returns the source text of the block, from its opening brace to its closing one.
func (s *Settings) BodyText() string { return s.scope.problems.text(s.body.Range()) }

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
