package seal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// Keeper returns a test for the random fields that keep their published value through sealing, and so need no waiver:
// the entries of Secrets, and their checksums.
func Keeper(objects []manifest.Object, knownChecksums []string) func(volatile.Field) bool {
	c := newChecksums(objects, knownChecksums)
	return func(f volatile.Field) bool {
		return slices.ContainsFunc(objects, func(object manifest.Object) bool {
			if !f.In(object.Document) {
				return false
			}
			if CanSeal(object.Document) && entryOf(f) != "" {
				return true
			}
			fields, _ := object.Fields() // Sluice wrote this YAML itself.
			return slices.ContainsFunc(c.in(fields), func(t text) bool { return isField(t, f) })
		})
	}
}

// entryOf returns the key of the Secret's entry that f is, or "".
func entryOf(f volatile.Field) string {
	if len(f.Path) == 2 && (f.Path[0].Key == "data" || f.Path[0].Key == "stringData") {
		return f.Path[1].Key
	}
	return ""
}

func isField(t text, f volatile.Field) bool {
	last := len(f.Path) - 1
	if t.at == envValue {
		last--
	}
	return last > 0 && f.Path[last].Key == t.name && strings.HasSuffix(t.path, f.Path[last-1].Key+"."+t.name)
}

// generates is false for a function whose result can be replaced by another without harm, such as a salted hash or the time.
func generates(function string) bool {
	return function == "" || drawsText(function) || strings.HasPrefix(function, "gen")
}

func drawsText(function string) bool {
	return strings.HasPrefix(function, "rand") || function == "uuidv4" || function == "shuffle"
}

// generatedValue is a value with generated text in it. It is an entry of a Secret, or a waived random field of another object.
type generatedValue struct {
	// calls are the template calls that the value depends on. text is empty if the value is not an entry.
	calls []volatile.Call
	text  string
}

var (
	word       = regexp.MustCompile(`[A-Za-z0-9]{6,}`)
	singleWord = regexp.MustCompile(`^\S*\s*$`)
	onlyPEM    = regexp.MustCompile(`^(?:\s*-----BEGIN [^-]+-----[^-]*-----END [^-]+-----)+\s*$`)
	wholeHash  = regexp.MustCompile(`\b(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128})\b`)
)

// hasOtherText reports whether a value has more than generated text, as a URL or a configuration file does.
func (v generatedValue) hasOtherText() bool {
	return strings.Contains(v.text, "://") || !singleWord.MatchString(v.text) && !onlyPEM.MatchString(v.text)
}

// showsItsDraws is false if the generated text may be in the value in a form that can't be recognised.
func (v generatedValue) showsItsDraws() bool {
	return word.MatchString(v.text) && !wholeHash.MatchString(v.text) && !slices.ContainsFunc(v.calls, func(c volatile.Call) bool { return !drawsText(c.Function) })
}

// mustAgreeWith reports whether two values may hold the same generated text, like a password and a URL, or a certificate and its key.
func (v generatedValue) mustAgreeWith(other generatedValue) bool {
	if !slices.ContainsFunc(v.calls, func(c volatile.Call) bool { return generates(c.Function) && slices.Contains(other.calls, c) }) {
		return false
	}
	// One call in a helper template may make many passwords.
	shares := func(a, b string) bool {
		words := append(word.FindAllString(a, -1), a)
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(b, w) }) || redact.NewValues(words...).In([]byte(b))
	}
	return !v.showsItsDraws() || !other.showsItsDraws() || shares(v.text, other.text) || shares(other.text, v.text)
}

// groupsOf numbers the values so that those which must agree, directly or not, have the same number.
func groupsOf(values []generatedValue) []int {
	groups := make([]int, len(values))
	for i := range values {
		groups[i] = i
		for j := range i {
			if from, to := groups[i], groups[j]; from != to && values[i].mustAgreeWith(values[j]) {
				for k := range i + 1 {
					if groups[k] == from {
						groups[k] = to
					}
				}
			}
		}
	}
	return groups
}
