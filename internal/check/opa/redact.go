package opa

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/sluice-run/sluice/internal/base/plainjson"
)

const (
	redacted = "[redacted]"
	// A shorter value is redacted only where it is a whole word. Otherwise a value such as "a" would garble every message.
	shortValue = 6
)

// redact removes the data of every Secret in the input, however deeply nested, from the results.
func (p *Policy) redact(results []Result, input *ast.Term) []Result {
	if len(results) == 0 {
		return results
	}
	forms := map[string]bool{}
	collectSecrets(input, forms)
	if len(forms) == 0 {
		return results
	}
	for i := range results {
		r := &results[i]
		r.Message = hide(r.Message, forms)
		// Waivers refer to the id, so it must not change when a Secret's value happens to be a word in it.
		if !p.literals[r.Rule] {
			r.Rule = hide(r.Rule, forms)
		}
		if !p.literals[r.Remedy] {
			r.Remedy = hide(r.Remedy, forms)
		}
	}
	return results
}

func collectSecrets(term *ast.Term, forms map[string]bool) {
	if _, ok := term.Value.(ast.Object); ok && field(term, "kind") == "Secret" {
		for _, key := range []string{"data", "stringData"} {
			for _, value := range members(term.Get(ast.StringTerm(key))) {
				addValue(value, forms)
			}
		}
	}
	for _, child := range members(term) {
		collectSecrets(child, forms)
	}
}

// addValue adds each form in which a rule is likely to print a value.
func addValue(term *ast.Term, forms map[string]bool) {
	var value string
	switch v := term.Value.(type) {
	case ast.String:
		value = string(v)
	case ast.Number, ast.Boolean:
		value = v.String()
	default:
		for _, child := range members(term) {
			addValue(child, forms)
		}
		return
	}
	plain := []string{value, base64.StdEncoding.EncodeToString([]byte(value))}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
		plain = append(plain, string(decoded))
	}
	for _, whole := range plain {
		pieces := slices.DeleteFunc(strings.Split(whole, "\n"), func(line string) bool { return len(strings.TrimSpace(line)) < shortValue })
		for _, piece := range append(pieces, whole) {
			for _, form := range quotedForms(piece) {
				if form = oneLine(form); form != "" {
					forms[form] = true
				}
			}
		}
	}
}

// quotedForms returns a string unescaped, and as it is escaped inside Rego, JSON and YAML quotes.
func quotedForms(s string) []string {
	asRego := strconv.Quote(s)
	asJSON, _ := json.Marshal(s)
	unescaped, _ := plainjson.Compact(s)
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	return []string{s, inner(asRego), inner(string(asJSON)), inner(string(unescaped)), strings.ReplaceAll(s, "'", "''")}
}

// oneLine undoes YAML's folding and indentation.
func oneLine(s string) string {
	return strings.Join(strings.Fields(s), " ")
}

// hide redacts every occurrence of the forms, including overlapping ones. Text without any is returned unchanged.
func hide(original string, forms map[string]bool) string {
	flat := oneLine(original)
	secret := make([]bool, len(flat))
	for form := range forms {
		for from := 0; ; {
			offset := strings.Index(flat[from:], form)
			if offset < 0 {
				break
			}
			start := from + offset
			end := start + len(form)
			if len(form) >= shortValue || isWord(flat, start, end) {
				for i := start; i < end; i++ {
					secret[i] = true
				}
			}
			from = start + 1
		}
	}
	if !slices.Contains(secret, true) {
		return original
	}
	var out strings.Builder
	for i := range len(flat) {
		switch {
		case !secret[i]:
			out.WriteByte(flat[i])
		case i == 0 || !secret[i-1]:
			out.WriteString(redacted)
		}
	}
	return out.String()
}

func isWord(s string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:start])
	after, _ := utf8.DecodeRuneInString(s[end:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
}
