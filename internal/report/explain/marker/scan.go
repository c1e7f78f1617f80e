package marker

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// File is a text that may hold a value: YAML, JSON, Jsonnet, or a Go template of one of them.
type File struct {
	Text []byte
	// Only limits the search to the lines that it matches. It may be nil.
	Only *regexp.Regexp

	tokens []token
	lines  []string
}

// token is a run of text between spaces, quotes and brackets, or the inside of an empty value.
type token struct {
	file *File
	// text is what the token says, in lower case. For an empty value it is one of the Empty constants.
	text string
	// isPart is true if the token is cut from a longer one.
	isKey, isPart bool
	// start and end are the part that a marker replaces.
	start, end int
	// format is set for an empty value. It has @ for the marker.
	format string
}

// The values that have no text to look for.
const (
	EmptyString = `""`
	EmptyList   = "[]"
	EmptyMap    = "{}"
)

const null = "null"

var (
	// A word is letters or digits, not both, since templates join them, as in v{{ .version }} and {{ .size }}Gi.
	word       = regexp.MustCompile(`\pL+|\d+`)
	literal    = regexp.MustCompile(`^(-?[\d.]+|true|false)$`)
	escape     = regexp.MustCompile(`^\\(u[0-9a-fA-F]{4}|["\\nrt])`)
	namedBlock = regexp.MustCompile(`\b(include|define|template|block)\s+"$`)
	emptyValue = regexp.MustCompile(`[\s:,(\[](""|''|\[\]|\{\}|~)`)
	bareKey    = regexp.MustCompile(`^ *(- +)?[^\s#-][^#]*:\s*(#.*)?$`)
)

// scanned returns the file's tokens, in no particular order.
func (f *File) scanned() []token {
	if f.lines == nil {
		f.lines = strings.Split(string(f.Text), "\n")
		f.tokens = slices.Concat((&scanner{File: f}).run(), f.emptyValues(), f.bareKeys())
		f.tokens = slices.DeleteFunc(f.tokens, func(t token) bool { return f.Only != nil && !f.Only.MatchString(f.lines[f.lineOf(t.start)-1]) })
	}
	return f.tokens
}

func (f *File) lineOf(offset int) int { return 1 + bytes.Count(f.Text[:offset], []byte("\n")) }

// scanner follows Go template actions, because a marker in place of a function or a field would only break the template.
type scanner struct {
	*File
	at       int
	inAction bool
	// quote opened the string that the scanner is in, within an action.
	quote string
}

func (s *scanner) run() (tokens []token) {
	for s.at < len(s.Text) {
		start, isCode := s.at, s.inAction && s.quote == ""
		for s.at < len(s.Text) && s.separator() == "" {
			s.at++
		}
		text, rest := string(s.Text[start:s.at]), s.Text[s.at:]
		namesBlock := s.inAction && namedBlock.Match(s.Text[max(0, start-16):start])
		if text != "" && (!isCode || literal.MatchString(text)) && !namesBlock {
			next, _ := utf8.DecodeRune(rest)
			isKey := bytes.HasPrefix(rest, []byte(`":`)) || bytes.HasPrefix(rest, []byte(`':`))
			if len(text) > 1 && strings.HasSuffix(text, ":") && (len(rest) == 0 || unicode.IsSpace(next)) {
				text, isKey = text[:len(text)-1], true
			}
			tokens = append(tokens, s.tokenAt(start, text, isKey))
		}
		if len(rest) > 0 {
			s.pass(s.separator())
		}
	}
	return tokens
}

// tokenAt returns the token for text, which is at an offset of the file. A marker replaces its first word.
func (f *File) tokenAt(offset int, text string, isKey bool) token {
	t := token{file: f, text: strings.ToLower(text), isKey: isKey, start: offset, end: offset + len(text)}
	if first := word.FindStringIndex(text); first != nil {
		t.start, t.end = offset+first[0], offset+first[1]
	}
	return t
}

// separator returns the text at the scanner's position if that ends a token.
func (s *scanner) separator() string {
	rest := s.Text[s.at:]
	switch c := rest[0]; {
	case c == '\\':
		return string(escape.Find(rest[:min(len(rest), 6)]))
	case c == '%' && s.quote != "" && len(rest) > 1 && strings.IndexByte("sdvqt", rest[1]) >= 0,
		(c == '{' || c == '}') && len(rest) > 1 && rest[1] == c:
		return string(rest[:2])
	case strings.IndexByte(" \t\r\n\"'`,[]{}()=", c) >= 0, c == '|' && s.inAction && s.quote == "":
		return string(rest[:1])
	}
	return ""
}

func (s *scanner) pass(separator string) {
	s.at += len(separator)
	switch {
	case !s.inAction:
		if s.inAction = separator == "{{"; s.inAction && bytes.HasPrefix(bytes.TrimLeft(s.Text[s.at:], "- "), []byte("/*")) {
			s.at += max(0, bytes.Index(s.Text[s.at:], []byte("*/")))
		}
	case s.quote == separator, separator == "\n" && s.quote != "`":
		s.quote = ""
	case s.quote != "":
	case separator == `"` || separator == "`" || separator == `\"`:
		s.quote = separator
	case separator == "}}":
		s.inAction = false
	}
}

func (f *File) emptyValues() (tokens []token) {
	for _, match := range emptyValue.FindAllSubmatchIndex(f.Text, -1) {
		t := token{file: f, text: string(f.Text[match[2]:match[3]]), start: match[2] + 1, end: match[2] + 1}
		switch t.text {
		case "~":
			t.text, t.start, t.format = null, match[2], "@"
		case EmptyList:
			t.format = `"@"`
		case EmptyMap:
			t.format = `"@": "@"`
		default:
			t.text, t.format = EmptyString, "@"
		}
		tokens = append(tokens, t)
	}
	return tokens
}

// bareKeys returns a token for each key with nothing after or below it. In a template, an action may supply the value.
func (f *File) bareKeys() (tokens []token) {
	if bytes.Contains(f.Text, []byte("{{")) {
		return nil
	}
	end, below := len(f.Text), -1
	for _, line := range slices.Backward(f.lines) {
		start := end - len(line)
		if end = start - 1; isBlank(line) {
			continue
		}
		if bareKey.MatchString(line) && below <= len(line)-len(strings.TrimLeft(line, " -")) {
			key, _, _ := strings.Cut(line, "#")
			at := start + strings.LastIndex(key, ":") + 1
			tokens = append(tokens, token{file: f, text: null, start: at, end: at, format: " @"})
		}
		below = indentation(line)
	}
	return tokens
}

func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// indentation counts an item's dash as one more, because a list may be level with its key.
func indentation(line string) int {
	rest := strings.TrimLeft(line, " ")
	if strings.HasPrefix(rest, "- ") {
		return len(line) - len(rest) + 1
	}
	return len(line) - len(rest)
}
