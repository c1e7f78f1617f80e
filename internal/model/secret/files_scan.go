package secret

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// SpansInFile finds the secrets of InFile, in order and without their quotes. It reads YAML, JSON, HCL, Jsonnet and env files alike:
// line by line, going by indentation and brackets, because the text may not parse.
func SpansInFile(name, text string) []redact.Span {
	s := &lineScanner{text: text, isCode: slices.Contains([]string{".hcl", ".jsonnet", ".libsonnet"}, path.Ext(name))}
	for start := 0; start < len(text); {
		end := len(text)
		if at := strings.Index(text[start:], "\n---"); at >= 0 {
			end = start + at + 1
		}
		// A definition's properties are often named like secrets, and it may be megabytes long.
		if !strings.Contains(text[start:end], "\nkind: CustomResourceDefinition") {
			s.scanDocument(start, end)
		}
		start = end
	}
	for _, span := range Spans(text) {
		s.add(span.Start, span.End)
	}
	return redact.Merge(s.spans)
}

type lineScanner struct {
	text string
	// isCode is true if a value without quotes may be an expression.
	isCode bool
	spans  []redact.Span

	// isSecret is true if the document mentions the kind Secret, and isExternal if its keys only name entries of a secret store.
	isSecret, isExternal bool
	// open are the keys that the scanner is inside, outermost first.
	open []openKey
	// namedUntil is the offset up to which a key "value" belongs to a name like "DB_PASSWORD".
	namedUntil int
}

type openKey struct {
	name   string
	indent int
	holds  keyContent
	// inBrackets is true if a closing bracket ends the key's value.
	inBrackets bool
}

// keyContent is what is under a key.
type keyContent int

const (
	plainEntries  keyContent = iota
	secretEntries            // Every value is secret, and no key is.
	secretItems              // The items of a list are secret, but not the entries of a map.
	secretLines              // All the text is one secret.
	secretDefault            // A variable's default is secret.
	neverSecret              // Ciphertext, or the names of files.
)

var (
	secretKindText   = regexp.MustCompile(`kind\\?["']?\s*[:=]\s*\\?["']?Secret\b`)
	externalKindText = regexp.MustCompile(`(?m)^kind:\s*["']?(ExternalSecret|ClusterExternalSecret|PushSecret)\b`)
	secretNameKey    = regexp.MustCompile(`\b(secretName|existingSecret)["']?:`)
	// keyAndSeparator also matches a key with no space after its colon, which is the slip that turns a value into a key.
	keyAndSeparator = regexp.MustCompile(`([\w./-]+)\\?["']?[ \t]*(\+?:{1,3}|=)[ \t]*`)
	variableBlock   = regexp.MustCompile(`^\s*variable\s+"?([\w-]+)"?\s*\{`)
	sensitiveFlag   = regexp.MustCompile(`\bsensitive\s*=\s*true`)
	blockHeader     = regexp.MustCompile(`^([&!]\S+\s+)*([|>][-+\d|]*|<<-?\w+)\s*(#.*)?$`)
	expression      = regexp.MustCompile(`^(\w+(\.[\w-]+|\[.*\])+|[\w.]+\(.*|import(str|bin)?\s.*)$`)
	fileName        = regexp.MustCompile(`/|\.\w+$`)
)

func (s *lineScanner) scanDocument(start, end int) {
	document := s.text[start:end]
	s.isSecret, s.isExternal, s.open = secretKindText.MatchString(document), externalKindText.MatchString(document), nil
	for line := range strings.Lines(document) {
		s.scanLine(start, start+len(strings.TrimRight(line, " \t\r\n")))
		start += len(line)
	}
}

func (s *lineScanner) scanLine(start, end int) {
	line := s.text[start:end]
	content := strings.TrimLeft(line, " \t")
	if content == "" {
		return
	}
	at, indent := end-len(content), len(line)-len(content)
	if strings.HasPrefix(content, "- ") {
		// A list may be indented as far as its key.
		indent++
	}
	isComment := content[0] == '#'
	// Brackets outlast the indentation in code and JSON. In YAML, one may have been left open by mistake.
	trustsBrackets := s.isCode || content[0] == '"'
	for !isComment && len(s.open) > 0 && s.innermost().indent >= indent && (!trustsBrackets || !s.innermost().inBrackets) {
		s.open = s.open[:len(s.open)-1]
	}
	if inner := s.innermost(); inner.holds == secretLines && indent > inner.indent && (!isComment || inner.name == "|") {
		s.add(at, end)
		return
	}
	for _, span := range redact.InURLs(line) {
		s.add(start+span.Start, start+span.End)
	}
	if isComment {
		s.scanWords(at, end)
		return
	}
	if match := variableBlock.FindStringSubmatch(line); match != nil {
		body, _, _ := strings.Cut(s.text[start:], "\nvariable")
		if s.open = nil; redact.IsSecretKey(match[1]) || sensitiveFlag.MatchString(body) {
			s.enter(openKey{indent: indent, holds: secretDefault, inBrackets: true})
		}
		at = start + len(match[0])
	}
	s.scanEntries(at, end, start)
}

