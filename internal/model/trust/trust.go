// Package trust names what a revision may ask of the machine that Sluice runs on. A revision that is not merged, such as
// a pull request, gets only what the source branch asks for too. docs/threat-model.md has the whole picture.
package trust

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const (
	// RuleCommand is for a tool that was not run.
	RuleCommand = "exec-untrusted"
	// RuleAccess is for anything else that was refused.
	RuleAccess = "access-untrusted"
)

// Kind is what an Access is for. Its values appear in messages.
type Kind string

// The kinds of Access.
const (
	Command     Kind = "command"
	Script      Kind = "script"
	Container   Kind = "container block"
	Repository  Kind = "local repository"
	File        Kind = "local path"
	KubeContext Kind = "kube context"
	Variable    Kind = "environment variable"
)

// Access is one thing that a revision asks for. Two revisions ask for the same thing if their Accesses are equal.
type Access struct {
	Kind Kind
	// Name is a path, a URL or a name. A path outside the repository is absolute.
	Name string
	// Content identifies what else must be the same, such as a command's settings or a script's text.
	Content string
}

// Check returns nil if an Access is allowed. Otherwise the error's text is a clause that says why not.
// A nil Check allows everything.
type Check func(Access) error

// Allow returns a finding if a is not allowed.
func (c Check) Allow(a Access) error {
	if c == nil {
		return nil
	}
	why := c(a)
	if why == nil {
		return nil
	}
	f := finding.Errorf(RuleAccess, "the %s %s was not used, because %v", a.Kind, redact.URLs(a.Name), why).
		Fix("If you trust this revision, pass --trust.")
	f.Final = true
	return f
}

// AllowURL is Allow for a repository's URL. Only one that may be on this machine needs permission.
func (c Check) AllowURL(url string) error {
	if !MayBeLocal(url) {
		return nil
	}
	return c.Allow(Access{Kind: Repository, Name: url})
}

var (
	serverURL = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://[^/]`)
	// To git, host:path is SSH unless a slash comes before the colon. One letter is a Windows drive, and a second colon names a helper.
	scpLike = regexp.MustCompile(`^(?:[^/\\:]{2,}|[^/\\:]*\[[^/\]]+\]):(?:$|[^:/]|/$|/[^/])`)
)

// MayBeLocal is false only for a URL that surely names a server.
func MayBeLocal(url string) bool {
	// git's insteadOf may map a server to a folder, which .. would leave.
	segments := strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(url), "%2e", "."), func(r rune) bool { return strings.ContainsRune(`/\:%`, r) })
	if slices.Contains(segments, "..") {
		return true
	}
	if match := serverURL.FindStringSubmatch(url); match != nil {
		return slices.Contains(strings.Split(strings.ToLower(match[1]), "+"), "file")
	}
	return !scpLike.MatchString(url) || strings.HasPrefix(strings.ToLower(url), "file:")
}
