package manifest

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// encode returns the canonical YAML of an object. It uses no YAML library, for two reasons: a library upgrade that changed the quoting
// would rewrite every published branch, and no library quotes safely for both YAML 1.1 and YAML 1.2.
func encode(fields map[string]any) []byte {
	return appendMap(nil, fields, 0, false)
}

const (
	// Argo CD skips any file that contains this text, so the encoder escapes it.
	skipMarker        = "+argocd:skip-file-rendering"
	escapedSkipMarker = `\x2Bargocd:skip-file-rendering`

	// Parsers look only 1,024 characters ahead for the colon after a key.
	longestSimpleKey = 1000
)

// appendMap writes a map in block style. If inline is true, the first entry continues the line of a list item's dash.
func appendMap(out []byte, fields map[string]any, indent int, inline bool) []byte {
	for i, key := range slices.Sorted(maps.Keys(fields)) {
		if i > 0 || !inline {
			out = appendIndent(out, indent)
		}
		start := len(out)
		out = appendFlowString(out, key)
		if len(out)-start > longestSimpleKey {
			out = slices.Insert(out, start, '?', ' ')
			out = appendIndent(append(out, '\n'), indent)
		}
		out = append(out, ':')
		if nested, ok := fields[key].(map[string]any); ok && len(nested) > 0 {
			out = appendMap(append(out, '\n'), nested, indent+2, false)
		} else if items, ok := fields[key].([]any); ok && len(items) > 0 {
			out = appendList(append(out, '\n'), items, indent, false)
		} else {
			out = appendLeaf(append(out, ' '), fields[key], indent+2)
		}
	}
	return out
}

func appendList(out []byte, items []any, indent int, inline bool) []byte {
	for i, item := range items {
		if i > 0 || !inline {
			out = appendIndent(out, indent)
		}
		out = append(out, "- "...)
		if fields, ok := item.(map[string]any); ok && len(fields) > 0 {
			out = appendMap(out, fields, indent+2, true)
		} else if nested, ok := item.([]any); ok && len(nested) > 0 {
			out = appendList(out, nested, indent+2, true)
		} else {
			out = appendLeaf(out, item, indent+2)
		}
	}
	return out
}

func appendLeaf(out []byte, value any, indent int) []byte {
	switch value := value.(type) {
	case nil:
		out = append(out, "null"...)
	case map[string]any:
		out = append(out, "{}"...)
	case []any:
		out = append(out, "[]"...)
	case float64:
		out = appendFloat(out, value)
	case string:
		if canBeBlockScalar(value) {
			return appendBlock(out, value, indent)
		}
		out = appendFlowString(out, value)
	default:
		out = fmt.Append(out, value)
	}
	return append(out, '\n')
}

// appendFloat always writes a decimal point, because YAML 1.1 requires one in a float.
func appendFloat(out []byte, value float64) []byte {
	format := byte('f')
	if size := math.Abs(value); size >= 1e21 || size != 0 && size < 1e-6 {
		format = 'e'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(value, format, -1, 64), "e")
	out = append(out, digits...)
	if !strings.Contains(digits, ".") {
		out = append(out, ".0"...)
	}
	if scientific {
		out = append(append(out, 'e'), exponent...)
	}
	return out
}

func canBeBlockScalar(text string) bool {
	return strings.Contains(text, "\n") && strings.TrimSpace(text) != "" && !strings.Contains(text, skipMarker) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !strconv.IsPrint(r) })
}

func appendBlock(out []byte, text string, indent int) []byte {
	out = append(out, '|')
	if strings.ContainsRune(" \t\n", rune(text[0])) {
		out = append(out, '2')
	}
	if !strings.HasSuffix(text, "\n") {
		out = append(out, '-')
	} else if strings.HasSuffix(text, "\n\n") {
		out = append(out, '+')
	}
	out = append(out, '\n')
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line != "" {
			out = append(appendIndent(out, indent), line...)
		}
		out = append(out, '\n')
	}
	return out
}

func appendFlowString(out []byte, text string) []byte {
	if canBeUnquoted(text) && !mayParseAsNonString(text) {
		return append(out, text...)
	}
	// Every escape sequence that strconv.Quote writes has the same meaning in YAML.
	return append(out, strings.ReplaceAll(strconv.Quote(text), skipMarker, escapedSkipMarker)...)
}

func canBeUnquoted(text string) bool {
	if text == "" || strings.ContainsRune(" ?:,[]{}#&*!|>'\"%@`", rune(text[0])) || strings.ContainsRune(" :", rune(text[len(text)-1])) {
		return false
	}
	for _, prefix := range []string{"- ", "---", "..."} {
		if strings.HasPrefix(text, prefix) {
			return false
		}
	}
	return !strings.Contains(text, ": ") && !strings.Contains(text, " #") && !strings.Contains(text, skipMarker) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
}

// numberOrDate deliberately matches more than any parser treats as a number or date, because needless quotes are harmless.
var numberOrDate = regexp.MustCompile(`^(?:[0-9a-fA-FoOxX_.:+-]+$|\d{4}-\d\d?-\d\d?)`)

// mayParseAsNonString reports whether YAML 1.1 or 1.2 might read the text as something other than a string.
func mayParseAsNonString(text string) bool {
	if len(text) <= len("-.inf") {
		switch strings.ToLower(text) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "=", "<<", ".inf", "+.inf", "-.inf", ".nan":
			return true
		}
	}
	return strings.ContainsRune("0123456789+-.", rune(text[0])) && numberOrDate.MatchString(text)
}

func appendIndent(out []byte, indent int) []byte {
	for range indent {
		out = append(out, ' ')
	}
	return out
}
