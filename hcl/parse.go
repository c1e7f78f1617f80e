package hcl

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const (
	maxFileSize   = 1 << 20
	byteOrderMark = "\uFEFF"
)

// declarations holds the top-level blocks of a set of files, before they are evaluated.
type declarations struct {
	variables map[string]*hcl.Block
	pipelines map[string]*hcl.Block
	locals    []*hcl.Block
	// others holds the blocks that other packages read.
	others         []*hcl.Block
	hasSyntaxError bool
}

func parse(files []File, p *problems) declarations {
	named := []string{"name"}
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "variable", LabelNames: named},
		{Type: "pipeline", LabelNames: named},
		{Type: "locals"},
		// These are read outside this package, through Config.Blocks.
		{Type: "waiver"},
		{Type: "removal"},
		{Type: "sealed_secrets"},
		{Type: "repository"},
		{Type: "vault_plugin"},
		{Type: "root", LabelNames: named},
		{Type: "plugin", LabelNames: named},
	}}
	schema.Blocks = append(schema.Blocks, taskBlockTypes()...)
	found := declarations{variables: map[string]*hcl.Block{}, pipelines: map[string]*hcl.Block{}}
	for _, file := range files {
		body, ok := parseFile(file, p)
		if !ok {
			found.hasSyntaxError = true
			continue
		}
		checkDuplicateKeys(body, p)
		content, diagnostics := body.Content(schema)
		p.addDiagnostics(ruleInvalid, diagnostics)
		for _, block := range content.Blocks {
			switch block.Type {
			case "variable":
				declare(found.variables, block, p)
			case "pipeline":
				declare(found.pipelines, block, p)
			case "locals":
				found.locals = append(found.locals, block)
			default:
				found.others = append(found.others, block)
			}
		}
	}
	return found
}

func parseFile(file File, p *problems) (hcl.Body, bool) {
	if len(file.Text) > maxFileSize {
		p.add(finding.Errorf(ruleSyntax, "The file is over the limit of 1 MiB.").At(file.Name, 0).Fix("Split it into sluice.d/*.hcl."))
		return nil, false
	}
	// Convert CRLF, or a heredoc would have a different value in a Windows checkout.
	text := bytes.ReplaceAll(file.Text, []byte("\r\n"), []byte("\n"))
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	if bytes.ContainsRune(text, '\r') {
		// The parser doesn't treat a lone CR as a line end, so the first comment would swallow the rest of the file.
		p.add(finding.Errorf(ruleSyntax, "A line ends in a carriage return with no line feed.").At(file.Name, 0).Fix("Save the file with LF or CRLF line ends."))
		return nil, false
	}
	p.texts[file.Name] = text
	if at, found := findDeepNesting(file.Name, text); found {
		p.addf(ruleSyntax, at, "The expression nests deeper than the limit of %d levels.", maxNesting)
		return nil, false
	}
	parsed, diagnostics := hclsyntax.ParseConfig(text, file.Name, hcl.InitialPos)
	if i := slices.IndexFunc(diagnostics, func(d *hcl.Diagnostic) bool { return d.Summary == "Invalid character encoding" }); i >= 0 {
		diagnostics = diagnostics[i : i+1]
	}
	p.addDiagnostics(ruleSyntax, diagnostics)
	return parsed.Body, !diagnostics.HasErrors()
}

// checkDuplicateKeys reports each key that appears twice in one object. HCL itself would silently drop the first value.
func checkDuplicateKeys(body hcl.Body, p *problems) {
	_ = hclsyntax.VisitAll(body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		object, ok := node.(*hclsyntax.ObjectConsExpr)
		if !ok {
			return nil
		}
		lines := map[string]int{}
		for _, item := range object.Items {
			key, known := keyOf(item, nil)
			if first, twice := lines[key]; known && twice {
				p.addf(ruleInvalid, item.KeyExpr.Range(), "The key %q is already on line %d of this object. Merge the two entries.", key, first)
			} else if known {
				lines[key] = item.KeyExpr.Range().Start.Line
			}
		}
		return nil
	})
}

// keyOf returns the key of an object's item. It returns false if the key can't be evaluated in context.
func keyOf(item hclsyntax.ObjectConsItem, context *hcl.EvalContext) (string, bool) {
	key, diagnostics := item.KeyExpr.Value(context)
	if diagnostics.HasErrors() || !key.IsKnown() || key.IsNull() {
		return "", false
	}
	key, err := convert.Convert(key, cty.String)
	if err != nil {
		return "", false
	}
	return key.AsString(), true
}

// declare adds block to blocks under its last label. It reports an error and returns false if the name is invalid or taken.
func declare(blocks map[string]*hcl.Block, block *hcl.Block, p *problems) bool {
	last := len(block.Labels) - 1
	name, at := block.Labels[last], block.LabelRanges[last]
	if !hclsyntax.ValidIdentifier(name) {
		p.addf(ruleInvalid, at, "%q is not a valid %s name. Start with a letter, and use only letters, digits, - and _.", name, block.Type)
		return false
	}
	if earlier, taken := blocks[name]; taken {
		p.addf(ruleInvalid, at, "The %s %q is already declared at %s:%d.", block.Type, name, earlier.DefRange.Filename, earlier.DefRange.Start.Line)
		return false
	}
	blocks[name] = block
	return true
}

