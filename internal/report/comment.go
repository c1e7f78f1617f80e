package report

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// NamedComment gives the result of Markdown a first line that depends on name, so that jobs don't replace each other's comments.
// It reports false if markdown is something else.
func NamedComment(markdown, name string) (string, bool) {
	const maxNameBytes = 100
	first, rest, _ := strings.Cut(markdown, "\n")
	isComment := strings.TrimSpace(first) == commentMarker
	if name == "" {
		return commentMarker + "\n" + rest, isComment
	}
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s <!-- %x -->\nFor %s:\n%s", commentMarker, digest[:8], inlineCode(truncate(name, maxNameBytes)), rest), isComment
}
