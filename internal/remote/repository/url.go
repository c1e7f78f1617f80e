package repository

import (
	"regexp"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/remote/git"
)

var scpLike = regexp.MustCompile(`^([^/:@]*@[^/:]*):/?`)

// Normalize returns the same string for all URLs that Argo CD treats as one repository. It removes credentials.
func Normalize(url string) string {
	url = strings.ToLower(redact.URLs(strings.TrimSpace(url)))
	url = strings.TrimPrefix(scpLike.ReplaceAllString(url, "$1/"), "ssh://")
	return strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
}

// Same reports whether two URLs name one repository. It ignores the protocol: people clone over SSH what Argo CD reads over HTTPS.
func Same(a, b string) bool {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	if a == "" || b == "" {
		return false
	}
	return Normalize(a) == Normalize(b) || scheme(a) != scheme(b) && git.SameRepository(a, b)
}

func scheme(url string) string {
	if name, _, found := strings.Cut(url, "://"); found {
		return strings.ToLower(name)
	}
	return ""
}
