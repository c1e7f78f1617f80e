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

// isFreeForm reports whether users choose the keys of the map with this name, whatever keys its defaults have.
func isFreeForm(name string) bool { return freeFormName.MatchString(name) }

// nearName returns the known name that given is a likely typo of, or "".
// It is stricter than suggest.Hint, because here similarity is the only evidence of a mistake.
func nearName(given string, known []string) string {
	best, bestDistance := "", 2
	if len(given) >= len("replicaCount") {
		bestDistance++
	}
	for _, name := range slices.Sorted(slices.Values(known)) {
		if distance := editDistance(given, name); distance < bestDistance && !areInSeries(given, name) {
			best, bestDistance = name, distance
		}
	}
	return best
}

// editDistance counts wrong, missing, extra and swapped letters. It ignores case, dashes and underscores.
func editDistance(a, b string) int {
	plain := strings.NewReplacer("_", "", "-", "")
	a, b = strings.ToLower(plain.Replace(a)), strings.ToLower(plain.Replace(b))
	for i := 0; i+1 < len(a) && len(a) == len(b); i++ {
		if a[i] != b[i] && a[i] == b[i+1] && a[i+1] == b[i] {
			return 1 + levenshtein.Distance(a[i+2:], b[i+2:], nil)
		}
	}
	return levenshtein.Distance(a, b, nil)
}

// areInSeries reports whether two similar names are more likely to be related, like pool1 and pool2, than a typo.
func areInSeries(a, b string) bool {
	const shortest = 4
	switch {
	case strings.EqualFold(a, b):
		return false
	case strings.ContainsAny(a, "./") || digits.ReplaceAllString(a, "") == digits.ReplaceAllString(b, ""):
		return true
	case len(a) == len(b) && len(a) > 1 && a[:len(a)-1] == b[:len(b)-1]:
		// For example, zone-a and zone-b, or poolA and poolB.
		return strings.ContainsAny(a[len(a)-2:len(a)-1], "-_") || a[len(a)-1] < 'a' || len(a) < shortest
	}
	swapped := len(a) == len(b) && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
	bounds := strings.NewReplacer("min", "max", "Min", "Max")
	return bounds.Replace(a) == bounds.Replace(b) || max(len(a), len(b)) < shortest && !swapped
}
