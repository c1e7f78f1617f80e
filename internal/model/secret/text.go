package secret

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
)

// mentionsSecret reports whether text has the kind of a Secret, or stringData, however it is quoted and escaped.
func mentionsSecret(text string) bool {
	for rest, found := text, true; found; {
		if _, rest, found = strings.Cut(rest, "kind"); found {
			value := strings.TrimPrefix(strings.TrimLeft(rest, "\"'\\:= \t"), "Sops")
			if len(value) >= len("secret") && strings.EqualFold(value[:len("secret")], "secret") {
				return true
			}
		}
	}
	return strings.Contains(text, "stringData")
}

// secretsInText finds the values of the Secrets that a string has as YAML or JSON. Their paths are of no use.
func (s *scanner) secretsInText(text string, in scope) []Match {
	inner := &scanner{depth: s.depth + 1}
	text = withoutActions(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	documents, isWhole := parseDocuments(text)
	for _, document := range documents {
		inner.walk(document, nil, in)
	}
	if !isWhole || inner.secrets == 0 {
		// A script has its manifests among commands, and a template may set a key in each of two branches.
		for _, document := range slices.Concat(blocksAroundKind(text), jsonAroundKind(text)) {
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
	jsonKind = regexp.MustCompile(`(?i)"kind"\s*:\s*"secret"`)
)

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// blocksAroundKind reads, by indentation alone, the map around each line that says kind: Secret.
func blocksAroundKind(text string) (documents []any) {
	lines := strings.Split(text, "\n")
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

// jsonAroundKind finds the Secrets that are JSON in the middle of other text.
func jsonAroundKind(text string) (documents []any) {
	const maxBraces, maxSize = 32, 1 << 20
	text = strings.ReplaceAll(text, `\"`, `"`)
	for _, kind := range jsonKind.FindAllStringIndex(text, -1) {
		for start, tries := kind[0], 0; tries < maxBraces; tries++ {
			if start = strings.LastIndexByte(text[:start], '{'); start < 0 {
				break
			}
			if fields, _ := decodeJSON([]byte(text[start:min(len(text), start+maxSize)])).(map[string]any); strings.EqualFold(fmt.Sprint(fields["kind"]), "secret") {
				documents = append(documents, fields)
				break
			}
		}
	}
	return documents
}
