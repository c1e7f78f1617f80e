// Package credentials reads Argo CD's repository Secrets and finds the one for a URL.
// It configures git or an HTTP client to send the credentials only to that repository's host.
package credentials

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// Set holds the Secrets of one file. A nil Set is empty.
type Set struct {
	// repositories each match one URL. templates (repo-creds) match every URL that starts with theirs.
	repositories, templates []*Credential
}

// Credential is the content of one Secret. Printing it shows only the Secret's name.
type Credential struct {
	// secret is the Secret's name. alias is the name that a chart dependency can use for the repository.
	secret, alias, project string
	url                    string
	location               location

	login
	insecure, plainHTTP bool
}

type login struct {
	username, password, token string
	sshKey                    string
	certificate, key          string
	// unsupported names a login method that needs a cloud provider's service, which Sluice doesn't call.
	unsupported string
}

// Format prints only the Secret's name, so that no fmt verb can reveal the fields.
func (c Credential) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "the Secret %q", c.secret) }

// location is a URL, normalized the way Argo CD compares URLs.
type location struct{ scheme, user, host, path string }

var scpLike = regexp.MustCompile(`^([^/:@]+@[^/:@]+)(?::/?|/|$)`)

func parseLocation(address string) (location, bool) {
	address = lowerASCII(strings.TrimSpace(address))
	if !strings.Contains(address, "://") {
		if scpLike.MatchString(address) {
			address = "ssh://" + scpLike.ReplaceAllString(address, "$1/")
		} else {
			address = "oci://" + address
		}
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return location{}, false
	}
	l := location{scheme: parsed.Scheme, host: parsed.Host, path: strings.TrimSuffix(parsed.Path, ".git")}
	if l.scheme == "ssh" {
		l.user = parsed.User.Username()
	}
	return l, true
}

// lowerASCII is not strings.ToLower, which turns İ into i. A host with that letter is another host, which anyone may register.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, text)
}

// covers reports whether l is a prefix of other. Unlike in Argo CD, https://example.com doesn't match https://example.com.other.org.
func (l location) covers(other location) bool {
	return l.scheme == other.scheme && l.user == other.user && l.host == other.host && strings.HasPrefix(other.path+"/", l.path)
}

func (l location) equals(other location) bool {
	trim := func(l location) location {
		l.path = strings.TrimSuffix(strings.TrimRight(l.path, "/"), ".git")
		return l
	}
	return trim(l) == trim(other)
}

// For returns the Credential that Argo CD would use for a URL, or nil. A URL with no scheme is OCI, unless it is user@host:path.
func (s *Set) For(address string) *Credential {
	wanted, ok := parseLocation(address)
	if s == nil || !ok {
		return nil
	}
	exact := s.repository(func(c *Credential) bool { return c.location.equals(wanted) })
	if exact != nil && exact.login != (login{}) {
		return exact
	}
	var longest *Credential
	for _, c := range s.templates {
		if c.location.covers(wanted) && (longest == nil || len(c.location.path) > len(longest.location.path)) {
			longest = c
		}
	}
	switch {
	case exact != nil && longest != nil:
		inherited := *longest
		inherited.insecure = exact.insecure
		return &inherited
	case exact == nil && longest == nil && wanted.scheme == "oci":
		// A registry login also applies to the paths above and below its URL.
		return s.repository(func(c *Credential) bool { return c.location.covers(wanted) || wanted.covers(c.location) })
	}
	return cmp.Or(exact, longest)
}

// repository returns a matching Secret. It prefers one that is not scoped to a project.
func (s *Set) repository(matches func(*Credential) bool) (found *Credential) {
	for _, c := range s.repositories {
		if matches(c) && (found == nil || found.project != "" && c.project == "") {
			found = c
		}
	}
	return found
}

// URLOf returns the URL of the repository whose Secret sets name to alias, or "" if there is none.
func (s *Set) URLOf(alias string) string {
	if s == nil || alias == "" {
		return ""
	}
	c := s.repository(func(c *Credential) bool { return c.alias == alias })
	switch {
	case c == nil:
		return ""
	case !strings.Contains(c.url, "://"):
		return "oci://" + c.url
	}
	return c.url
}

// AddTo makes secrets mask every password, token and private key.
func (s *Set) AddTo(secrets *redact.Set) {
	if s == nil {
		return
	}
	for _, c := range slices.Concat(s.repositories, s.templates) {
		for _, value := range []string{c.password, c.token, c.sshKey, c.key} {
			secrets.AddCredential(value)
		}
	}
}

// HasLogin reports whether c has a login, which then replaces git's or Helm's own credentials.
func (c *Credential) HasLogin() bool {
	return c != nil && cmp.Or(c.password, c.token, c.sshKey, c.certificate) != ""
}

// user returns the username. As in Argo CD, the default is the name that GitHub expects with a token.
func (c *Credential) user() string { return cmp.Or(c.username, "x-access-token") }

func (c *Credential) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(c.user() + ":" + c.password))
}

// authorization returns the value of the Authorization header, or "".
func (c *Credential) authorization() string {
	switch {
	case c.token != "":
		return "Bearer " + c.token
	case c.password != "":
		return "Basic " + c.basic()
	}
	return ""
}

// Explain adds the Secret's name to an error, and masks any password or token that the server echoed.
func (c *Credential) Explain(cause error) error {
	if c == nil || cause == nil {
		return cause
	}
	message := cause.Error()
	for _, secret := range []string{c.basic(), c.token, c.password} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "…")
		}
	}
	if c.unsupported != "" && !c.HasLogin() {
		return fmt.Errorf("%s (%v has %s, which Sluice can't log in with)", message, c, c.unsupported)
	}
	return fmt.Errorf("%s (with %v)", message, c)
}
