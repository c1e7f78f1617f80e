package cascade

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

var (
	freeFormName = regexp.MustCompile(`(?i)(annotations|labels|nodeSelector|env|envvars)$`)
	digits       = regexp.MustCompile(`\d+`)
)

// isFreeForm reports whether a map's keys are the user's to choose, whatever its defaults hold.
func isFreeForm(name string) bool { return freeFormName.MatchString(name) }

// nearName returns the known name that given is a slip of the fingers for, or "".
// It is stricter than a hint: here nearness is the only sign of a mistake.
func nearName(given string, known []string) string {
	best, bestDistance := "", 2
	if len(given) >= len("replicaCount") {
		bestDistance++
	}
	for _, name := range slices.Sorted(slices.Values(known)) {
		if distance := slips(given, name); distance < bestDistance && !areSiblings(given, name) {
			best, bestDistance = name, distance
		}
	}
	return best
}

// slips counts wrong, missing, extra and swapped letters. Case and separators count for none.
func slips(a, b string) int {
	plain := strings.NewReplacer("_", "", "-", "")
	a, b = strings.ToLower(plain.Replace(a)), strings.ToLower(plain.Replace(b))
	for i := 0; i+1 < len(a) && len(a) == len(b); i++ {
		if a[i] != b[i] && a[i] == b[i+1] && a[i+1] == b[i] {
			return 1 + levenshtein.Distance(a[i+2:], b[i+2:], nil)
		}
	}
	return levenshtein.Distance(a, b, nil)
}

// areSiblings reports whether two near names are likelier to be two of a series than one misspelt.
func areSiblings(a, b string) bool {
	const shortest = 4
	switch {
	case strings.EqualFold(a, b):
		return false
	case strings.ContainsAny(a, "./") || digits.ReplaceAllString(a, "") == digits.ReplaceAllString(b, ""):
		return true
	case len(a) == len(b) && len(a) > 1 && a[:len(a)-1] == b[:len(b)-1]:
		// zone-a and zone-b, or poolA and poolB.
		return strings.ContainsAny(a[len(a)-2:len(a)-1], "-_") || a[len(a)-1] < 'a' || len(a) < shortest
	}
	swapped := len(a) == len(b) && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
	bounds := strings.NewReplacer("min", "max", "Min", "Max")
	return bounds.Replace(a) == bounds.Replace(b) || max(len(a), len(b)) < shortest && !swapped
}