// enter forgets all but the outer keys of a text that nests without end, since each entry looks at every open key.
func (s *lineScanner) enter(key openKey) {
	const maxDepth = 100
	s.open = append(s.open[:min(len(s.open), maxDepth)], key)
}

func (s *lineScanner) innermost() openKey {
	if len(s.open) == 0 {
		return openKey{}
	}
	return s.open[len(s.open)-1]
}

func (s *lineScanner) isInside(content keyContent) bool {
	return slices.ContainsFunc(s.open, func(key openKey) bool { return key.holds == content })
}

// scanEntries reads the keys, values and brackets from at to the end of the line that starts at lineStart.
func (s *lineScanner) scanEntries(at, end, lineStart int) {
	indent, brackets := at-lineStart, 0
	for isFirst := true; at < end; {
		rest := s.text[at:end]
		switch c := rest[0]; {
		case c == '#':
			s.scanWords(at, end)
			return
		case c == ' ' || c == '\t' || c == ',' || strings.HasPrefix(rest, "- "):
			at++
			continue
		case strings.HasPrefix(rest, "local ") || strings.HasPrefix(rest, "export "):
			at += strings.IndexByte(rest, ' ')
			continue
		case c == '[' || c == '{' && !strings.HasPrefix(rest, "{{"):
			s.enter(openKey{indent: indent, holds: s.innermost().holds, name: s.innermost().name, inBrackets: true})
			at, brackets = at+1, brackets+1
			continue
		case c == ']' || c == '}':
			if s.innermost().inBrackets {
				s.open = s.open[:len(s.open)-1]
			}
			at, brackets = at+1, brackets-1
			continue
		}
		key, valueAt := keyAt(rest)
		if isFirst && brackets == 0 && key != "" {
			// The keys of a list's item line up after the dash.
			indent = at - lineStart
		}
		isFirst, at = false, at+valueAt
		holds, value := s.contentOf(key, at), s.text[at:end]
		switch {
		case value == "" || value[0] == '#' || value[0] == '&' && key != "" && !strings.Contains(value, " ") && holds != secretEntries:
			s.enter(openKey{name: key, indent: indent, holds: holds})
			return
		case value[0] == '[' || value[0] == '{' && !strings.HasPrefix(value, "{{") && (holds != secretItems || strings.ContainsAny(value, ":=") || len(value) <= 2):
			s.enter(openKey{name: key, indent: indent, holds: holds, inBrackets: true})
			at, brackets = at+1, brackets+1
		case blockHeader.MatchString(value):
			if holds == secretEntries || holds == secretItems {
				s.enter(openKey{name: "|", indent: indent, holds: secretLines})
			} else if key != "" {
				s.enter(openKey{name: key, indent: indent, holds: holds})
			}
			return
		default:
			next := s.scanScalar(key, holds, at, end, brackets > 0 || s.innermost().inBrackets)
			if next == end && key != "" && (holds == secretEntries || holds == secretItems) {
				// The value may go on in the lines below.
				s.enter(openKey{indent: indent, holds: secretLines})
			} else if key != "" && holds == plainEntries && s.innermost().holds == secretItems && !s.innermost().inBrackets {
				// What follows is more of this value, and no item of the key above.
				s.enter(openKey{indent: indent})
			}
			at = max(next, at+1)
		}
	}
}

// keyAt returns the key that text starts with, and the offset of its value. The key is empty for an item of a list.
func keyAt(text string) (key string, valueAt int) {
	unquoted := strings.TrimLeft(text, `"'`)
	quotes := len(text) - len(unquoted)
	// No key is longer, and a line may have megabytes.
	match := keyAndSeparator.FindStringSubmatchIndex(unquoted[:min(len(unquoted), 300)])
	switch {
	case match == nil || match[0] > 0 || strings.HasPrefix(unquoted[match[1]:], "//"):
		return "", 0
	case quotes > 0 && !strings.ContainsAny(unquoted[:match[1]], `"'`):
		return "", 0 // The separator is inside the quotes.
	case unquoted[match[4]] == '=' && match[4] == match[3] && unquoted[match[1]:] == "=":
		return "", 0 // It is the padding of base64.
	}
	return unquoted[:match[3]], quotes + match[1]
}

