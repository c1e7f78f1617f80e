package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// RulePlaceholder is the rule for a placeholder that would not be filled as it is meant to be.
const RulePlaceholder = "vault-placeholder"

// The annotations by which an object tells argocd-vault-plugin where its short placeholders are, or to leave it alone.
const (
	VaultPathAnnotation   = "avp.kubernetes.io/path"
	VaultIgnoreAnnotation = "avp.kubernetes.io/ignore"
)

var (
	pathPlaceholder  = regexp.MustCompile(`<path:[^#<>\n]+#[^<>\n]+>`)
	shortPlaceholder = regexp.MustCompile(`<[^<>\n]+>`)
	// The plugin's own pattern spans lines, and so takes a route such as /<path:file> for the start of a placeholder.
	greedyPlaceholder = regexp.MustCompile(`(?U)<path:[^#]+#[^#]+(?:#[^#]+)?>`)
)

// Placeholders recognises what argocd-vault-plugin fills in one object at sync time. The zero value finds nothing.
type Placeholders struct {
	pattern  *regexp.Regexp
	inBase64 bool
}

// PathPlaceholders returns the rules for text that is in no object, where only the full form counts.
func PathPlaceholders() Placeholders { return Placeholders{pattern: pathPlaceholder} }

// Greedy returns rules that also find the text which the plugin would mistake for a placeholder.
func (p Placeholders) Greedy() Placeholders {
	if p.pattern == pathPlaceholder {
		p.pattern = greedyPlaceholder
	}
	return p
}

// PlaceholdersOf returns the rules for a top-level object. They also apply to any object inside it.
func PlaceholdersOf(d *manifest.Document) Placeholders {
	// Few objects have either, and the rest are spared a parse. Both searches start with a rare byte, which makes them fast.
	if d.Kind != "Secret" && !bytes.Contains(d.YAML, []byte("<path:")) && !bytes.Contains(d.JSON, []byte(`/path":"`)) {
		return Placeholders{}
	}
	p := Placeholders{pathPlaceholder, d.Kind == "Secret"}
	var object struct {
		Metadata struct{ Annotations map[string]string }
	}
	// If an annotation isn't a string, the plugin sees none of them.
	if !bytes.Contains(d.YAML, []byte("avp.kubernetes.io/")) || json.Unmarshal(d.JSON, &object) != nil {
		if !p.inBase64 && !bytes.Contains(d.YAML, []byte("<path:")) {
			return Placeholders{}
		}
		return p
	}
	if ignored, _ := strconv.ParseBool(object.Metadata.Annotations[VaultIgnoreAnnotation]); ignored {
		return Placeholders{}
	}
	if _, hasPath := object.Metadata.Annotations[VaultPathAnnotation]; hasPath {
		p.pattern = shortPlaceholder
	}
	return p
}

// text returns what the plugin searches in a value.
func (p Placeholders) text(value string) string {
	if p.inBase64 {
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) {
			return string(decoded)
		}
	}
	return value
}

// In reports whether a string, as the object has it, holds a placeholder.
func (p Placeholders) In(value string) bool {
	return p.pattern != nil && p.pattern.MatchString(p.text(value))
}

// filled stands for a placeholder in the text around it.
const filled = "\x00"

var (
	// literalCredential matches a password that is spelt out in a URL, after a key that names one, or after Bearer or Basic.
	literalCredential = regexp.MustCompile(`(?im)(?:://|^)[^\s/:@]*:[^\s/@\x00]+@|` +
		`(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth|(?:api|access|account|private|secret|routing|service|license)[_.-]?key|[?&]sig)` +
		`["']?(?:[ \t]*[:=>][ \t]*|[ \t]+["'])(?:[|>][+-]?\s+)?["']?(?:(?:bearer|basic) +)?([^\s"',;&]*)|` +
		`\b(?:bearer|basic) +([^\s"']+)|PRIVATE KEY-----\s*([^\s]+)`)
	longWord = regexp.MustCompile(`[A-Za-z0-9+_]{20,}`)
)