// flatten returns a pipeline's blocks, including those that it inherits through extends. extending is used to detect cycles.
func flatten(name string, pipelines map[string]*hcl.Block, extending []string, p *problems) (locals, tasks []*hcl.Block) {
	content, diagnostics := pipelines[name].Body.Content(&hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "extends"}, {Name: "omit"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "task", LabelNames: []string{"kind", "name"}}, {Type: "locals"}},
	})
	p.addDiagnostics(ruleInvalid, diagnostics)
	extending = append(extending, name)

	if base, ok := constant[string](content.Attributes["extends"], p); ok {
		at := content.Attributes["extends"].Expr.Range()
		switch {
		case pipelines[base] == nil:
			hint := suggest.Hint(base, slices.Collect(maps.Keys(pipelines)))
			p.add(p.locate(finding.Errorf(ruleReference, "There is no pipeline named %q.%s", base, hint), at).
				Fix("Declare that pipeline. Any pipeline block turns off the stock pipelines; run `sluice init` to get a copy of them."))
		case slices.Contains(extending, base):
			p.addf(ruleCycle, at, "Pipelines extend each other in a cycle: %s.", strings.Join(append(extending, base), " -> "))
		default:
			locals, tasks = flatten(base, pipelines, extending, p)
		}
	}
	omitted, _ := constant[[]string](content.Attributes["omit"], p)
	for _, name := range omitted {
		if !slices.Contains(taskNames(tasks), name) {
			p.addf(ruleReference, content.Attributes["omit"].Expr.Range(), "There is no inherited task named %q.%s", name, suggest.Hint(name, taskNames(tasks)))
		}
	}

	own := map[string]*hcl.Block{}
	ownTasks := slices.DeleteFunc(content.Blocks.OfType("task"), func(block *hcl.Block) bool { return !declare(own, block, p) })
	tasks = slices.DeleteFunc(tasks, func(block *hcl.Block) bool {
		return own[block.Labels[1]] != nil || slices.Contains(omitted, block.Labels[1])
	})
	if len(content.Blocks.OfType("task"))+len(tasks) == 0 && content.Attributes["extends"] == nil && !diagnostics.HasErrors() {
		p.addf(ruleInvalid, pipelines[name].DefRange, "The pipeline has no task, so it would succeed without checking anything.")
	}
	return append(locals, content.Blocks.OfType("locals")...), append(tasks, ownTasks...)
}

func taskNames(tasks []*hcl.Block) []string {
	var names []string
	for _, block := range tasks {
		names = append(names, block.Labels[1])
	}
	return names
}

// Format returns a file in canonical formatting, or its syntax errors.
func Format(file File) ([]byte, []finding.Finding) {
	p := newProblems()
	if _, ok := parseFile(file, p); !ok {
		return nil, p.sorted()
	}
	return hclwrite.Format(file.Text), nil
}

// taskBlockTypes lists the top-level blocks that are read by a task, through Settings.TopLevelBlocks.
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

// maxNesting is needed because the HCL parser recurses without a limit, and Go can't recover from a stack overflow.
const maxNesting = 1000

// findDeepNesting returns the first position at which brackets, or operators in one expression, nest deeper than maxNesting.
func findDeepNesting(file string, text []byte) (at hcl.Range, found bool) {
	// Lexer errors are ignored here, because the parser reports them.
	tokens, _ := hclsyntax.LexConfig(text, file, hcl.InitialPos)
	// opened is a stack with the depth inside each open bracket.
	var opened []int
	depth := 0
	for i, token := range tokens {
		if i > 0 && len(opened) > 0 {
			opened[len(opened)-1] += depthAfterClose(tokens[i-1], token)
		}
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
			opened = append(opened, depth)
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			if last := len(opened) - 1; last >= 0 {
				depth, opened = opened[last]-1, opened[:last]
			}
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion:
			depth++
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			depth = 0
			if len(opened) > 0 {
				depth = opened[len(opened)-1]
			}
		}
		if depth > maxNesting {
			return token.Range, true
		}
	}
	return at, false
}

// depthAfterClose returns the change in depth that remains after bracket closes. token is the first token inside the bracket.
// The parser treats whatever follows [*], %{if} or %{for} as nested inside it.
func depthAfterClose(bracket, token hclsyntax.Token) int {
	switch word := string(token.Bytes); {
	case bracket.Type == hclsyntax.TokenOBrack && word == "*":
		return 1
	case bracket.Type != hclsyntax.TokenTemplateControl:
		return 0
	case word == "if" || word == "for":
		return 1
	case word == "endif" || word == "endfor":
		return -1
	}
	return 0
}
