// Package words formats counts and lists of names for messages.
package words

import (
	"fmt"
	"strings"
)

// Count returns a number and its noun, such as "1 cluster" or "3 clusters".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ShortList joins at most limit names and counts the rest, as in "a, b and 7 more".
func ShortList(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
