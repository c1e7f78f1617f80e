package secret

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/keypath"
)

const definitionKind = "CustomResourceDefinition"

// mayHoldSecret is the cheap test before a parse. It may be wrong only by saying yes.
func mayHoldSecret(text string, withSecrets bool) bool {
	for range encodedWords(text) {
		return true
	}
	for range escapedWords(text) {
		if withSecrets {
			return true
		}
	}
	return withSecrets && mentionsSecret(text) || len(plainSpans(text)) > 0
}

// place is where a value is in an object.
type place struct {
	parent *place
	key    string
	isItem bool
	depth  int
}

func (p *place) at(key string) *place { return &place{p, key, false, p.level() + 1} }

func (p *place) item(index int) *place { return &place{p, strconv.Itoa(index), true, p.level() + 1} }

func (p *place) level() int {
	if p == nil {
		return 0
	}
	return p.depth
}

// name returns the nearest key of a map.
func (p *place) name() string {
	for p != nil && p.isItem {
		p = p.parent
	}
	if p == nil {
		return ""
	}
	return p.key
}

func (p *place) path() []string {
	if p == nil {
		return nil
	}
	return append(p.parent.path(), p.key)
}

func (p *place) String() string {
	switch {
	case p == nil:
		return ""
	case p.isItem:
		return p.parent.String() + "[" + p.key + "]"
	}
	return keypath.Join(p.parent.String(), p.key)
}

// public returns the place above the first key that is a token or may have swallowed a value, or else p.
func (p *place) public() *place {
	for each := p; each != nil; each = each.parent {
		if len(each.key) >= shortestSecret && len(Spans(each.key)) > 0 || strings.ContainsAny(each.key, ":=") {
			p = each.parent
		}
	}
	return p
}

// eachChild visits the entries of a map in order, or the items of a list.
func eachChild(value any, at *place, visit func(child any, at *place)) {
	// No object that parses is deeper. A document in a string may be, and the work for each match grows with its depth.
	const maxLevel = 256
	if at.level() > maxLevel {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			visit(value[key], at.at(key))
		}
	case []any:
		for i, item := range value {
			visit(item, at.item(i))
		}
	}
}

// scanner collects the matches of one object, or of one document in a string.
type scanner struct {
	Scan
	// depth is the number of strings that the document is inside.
	depth int
	// secrets counts the Secrets that were met, with values or without.
	secrets int
}

// scope is what the objects around a value mean for it.
type scope struct {
	// inDefinition is true in a CustomResourceDefinition, where a Secret is a schema or an example.
	inDefinition bool
	// template is the nearest OpenShift Template's parameters.
	template map[string]parameter
}

func scanValue(value any) Scan {
	s := &scanner{}
	s.walk(value, nil, scope{})
	// An access key's id is only a user name. It counts as a sign that the other half is near, unless that comes from a Secret.
	isKeyID := func(match Match) bool { return match.What == awsKeyID }
	if slices.ContainsFunc(s.Matches, isKeyID) && refersToSecretKey(value) {
		s.Matches = slices.DeleteFunc(s.Matches, isKeyID)
	}
	slices.SortStableFunc(s.Matches, func(a, b Match) int { return slices.Compare(a.Path, b.Path) })
	return s.Scan
}

var secretAccessKey = regexp.MustCompile(`(?i)secret[_.-]?access[_.-]?key`)

// refersToSecretKey reports whether an object takes AWS's secret access key from a Secret, as cert-manager's issuers do.
func refersToSecretKey(value any) (found bool) {
	eachChild(value, nil, func(child any, at *place) {
		name := at.key
		if fields, _ := value.(map[string]any); name == "valueFrom" {
			name, _ = fields["name"].(string)
		}
		_, isMap := child.(map[string]any)
		found = found || isMap && secretAccessKey.MatchString(name) || refersToSecretKey(child)
	})
	return found
}

func (s *scanner) add(class Class, at *place, what string, values ...string) {
	if s.depth > 0 {
		// A match in a string is reported at that string.
		at = nil
	}
	at, values = at.public(), slices.DeleteFunc(values, func(value string) bool { return value == "" })
	s.Matches = append(s.Matches, Match{Class: class, Path: at.path(), Field: at.String(), What: what, Values: values})
}

// addEntry adds a Secret's value under its key.
func (s *scanner) addEntry(class Class, at *place, key string, values ...string) {
	s.add(class, at, "", values...)
	s.Matches[len(s.Matches)-1].Key = key
}

func (s *scanner) walk(value any, at *place, in scope) {
	switch value := value.(type) {
	case string:
		s.text(value, at, in)
	case map[string]any:
		kind, _ := value["kind"].(string)
		if in.inDefinition = in.inDefinition || kind == definitionKind; kind == "Template" {
			in.template = parametersOf(value, at)
		}
		if !in.inDefinition {
			s.object(value, at, in)
		}
	}
	eachChild(value, at, func(child any, childAt *place) {
		s.text(childAt.key, at, scope{inDefinition: true})
		s.namedKey(child, childAt, value)
		s.walk(child, childAt, in)
	})
}

// namedKey finds the keys that have no prefix, but a fixed length and a name that one program gives them.
func (s *scanner) namedKey(value any, at *place, parent any) {
	text, _ := value.(string)
	if len(text) < 40 {
		return
	}
	if fields, _ := parent.(map[string]any); at.key == "d" && fields["kty"] != nil && !isExample(text) {
		s.add(PrivateKey, at, "a private key", text)
	} else if len(text) == 40 {
		for _, span := range plainSpans(nameOf(at, parent) + "=" + text) {
			if span.What == awsSecretKey {
				s.add(Token, at, span.What, text)
			}
		}
	}
}

// text finds the keys, tokens and Secrets in a string, and in what it encodes.
func (s *scanner) text(text string, at *place, in scope) {
	if len(text) < shortestSecret && !strings.Contains(text, "%") {
		return
	}
	plain := plainSpans(text)
	s.plainText(encoding{text: text}, plain, "", at, in)
	for _, e := range encodings(text) {
		if s.decoded = append(s.decoded, e.text); !e.overlaps(plain) {
			s.plainText(e, e.spans(), text[e.start:e.end], at, in)
		}
	}
}

// plainText adds the matches of decoded text. encoded is that text as the object has it, if that differs.
func (s *scanner) plainText(e encoding, spans []Span, encoded string, at *place, in scope) {
	for _, span := range spans {
		s.add(span.Class, at, span.What, append(maskedParts(span, e.text[span.Start:span.End]), encoded)...)
	}
	if in.inDefinition || s.depth >= maxDepth || !mentionsSecret(e.text) {
		return
	}
	for _, match := range s.secretsInText(e.text, in) {
		s.addEntry(Embedded, at, match.Key, append(match.Values, encoded)...)
	}
}

// maskedParts returns a token whole, and the lines of a key without the BEGIN and END lines, which are no secret.
func maskedParts(span Span, text string) []string {
	if span.Class == PrivateKey && keyHeader.MatchString(text) {
		return armouredLine.FindAllString(lineEscape.Replace(text), -1)
	}
	if at := strings.LastIndexAny(strings.TrimRight(text, "="), `=:"' `); at >= 0 {
		// The name before a key is what showed it to be one.
		return []string{text[at+1:]}
	}
	return []string{text}
}
