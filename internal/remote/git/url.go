package git

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// AbsoluteURL resolves a URL that is a relative path against dir. As in git, anything with a colon is not a path.
func AbsoluteURL(dir, url string) string {
	if strings.Contains(url, ":") || filepath.IsAbs(url) {
		return url
	}
	return filepath.Join(dir, url)
}

// SameURL reports whether two URLs differ only in credentials or in a final slash or .git.
func SameURL(a, b string) bool {
	bare := func(url string) string { return strings.TrimSuffix(strings.TrimRight(redact.URLs(url), "/"), ".git") }
	return bare(a) == bare(b)
}

var transport = regexp.MustCompile(`^(?:[a-z+]+://)?(?:[^/@]*@)?([^/:]*)(?::\d+/|:/?|/)`)

// SameRepository is like SameURL, but also ignores the protocol: SSH, HTTPS or file.
func SameRepository(a, b string) bool {
	withoutProtocol := func(url string) string { return strings.ToLower(transport.ReplaceAllString(redact.URLs(url), "$1/")) }
	return SameURL(withoutProtocol(a), withoutProtocol(b))
}
