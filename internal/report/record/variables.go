package record

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/words"
)

var soundsSecret = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|private|(^|[_-])(api)?key$|(^|[_-])auth$`)

// A setting's name, and the start of a text that is written out.
var literalSetting = regexp.MustCompile(`([\w-]+)"?\s*[=:]\s*(?:"[^"$]|<<)`)

// MayHoldSecret reports whether HCL has credentials in a URL, a Secret's data, or a text for a name that sounds secret.
func MayHoldSecret(text string) bool {
	return redact.URLs(text) != text || secretObject.MatchString(text) ||
		slices.ContainsFunc(literalSetting.FindAllStringSubmatch(text, -1), func(match []string) bool { return soundsSecret.MatchString(match[1]) })
}

var (
	secretObject = regexp.MustCompile(`\bSecret\b|\bstringData\b`)
	// A list or an object may stand on the command line as HCL.
	composite = regexp.MustCompile(`^\s*[{\[]`)
)

// SetVariables keeps the given values, but for those that are sensitive or are named as secrets are. Call it after Outcome is set.
func (r *Record) SetVariables(given map[string]string, sensitive map[string]bool) {
	// A shorter value is likely to stand in a message by chance.
	const shortestSecret = 6
	r.Variables = map[string]string{}
	for _, name := range sortedKeys(given) {
		value := given[name]
		if !sensitive[name] && !soundsSecret.MatchString(name) && (!composite.MatchString(value) || !MayHoldSecret(value)) {
			// A URL without its credentials will often do, but is not what was given.
			if r.Variables[name] = redact.URLs(value); r.Variables[name] != value {
				r.Withheld = append(r.Withheld, name)
			}
			continue
		}
		r.Withheld = append(r.Withheld, name)
		for i := range r.Outcome.Findings {
			if f := &r.Outcome.Findings[i]; len(value) >= shortestSecret {
				f.Message = strings.ReplaceAll(f.Message, value, "***")
			}
		}
	}
}

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }

func some(names []string) string { return words.Some(names, 3) }
