// Package redact removes secrets from text: credentials in URLs, and secrets whose values are known.
package redact

import "regexp"

var (
	// Over HTTP the user name is often a token, so the whole user info is removed.
	httpUserInfo = regexp.MustCompile(`(?i)\b((?:https?|oci)://)[^/\s]*@`)
	// A password may contain an unescaped slash. If only digits precede the slash, they are a port and not a password.
	looseUserInfo = regexp.MustCompile(`(?i)\b((?:https?|oci)://)[^/\s:@\[]*:\d*[^\s@/\d][^\s@]*@`)
	password      = regexp.MustCompile(`(?i)\b([a-z][a-z0-9+.-]*://[^/\s:@]*):[^/\s]*@`)
	httpQuery     = regexp.MustCompile(`(?i)\b(https?://[^\s"'?]*)\?[^\s"']+`)
)

// URLs removes the user info and the query string from each URL in text. An SSH user name is kept, because it is part of the address.
func URLs(text string) string {
	text = httpUserInfo.ReplaceAllString(text, "$1")
	text = looseUserInfo.ReplaceAllString(text, "$1")
	text = password.ReplaceAllString(text, "$1@")
	return httpQuery.ReplaceAllString(text, "$1")
}
