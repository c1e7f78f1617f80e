package secret

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// mentionsSecret reports whether text has the kind of a Secret, or stringData, however it is quoted and escaped.
func mentionsSecret(text string) bool {
	for rest, found := text, true; found; {
		if _, rest, found = strings.Cut(rest, "kind"); found {
			value := strings.TrimLeft(rest, "\"'\\:= \t\n")
			for _, prefix := range []string{"n ", "Sops", "Sealed", "External"} {
				// The first is an escaped line break.
				value = strings.TrimLeft(strings.TrimPrefix(value, prefix), " ")
			}
			if len(value) >= len("secret") && strings.EqualFold(value[:len("secret")], "secret") {
				return true
			}
		}
	}
	return strings.Contains(text, "stringData") || strings.Contains(text, "create secret ")
}

// secretsInText finds the values of the Secrets that a string has as YAML or JSON.
func (s *scanner) secretsInText(text string, in scope) []Match {
	inner := &scanner{depth: s.depth + 1}
	text = withoutActions(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	documents, isWhole := parseDocuments(text)
	for _, document := range documents {
		inner.walk(document, nil, in)
	}
	if !isWhole || inner.secrets == 0 {
		// A script has its manifests among commands, and a template may set a key in each of two branches.
		for _, document := range slices.Concat(blocksAroundKind(text), bracesAroundKind(text), createdByKubectl(text)) {
			inner.walk(document, nil, in)
		}
	}
	s.secrets += inner.secrets
	return slices.DeleteFunc(inner.Matches, func(match Match) bool { return match.Class != Embedded })
}

var (
	action     = regexp.MustCompile(`(?s)\$?\{\{.*?\}\}+|\{%.*?%\}`)
	actionLine = regexp.MustCompile(`(?m)^[ \t]*(?:\$\(ACTION\)[ \t]*)+$`)
)

// withoutActions replaces the actions of a template with a reference that YAML can parse. A line of only actions goes.
func withoutActions(text string) string {
	text = action.ReplaceAllStringFunc(withoutEncodingActions(text), func(found string) string {
		if parameterUse.FindString(found) == found {
			return found
		}
		// In JSON, braces may close right after the action's own.
		return "$(ACTION)" + strings.Repeat("}", max(0, len(found)-len(strings.TrimRight(found, "}"))-2))
	})
	return actionLine.ReplaceAllString(text, "")
}

// parseDocuments returns the maps and lists of a YAML stream, up to the first error.
func parseDocuments(text string) (documents []any, isWhole bool) {
	if value := decodeJSON([]byte(text)); strings.HasPrefix(text, "{") && value != nil && !strings.Contains(strings.TrimSpace(text), "\n") {
		return []any{value}, strings.HasSuffix(strings.TrimSpace(text), "}")
	}
	decoder := yamlv2.NewDecoder(strings.NewReader(text))
	decoder.SetStrict(true)
	for {
		var document any
		if err := decoder.Decode(&document); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		if _, isText := document.(string); !isText {
			documents = append(documents, withTextKeys(document))
		}
	}
}

func withTextKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			fields[fmt.Sprint(key)] = withTextKeys(item)
		}
		return fields
	case []any:
		for i, item := range value {
			value[i] = withTextKeys(item)
		}
	}
	return value
}

var (
	kindLine = regexp.MustCompile(`(?i)^[ -]*["']?kind["']?: *["']?secret["']?\s*(?:#.*)?$`)
	keyStart = regexp.MustCompile(`^["']?([\w.$()/-]+)["']?:(?:\s+|$)`)
	// A shell drops the tabs before the lines of a here-document.
	leadingTabs = regexp.MustCompile(`(?m)^\t+`)
)

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// blocksAroundKind reads, by indentation alone, the map around each line that says kind: Secret.
func blocksAroundKind(text string) (documents []any) {
	if !strings.Contains(text, "Secret\n") {
		// The argument of printf or echo has its line breaks escaped.
		text = strings.ReplaceAll(text, `\n`, "\n")
	}
	lines := strings.Split(leadingTabs.ReplaceAllString(text, ""), "\n")
	for i, end := 0, 0; i < len(lines); i++ {
		if i < end || !kindLine.MatchString(lines[i]) {
			continue
		}
		column := len(lines[i]) - len(strings.TrimLeft(lines[i], " -"))
		startsItem := func(line string) bool {
			return indentOf(line) < column && len(line) > column && strings.TrimSpace(line[:column]) == "-"
		}
		isInside := func(line string) bool {
			return isBlank(line) || indentOf(line) > column || indentOf(line) == column && (keyStart.MatchString(line[column:]) || strings.HasPrefix(line[column:], "- "))
		}
		start := i
		for start > 0 && !startsItem(lines[start]) && (isInside(lines[start-1]) || startsItem(lines[start-1])) {
			start--
		}
		for end = i + 1; end < len(lines) && isInside(lines[end]); {
			end++
		}
		block := slices.Clone(lines[start:end])
		if startsItem(block[0]) {
			block[0] = strings.Replace(block[0], "-", " ", 1)
		}
		documents = append(documents, readBlock(block, column))
	}
	return documents
}