// contentOf says what the value at an offset is, from its key and the keys around it.
func (s *lineScanner) contentOf(key string, at int) keyContent {
	switch {
	case s.isInside(neverSecret) || key == "encryptedData" || key == "sops" || key == "secretKey" && (s.isExternal || s.isBesideSecretName(at)):
		return neverSecret
	case s.isInside(secretEntries) || key == "stringData" || key == "data" && s.isSecret:
		return secretEntries
	case key == "data" && s.innermost().name == "secret":
		return secretEntries
	case key == "literals" && slices.ContainsFunc(s.open, func(outer openKey) bool { return outer.name == "secretGenerator" }):
		return secretEntries
	case key == "default" && s.isInside(secretDefault):
		return secretEntries
	case key == "" && s.innermost().holds == secretItems, redact.IsSecretKey(key), key == "value" && at < s.namedUntil, isListedSecret(s.innermost().name, key):
		return secretItems
	}
	return plainEntries
}

// isBesideSecretName reports whether the line of an offset, or one next to it, names a Secret. A secretKey there names one of its keys.
func (s *lineScanner) isBesideSecretName(at int) bool {
	const reach = 200
	before, after := strings.Split(s.text[max(0, at-reach):at], "\n"), strings.Split(s.text[at:min(len(s.text), at+reach)], "\n")
	return slices.ContainsFunc(slices.Concat(before[max(0, len(before)-2):], after[:min(len(after), 2)]), secretNameKey.MatchString)
}

// scanScalar reads the value that starts at an offset, and returns the offset after it.
func (s *lineScanner) scanScalar(key string, holds keyContent, at, end int, inBrackets bool) (next int) {
	value, next := scalarAt(s.text, at, end, inBrackets)
	text, isQuoted := s.text[value.Start:value.End], value.Start > at
	// In code, a block's header or a call may come before more entries.
	if brace := strings.IndexByte(text, '{'); s.isCode && holds == plainEntries && !isQuoted && brace > 0 {
		text, value.End, next = text[:brace], at+brace, at+brace
	}
	switch parent := s.innermost().name; {
	case holds == neverSecret, s.isCode && !isQuoted && expression.MatchString(text):
	case (parent == "files" || parent == "envs") && fileName.MatchString(text):
	case holds == plainEntries:
		if (key == "name" || key == "path") && (redact.IsSecretKey(text) || strings.HasPrefix(text, "/stringData/") || s.isSecret && strings.HasPrefix(text, "/data/")) {
			nextLine, _, _ := strings.Cut(s.text[min(end+2, len(s.text)):], "\n")
			s.namedUntil = end + 3 + len(nextLine)
		}
		s.scanWords(value.Start, value.End)
	default:
		if name, _, isPair := strings.Cut(text, "="); isPair && key == "" && parent == "literals" {
			value.Start += len(name) + 1
		}
		s.add(value.Start, value.End)
	}
	return next
}

// scalarAt returns the extent of a value without its quotes, and the offset after it.
func scalarAt(text string, at, end int, inBrackets bool) (value redact.Span, next int) {
	rest := text[at:end]
	if quote := rest[0]; quote == '"' || quote == '\'' {
		for i := 1; i < len(rest); i++ {
			switch {
			case rest[i] == '\\' && quote == '"', strings.HasPrefix(rest[i:], "''") && quote == '\'':
				i++
			// A quote that more text follows at once is part of the value, and someone forgot to escape it.
			case rest[i] == quote && (i+1 == len(rest) || strings.IndexByte(" \t,;)]}", rest[i+1]) >= 0):
				return redact.Span{Start: at + 1, End: at + i}, at + i + 1
			}
		}
		return redact.Span{Start: at + 1, End: end}, end
	}
	if inBrackets && !strings.HasPrefix(rest, "{{") && !strings.HasPrefix(rest, "ENC[") && !strings.HasPrefix(rest, "${") {
		if i := strings.IndexAny(rest, ",]}"); i >= 0 {
			rest = rest[:i]
		}
	}
	rest, _, _ = strings.Cut(rest, " #")
	return redact.Span{Start: at, End: at + len(strings.TrimRight(rest, " \t"))}, at + len(rest)
}

// pairInText matches a setting inside a longer text: a flag, part of a connection string, escaped JSON, or a line that is commented out.
var pairInText = regexp.MustCompile(`([\w.-]+)(?:=\\?["']?|\\?["']?\s*[:=]\s*\\?["'])([^\s"'\\;&]+)|^#+\s*([\w.-]+):\s*["']?([^\s"']+)["']?$`)

func (s *lineScanner) scanWords(start, end int) {
	text := s.text[start:end]
	if !strings.ContainsAny(text, "=:") {
		return
	}
	for _, match := range pairInText.FindAllStringSubmatchIndex(text, -1) {
		if match[2] < 0 {
			match = match[4:]
		}
		if value := text[match[4]:match[5]]; redact.IsSecretKey(text[match[2]:match[3]]) && !strings.HasPrefix(value, "{{") {
			s.add(start+match[4], start+match[5])
		}
	}
}

func (s *lineScanner) add(start, end int) {
	if text := s.text[start:end]; !standIn.MatchString(text) && (!strings.HasPrefix(text, "{{") || !strings.Contains(text, "}}")) {
		s.spans = append(s.spans, redact.Span{Start: start, End: end})
	}
}
