// Package credentials finds what a private repository asks for among Argo CD's repository Secrets,
// and gives it to git or to an HTTP client for that repository's host alone.
package credentials

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Set is the Secrets of one file. The nil Set has none.
type Set struct {
	// repositories are for one URL each, and templates for every URL that starts with theirs.
	repositories, templates []*Credential
}

// Credential is what one Secret says. Printing it shows only where it came from.
type Credential struct {
	// secret is the Secret's name, and alias the name by which a chart's dependency may refer to the repository.
	secret, alias, project string
	url                    string
	place                  place

	login
	insecure, plainHTTP bool
}

type login struct {
	username, password, token string
	sshKey                    string
	certificate, key          string
	// unsupported names a way of logging in that needs a cloud's own service.
	unsupported string
}

// Format keeps every verb of fmt from the fields.
func (c Credential) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "the Secret %q", c.secret) }

// place is a URL in the form that Argo CD compares.
type place struct{ scheme, user, host, path string }

var scpLike = regexp.MustCompile(`^([^/:@]+@[^/:@]+)(?::/?|/|$)`)

func parsePlace(address string) (place, bool) {
	address = strings.ToLower(strings.TrimSpace(address))
	if !strings.Contains(address, "://") {
		if scpLike.MatchString(address) {
			address = "ssh://" + scpLike.ReplaceAllString(address, "$1/")
		} else {
			address = "oci://" + address
		}
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return place{}, false
	}
	p := place{scheme: parsed.Scheme, host: parsed.Host, path: strings.TrimSuffix(parsed.Path, ".git")}
	if p.scheme == "ssh" {
		p.user = parsed.User.Username()
	}
	return p, true
}

// covers is stricter than Argo CD, for which https://example.com is also the start of https://example.com.elsewhere.org.
func (p place) covers(other place) bool {
	return p.scheme == other.scheme && p.user == other.user && p.host == other.host && strings.HasPrefix(other.path+"/", p.path)
}

func (p place) equals(other place) bool {
	trim := func(p place) place {
		p.path = strings.TrimSuffix(strings.TrimRight(p.path, "/"), ".git")
		return p
	}
	return trim(p) == trim(other)
}

// For returns what Argo CD would use for a repository, or nil. A URL without a scheme is a registry's, unless it is SSH's user@host:path.
func (s *Set) For(address string) *Credential {
	wanted, ok := parsePlace(address)
	if s == nil || !ok {
		return nil
	}
	own := s.repository(func(c *Credential) bool { return c.place.equals(wanted) })
	if own != nil && own.login != (login{}) {
		return own
	}
	var longest *Credential
	for _, c := range s.templates {
		if c.place.covers(wanted) && (longest == nil || len(c.place.path) > len(longest.place.path)) {
			longest = c
		}
	}
	switch {
	case own != nil && longest != nil:
		inherited := *longest
		inherited.insecure = own.insecure
		return &inherited
	case own == nil && longest == nil && wanted.scheme == "oci":
		// A login to a registry serves the paths above and below it.
		return s.repository(func(c *Credential) bool { return c.place.covers(wanted) || wanted.covers(c.place) })
	}
	return cmp.Or(own, longest)
}

// repository prefers a Secret that isn't one project's.
func (s *Set) repository(matches func(*Credential) bool) (found *Credential) {
	for _, c := range s.repositories {
		if matches(c) && (found == nil || found.project != "" && c.project == "") {
			found = c
		}
	}
	return found
}

// URLOf returns the URL of the repository that a Secret gives a name to, or "".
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

// HasLogin reports whether c takes the place of git's or Helm's own credentials.
func (c *Credential) HasLogin() bool {
	return c != nil && cmp.Or(c.password, c.token, c.sshKey, c.certificate) != ""
}

// user defaults as in Argo CD, to the name that GitHub wants beside a token.
func (c *Credential) user() string { return cmp.Or(c.username, "x-access-token") }

func (c *Credential) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(c.user() + ":" + c.password))
}

// authorization is the value of HTTP's header, or "".
func (c *Credential) authorization() string {
	switch {
	case c.token != "":
		return "Bearer " + c.token
	case c.password != "":
		return "Basic " + c.basic()
	}
	return ""
}

// Explain adds to a failure which Secret was used, and cuts from it whatever of that a server has echoed.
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
