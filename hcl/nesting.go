package hcl

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// The parser recurses without a bound, and a stack overflow can't be recovered from.
const maxNesting = 1000

// tooDeep finds where brackets, or operators in one expression, nest past the limit.
func tooDeep(file string, text []byte) (at hcl.Range, found bool) {
	// The parser reports what the lexer objects to.
	tokens, _ := hclsyntax.LexConfig(text, file, hcl.InitialPos)
	// opened holds the depth just inside each open bracket.
	var opened []int
	depth := 0
	for i, token := range tokens {
		if i > 0 && len(opened) > 0 {
			opened[len(opened)-1] += outlasting(tokens[i-1], token)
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

// outlasting is the depth that stays when the bracket before token closes: what follows [*] or %{if} is inside it.
func outlasting(bracket, token hclsyntax.Token) int {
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
