package record

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

var secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|private|(^|[_-])(api)?key$|(^|[_-])auth$`)

// literalSetting matches a setting's name followed by a literal string or a heredoc.
var literalSetting = regexp.MustCompile(`([\w-]+)"?\s*[=:]\s*(?:"[^"$]|<<)`)

// MayHoldSecret reports whether HCL text has credentials in a URL, a Secret, or a literal string for a name such as "password".
func MayHoldSecret(text string) bool {
	return redact.URLs(text) != text || secretObject.MatchString(text) ||
		slices.ContainsFunc(literalSetting.FindAllStringSubmatch(text, -1), func(match []string) bool { return secretName.MatchString(match[1]) })
}

var (
	secretObject = regexp.MustCompile(`\bSecret\b|\bstringData\b`)
	// A --var value may be an HCL list or object.
	composite = regexp.MustCompile(`^\s*[{\[]`)
)

// SetVariables stores the variables, except those that are sensitive, have secret-like names or hold a secret.
// Set Outcome first: this masks its messages.
func (r *Record) SetVariables(given map[string]string, sensitive map[string]bool, seen *redact.Set) {
	// A shorter value would often match part of a message by chance.
	const minSecretLength = 6
	r.Variables = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := given[name]
		hasSecret := composite.MatchString(value) && MayHoldSecret(value) || HasSecret("", []byte(redact.URLs(value)), seen)
		if !sensitive[name] && !secretName.MatchString(name) && !hasSecret {
			// A URL often works without its credentials, so it is kept, but also listed as withheld.
			if r.Variables[name] = redact.URLs(value); r.Variables[name] != value {
				r.Withheld = append(r.Withheld, name)
			}
			continue
		}
		r.Withheld = append(r.Withheld, name)
		for i := range r.Outcome.Findings {
			if f := &r.Outcome.Findings[i]; len(value) >= minSecretLength {
				f.Message = strings.ReplaceAll(f.Message, value, "***")
			}
		}
	}
}
