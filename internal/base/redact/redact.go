// Package redact keeps the credentials in URLs out of everything Sluice writes.
package redact

import "regexp"

var (
	// Over HTTP a token often stands as the user name, so all of the user info goes.
	httpUserInfo = regexp.MustCompile(`(?i)\b((?:https?|oci)://)[^/\s]*@`)
	// A password may hold a slash that wasn't escaped. Digits before one are a port.
	looseUserInfo = regexp.MustCompile(`(?i)\b((?:https?|oci)://)[^/\s:@\[]*:\d*[^\s@/\d][^\s@]*@`)
	password      = regexp.MustCompile(`(?i)\b([a-z][a-z0-9+.-]*://[^/\s:@]*):[^/\s]*@`)
	httpQuery     = regexp.MustCompile(`(?i)\b(https?://[^\s"'?]*)\?[^\s"']+`)
)

// URLs returns text with the user info and query string cut from each URL in
// it. An SSH user name stays: it is part of the address.
func URLs(text string) string {
	text = httpUserInfo.ReplaceAllString(text, "$1")
	text = looseUserInfo.ReplaceAllString(text, "$1")
	text = password.ReplaceAllString(text, "$1@")
	return httpQuery.ReplaceAllString(text, "$1")
}
