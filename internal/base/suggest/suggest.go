// Package suggest finds the closest match for a misspelt name, for "Did you mean" hints.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Nearest returns the known name closest to given, or "" if none is close.
func Nearest(given string, known []string) string {
	best, bestDistance := "", min(2, (len(given)+1)/2)+1
	for _, name := range known {
		distance := levenshtein.Distance(strings.ToLower(given), strings.ToLower(name), nil)
		if name != given && (distance < bestDistance || distance == bestDistance && name < best) {
			best, bestDistance = name, distance
		}
	}
	return best
}

// IsNear reports whether given is right, or may be a misspelling of it.
func IsNear(given, right string) bool { return given == right || Nearest(given, []string{right}) != "" }

// Hint returns ` Did you mean "name"?`, or "" if no known name is close.
func Hint(given string, known []string) string {
	if name := Nearest(given, known); name != "" {
		return fmt.Sprintf(" Did you mean %q?", name)
	}
	return ""
}