// Cover reports whether a value of a Secret, as the object has it, keeps all that is secret in placeholders. It may have
// text around them, as a URL or a configuration file has, unless that text seems to hold a credential of its own.
func (p Placeholders) Cover(value string) bool {
	// The tags of XML look like short placeholders, and what is between them may be a password.
	if !p.In(value) || p.pattern == shortPlaceholder && strings.Contains(p.text(value), "</") {
		return false
	}
	rest := p.pattern.ReplaceAllLiteralString(p.text(value), filled)
	for _, match := range literalCredential.FindAllStringSubmatch(rest, -1) {
		literal := strings.ToLower(strings.Join(match[1:], ""))
		isSetting := slices.Contains([]string{"", "true", "false", "null", "{", "[", "-----end"}, literal) || strings.HasPrefix(literal, "$") && strings.Contains(literal, "{")
		if literal == "" && strings.HasSuffix(match[0], "@") || !isSetting && !strings.Contains(literal, filled) {
			return false
		}
	}
	return !slices.ContainsFunc(longWord.FindAllString(rest, -1), seemsRandom)
}

// isFilledAtSync reports whether a Secret has placeholders, and nothing else that may be secret.
func isFilledAtSync(d *manifest.Document) (isFilled bool) {
	var secret struct{ Data, StringData any }
	if d.Kind != "Secret" || json.Unmarshal(d.JSON, &secret) != nil {
		return false
	}
	p := PlaceholdersOf(d)
	for _, entries := range []any{secret.Data, secret.StringData} {
		byKey, isMap := entries.(map[string]any)
		if !isMap {
			// With jsonParse, one placeholder stands for the whole map.
			byKey = map[string]any{"": entries}
		}
		for key, value := range byKey {
			switch text, _ := value.(string); {
			case p.Cover(text):
				isFilled = true
			case value != nil && value != "" && !isPlainSetting(key, text) && !isPlainSetting(key, p.text(text)):
				return false
			}
		}
	}
	return isFilled
}

var (
	settingKey = regexp.MustCompile(`(?i)^(?:(?:admin|db|database|mysql|postgres|pg|redis|smtp)[_.-]?)?` +
		`(?:user(?:[_-]?name)?|host(?:name)?|port|database|db|name|url|server|type|project|region|insecure|enableOCI|enableLfs)$`)
	// Lower-case words and short numbers, as in admin, 5432 or https://git.example.com/ops.git. There is no room for a login or a query.
	settingText = regexp.MustCompile(`^(?:[a-z]+://|git@)?(?:(?:[a-z]{1,20}(?:\d{1,2}[a-z]?)?|\d{1,5})(?:[-_.:/]|$))+$`)
)

// isPlainSetting reports whether both the key and the value of an entry look like a setting, such as a user name or a host.
// Without this, nearly every Secret would need a waiver, which would also let a password through later.
func isPlainSetting(key, value string) bool {
	return settingKey.MatchString(key) && settingText.MatchString(value)
}

// seemsRandom tells a key from a long name, in which letters and digits seldom alternate.
func seemsRandom(word string) bool {
	changes := 0
	for i := 1; i < len(word); i++ {
		if isDigit(word[i]) != isDigit(word[i-1]) {
			changes++
		}
	}
	return changes > 4
}

// Each calls visit with every placeholder in a JSON value, in order, and with the path of its string, which it must not keep.
// An index in a list is a key of digits.
func (p Placeholders) Each(asJSON []byte, visit func(path []string, placeholder string)) {
	var fields any
	if p.pattern == nil || json.Unmarshal(asJSON, &fields) != nil {
		return
	}
	var walk func(node any, path []string)
	walk = func(node any, path []string) {
		switch node := node.(type) {
		case string:
			for _, placeholder := range p.pattern.FindAllString(p.text(node), -1) {
				visit(path, placeholder)
			}
		case []any:
			for i, item := range node {
				walk(item, append(path, strconv.Itoa(i)))
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(node)) {
				walk(node[key], append(path, key))
			}
		}
	}
	walk(fields, nil)
}

// All returns the distinct placeholders in a JSON value, sorted.
func (p Placeholders) All(asJSON []byte) (found []string) {
	p.Each(asJSON, func(_ []string, placeholder string) { found = append(found, placeholder) })
	slices.Sort(found)
	return slices.Compact(found)
}

// PlaceholderFields returns the path of each string in an object that holds a placeholder, in order.
func PlaceholderFields(d *manifest.Document) (paths [][]string) {
	PlaceholdersOf(d).Each(d.JSON, func(path []string, _ string) { paths = append(paths, slices.Clone(path)) })
	return slices.CompactFunc(paths, slices.Equal)
}

// HasPlaceholder reports whether an object has a placeholder that argocd-vault-plugin fills at sync time.
func HasPlaceholder(d *manifest.Document) bool { return len(PlaceholderFields(d)) > 0 }
