package hcl

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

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