// readBlock reads the keys at a column. A value that doesn't parse is taken as text, and a repeated key keeps each value.
func readBlock(lines []string, column int) map[string]any {
	fields := map[string]any{}
	for i, line := range lines {
		if isBlank(line) || indentOf(line) != column || !keyStart.MatchString(line[column:]) {
			continue
		}
		start := keyStart.FindStringSubmatch(line[column:])
		key, rest, end := start[1], line[column+len(start[0]):], i+1
		for end < len(lines) && (isBlank(lines[end]) || indentOf(lines[end]) > column) {
			end++
		}
		below := slices.DeleteFunc(slices.Clone(lines[i+1:end]), isBlank)
		var value any
		if parsed, isWhole := parseDocuments(strings.Join(lines[i:end], "\n")); isWhole && len(parsed) == 1 {
			one, _ := parsed[0].(map[string]any)
			value = one[key]
		} else if isBlank(rest) && len(below) > 0 {
			value = readBlock(below, indentOf(below[0]))
		} else {
			value = strings.Join(append([]string{strings.Trim(rest, `"' `)}, below...), "\n")
		}
		if earlier, isRepeated := fields[key]; isRepeated && key != "kind" && key != "apiVersion" && key != "metadata" {
			value = []any{earlier, value}
		}
		fields[key] = value
	}
	return fields
}

var (
	escapedQuote = regexp.MustCompile(`\\+"`)
	// bracePart matches a brace, the kind of a Secret, or a quoted value, whose braces don't count.
	bracePart = regexp.MustCompile(`(?i)[{}]|["']?\bkind["']?\s*:\s*["']?secret\b|:\s*"[^"\n]*"\s*[,}]`)
)

// bracesAroundKind finds the Secrets that are JSON, or written much like it, in the middle of other text.
func bracesAroundKind(text string) (documents []any) {
	type braces struct {
		start, end int
		isSecret   bool
	}
	var open, outermost []braces
	text = escapedQuote.ReplaceAllLiteralString(text, `"`)
	for _, part := range bracePart.FindAllStringIndex(text, -1) {
		switch last, end := len(open)-1, text[part[1]-1]; {
		case end == '{':
			open = append(open, braces{start: part[0]})
		case last < 0 || end == ',':
		case end != '}':
			open[last].isSecret = true
		default:
			if open[last].isSecret {
				for len(outermost) > 0 && outermost[len(outermost)-1].start > open[last].start {
					outermost = outermost[:len(outermost)-1]
				}
				outermost = append(outermost, braces{start: open[last].start, end: part[1]})
			}
			open = open[:last]
		}
	}
	for _, each := range outermost {
		parsed, _ := parseDocuments(text[each.start:each.end])
		documents = append(documents, parsed...)
	}
	return documents
}

var (
	createSecret = regexp.MustCompile(`create secret (?:\\\n|[^\n;&|])*`)
	literalFlag  = regexp.MustCompile(`--(?:from-literal[= ]["']?([\w.-]+)=|(docker-password)[= ])["']?([^\s"'\\]+)`)
)

// createdByKubectl returns the passwords that a script spells out for kubectl create secret, as Secrets.
func createdByKubectl(text string) (documents []any) {
	for _, command := range createSecret.FindAllString(text, -1) {
		for _, flag := range literalFlag.FindAllStringSubmatch(command, -1) {
			if key, value := flag[1]+flag[2], flag[3]; redact.IsCredentialKey(key) && isUnguessable(value) && !strings.ContainsAny(value, "$`<{%") {
				documents = append(documents, map[string]any{"kind": "Secret", "stringData": map[string]any{key: value}})
			}
		}
	}
	return documents
}
