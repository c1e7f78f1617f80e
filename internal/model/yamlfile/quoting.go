package yamlfile

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

var (
	unknownAnchor = regexp.MustCompile(`(?s)unknown anchor '.*`)
	ownAnchor     = regexp.MustCompile(`anchor '.*' value contains itself`)
	quotesRest    = regexp.MustCompile(`(?s)(invalid map key|unsupported map key|cannot decode)\b.*`)
	// The YAML parsers quote a value's first seven characters, and the JSON decoder a whole number.
	wrongType    = regexp.MustCompile("(?s)(cannot unmarshal )(?:(!!\\w+)(?: `.*?`)?|!\\S*(?: `.*?`)?|(number) \\S+)( into )")
	repeatedKey  = regexp.MustCompile(`(key "[\w./-]+[:=])(?:[^"\\]|\\.)+(" already )`)
	badSeparator = regexp.MustCompile(`(?is)(invalid (?:YAML )?document separator): (.*)`)
	// These may follow --- in a file that is no manifest. A warning has them in its message, which a waiver may match.
	harmlessAfterDashes = regexp.MustCompile(`^(-*|-*(BEGIN|END) [A-Z ]+-+|(--- )?[!|>%]\S*)$`)
)

// WithoutValues rewords the errors of the YAML and JSON parsers that quote a value, which may be secret. The rest of text is kept, so it may be
// the error of a library that wraps them.
func WithoutValues(text string) string {
	text = unknownAnchor.ReplaceAllString(text, "an alias has no anchor (quote a value that starts with *)")
	text = ownAnchor.ReplaceAllString(text, "an alias stands inside the value that it refers to")
	text = quotesRest.ReplaceAllString(text, "$1 (quote a value that starts with {{ or !)")
	text = wrongType.ReplaceAllStringFunc(text, func(match string) string {
		groups := wrongType.FindStringSubmatch(match)
		return groups[1] + cmp.Or(groups[2], groups[3], "a value with a tag") + groups[4]
	})
	text = repeatedKey.ReplaceAllString(text, "${1}"+redact.Mask+"${2}")
	if match := badSeparator.FindStringSubmatch(text); match != nil && !harmlessAfterDashes.MatchString(match[2]) {
		text = strings.TrimSuffix(text, match[0]) + match[1] + " (only a comment may follow ---)"
	}
	return text
}

var (
	anchorInError = regexp.MustCompile(`unknown anchor '([\w-]+)' referenced`)
	valueInError  = regexp.MustCompile("cannot decode \\S+ `(.*)` as a (\\S+)")
	mapAsKey      = regexp.MustCompile(`(?m)^[^#"'\n]*\{\{`)
)

// LineOfValue returns the line of text that has the value which a parser's error quotes, or 0. Those errors give no line themselves,
// and WithoutValues takes out their only clue.
func LineOfValue(text []byte, err error) int {
	var at []int
	if match := anchorInError.FindStringSubmatch(err.Error()); match != nil {
		at = regexp.MustCompile(`(?m)^[^#\n]*\*` + regexp.QuoteMeta(match[1]) + `([^\w-]|$)`).FindIndex(text)
	} else if match := valueInError.FindStringSubmatch(err.Error()); match != nil {
		if i := bytes.Index(text, []byte(match[2]+" "+match[1])); i >= 0 {
			at = []int{i}
		}
	} else if strings.Contains(err.Error(), "invalid map key") {
		at = mapAsKey.FindIndex(text)
	}
	if at == nil {
		return 0
	}
	return 1 + bytes.Count(text[:at[0]], []byte("\n"))
}

// keyInMessage returns a key less the value that a missing space, as in "password:value", made part of it.
func keyInMessage(parentPath, key string) string {
	at := strings.IndexAny(key, ":=")
	if at > 0 && (redact.IsSecretKey(key[:at]) || strings.HasSuffix(parentPath, "stringData.") || parentPath == "data.") {
		return key[:at+1] + redact.Mask
	}
	return key
}
