package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// credential is a password or the like, with the name that it is given.
type credential struct{ name, value string }

var (
	userInfo = regexp.MustCompile(`(?:://[^\s/:@]*:([^\s/"']+)@|://([^\s/:@"']{20,})@|(?:^|[\s"'=])[\w.-]+:([^\s/"']+)@(?:tcp|unix)\()`)
	setting  = regexp.MustCompile(`([A-Za-z][\w.-]*)["']?(?:[ \t]*(?:=>|[:=>])[ \t]*|[ \t]+)`)
	// settingValue follows a setting's name.
	settingValue = regexp.MustCompile(`^(?:"(?i:bearer |basic |token )?([^"\n]*)"|'(?i:bearer |basic |token )?([^'\n]*)'|(?i:bearer |basic )?([^\s"',;&<]+))`)
	// notCredential matches switches, numbers, paths and the start of a block.
	notCredential = regexp.MustCompile(`(?i)^(?:true|false|yes|no|on|off|null|nil|none|required|optional|enabled|disabled|\d{1,5}[a-z]?|[|>][+-]?|[{\[].*|[*~]+|\.{0,2}/[\w./-]*|https?://[^@?]*)$`)
)

// credentialsIn finds the passwords in a URL, a connection string, a command line or a configuration file.
func credentialsIn(text string) (found []credential) {
	// Most large values are one certificate, one key or one long word.
	if !strings.ContainsAny(strings.TrimRight(text, "=\n"), ":=> \t") || strings.HasPrefix(text, "-----BEGIN") && !strings.Contains(text, ":") {
		return nil
	}
	text = withoutReferences(text)
	add := func(name, value string) {
		if value != "" && !strings.Contains(value, filled) && !notCredential.MatchString(value) {
			found = append(found, credential{name, value})
		}
	}
	for _, match := range userInfo.FindAllStringSubmatch(text, -1) {
		password := strings.Join(match[1:], "")
		add("password", password)
		if plain, err := url.PathUnescape(password); err == nil && plain != password {
			add("password", plain)
		}
	}
	done := 0
	for _, match := range setting.FindAllStringSubmatchIndex(text, -1) {
		name, before := text[match[2]:match[3]], text[max(0, match[2]-2):match[2]]
		// In prose, any word may follow "password".
		isAssigned := strings.ContainsAny(text[match[3]:match[1]], ":=>") || before == "--" || slices.Contains([]string{"requirepass", "masterauth"}, name)
		if match[0] < done || !isAssigned || !redact.IsCredentialKey(name) {
			continue
		}
		if value := settingValue.FindStringSubmatch(text[match[1]:]); value != nil {
			if literal := strings.Join(value[1:], ""); !redact.IsVagueKey(name) || isUnguessable(literal) {
				add(name, literal)
				done = match[1] + len(value[0])
			}
		}
	}
	return found
}

// plainName matches names, host names, addresses and paths: words of one case, with at most a number at their end.
var plainName = regexp.MustCompile(`^/?(?:(?:(?:[a-z]+\d{0,2}[a-z]?|\d+|v\d\w*)(?:[-_.:/@ ]+|$))+|(?:(?:[A-Z]+\d{0,2}|\d+)(?:[-_. ]+|$))+|(?:[A-Z]?[a-z]{2,}[./]?)+)$`)

// isUnguessable reports whether a value is unlikely to be anything but a credential.
func isUnguessable(value string) bool { return len(value) >= 8 && !isPlainName(value) }

// unpronounceable matches a long word of random letters.
var unpronounceable = regexp.MustCompile(`^[a-z]*[b-df-hj-np-tv-xz]{5}[a-z]*$`)

func isPlainName(value string) bool {
	return plainName.MatchString(value) && (len(value) < 16 || !unpronounceable.MatchString(value))
}
