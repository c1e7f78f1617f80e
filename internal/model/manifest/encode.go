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

// encode writes the canonical YAML of an object. No YAML library is used: an
// upgrade that moved one quote would rewrite every published branch, and none
// quotes for YAML 1.1 and 1.2 at once.
func encode(fields map[string]any) []byte {
	return appendMap(nil, fields, 0, false)
}

const (
	// Argo CD ignores a whole file that has this text anywhere in it.
	skipMarker        = "+argocd:skip-file-rendering"
	escapedSkipMarker = `\x2Bargocd:skip-file-rendering`

	// Parsers look only 1,024 characters ahead for the colon after a key.
	longestSimpleKey = 1000
)

// inline says that the first entry continues a line that a dash began.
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
		if fitsBlock(value) {
			return appendBlock(out, value, indent)
		}
		out = appendFlowString(out, value)
	default:
		out = fmt.Append(out, value)
	}
	return append(out, '\n')
}

// YAML 1.1 takes a number for a float only if it has a point.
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

func fitsBlock(text string) bool {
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
	if fitsPlain(text) && !looksTyped(text) {
		return append(out, text...)
	}
	// Every escape that Go writes means the same in YAML.
	return append(out, strings.ReplaceAll(strconv.Quote(text), skipMarker, escapedSkipMarker)...)
}

func fitsPlain(text string) bool {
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

// Wider than any parser's numbers and dates: a needless quote costs nothing.
var numberOrDate = regexp.MustCompile(`^(?:[0-9a-fA-FoOxX_.:+-]+$|\d{4}-\d\d?-\d\d?)`)

// looksTyped reports whether YAML 1.1 or 1.2 might read the text as something other than a string.
func looksTyped(text string) bool {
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
