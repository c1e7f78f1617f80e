// Package redact removes secrets from text: credentials in URLs, and secrets whose values are known.
package redact

import (
	"regexp"
	"strings"
)

var (
	// Over HTTP the user name is often a token, so the whole user info is removed.
	httpUserInfo = regexp.MustCompile(`(?i)\b((?:https?|oci)://)[^/\s]*@`)
	// A password may contain an unescaped slash. If only digits precede the slash, they are a port and not a password.
	looseUserInfo = regexp.MustCompile(`(?i)\b((?:https?|oci)://)[^/\s:@\[]*:\d*[^\s@/\d][^\s@]*@`)
	password      = regexp.MustCompile(`(?i)\b([a-z][a-z0-9+.-]*://[^/\s:@]*):[^/\s]*@`)
	httpQuery     = regexp.MustCompile(`(?i)\b(https?://[^\s"'?]*)\?[^\s"']+`)

	// A long user name without a password is a token.
	urlSecret = regexp.MustCompile(`://[^/\s:@"']*:([^\s/"']+)@|https?://([\w-]{20,})@`)
	// Manifests have references in place of a password, such as $(PASSWORD), <path:db#password> or %s.
	reference = regexp.MustCompile(`^(\$\(\w+\)|\$\{.*\}|\$[A-Z_]+|<.*>|\{.*\}|%s|\*+)$`)
)

// URLs removes the user info and the query string from each URL in text. An SSH user name is kept, because it is part of the address.
func URLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	text = httpUserInfo.ReplaceAllString(text, "$1")
	text = looseUserInfo.ReplaceAllString(text, "$1")
	text = password.ReplaceAllString(text, "$1@")
	return httpQuery.ReplaceAllString(text, "$1")
}

var (
	userAndPath = regexp.MustCompile(`(?i)^(https?://)([^/\s:@]+)@[^/\s@]+(/[^?]*)?`)
	// A name is too short for a token, or is made of words, as an email address is.
	userName  = regexp.MustCompile(`^(?:[\w.-]{1,11}|[a-z0-9._-]{1,15}|(?:[A-Z]?[a-z]{1,15}\d{0,4}(?:[._-]|%40|$))+)$`)
	tokenName = regexp.MustCompile(`(?i)^(?:gh[pousr]_|github_pat_|gl(?:pat|dt|cbt)-)|token|secret`)
)

// RepositoryURL is like URLs for a URL that someone wrote down for Argo CD, which matches credentials and projects with the user name.
// It keeps a user name that has no password and can't be a token. Use URLs for a clone's origin, whose user is not Argo CD's.
func RepositoryURL(url string) string {
	bare, parts := URLs(url), userAndPath.FindStringSubmatch(url)
	if parts == nil {
		return bare
	}
	// Azure DevOps repeats the organization from the path.
	scheme, user, path := parts[1], parts[2], parts[3]
	if strings.Contains(path+"/", "/"+user+"/") || userName.MatchString(user) && !tokenName.MatchString(user) {
		return scheme + user + "@" + strings.TrimPrefix(bare, scheme)
	}
	return bare
}

// InURLs finds the passwords and tokens in the URLs of text.
func InURLs(text string) (spans []Span) {
	if !strings.Contains(text, "://") || !strings.Contains(text, "@") {
		return nil
	}
	for _, groups := range urlSecret.FindAllStringSubmatchIndex(text, -1) {
		// The group that took no part is at -1.
		if at := (Span{max(groups[2], groups[4]), max(groups[3], groups[5])}); !reference.MatchString(text[at.Start:at.End]) {
			spans = append(spans, at)
		}
	}
	return spans
}
