package secret

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// Credential is a part of a Secret that no other object should repeat. Most Secrets also have parts that rightly appear
// elsewhere, such as host names, user names and certificates.
type Credential struct {
	// Key is the Secret's key that has it.
	Key   string
	value string
	// isDistinctive is false for a value such as "postgres", which is a copy only where it is used as a password.
	isDistinctive bool
}

var (
	// settingShape matches the values that are something other than a password, however mixed they are: paths, addresses, versions and flags.
	settingShape = regexp.MustCompile(`^\.{0,2}(?:/[\w.-]+){2,}/?$|://|^arn:|^git@|^--?[A-Za-z]+[:=.]|^-Xm|^v?\d+\.\d+|^\w+=\w.*[,;]\w+=|` +
		`^[\w.+-]+(?:@[\w-]+)?(?:\.[a-z0-9-]+)*\.[a-z]+(?:[,/]|$)|^[\w.-]+:\d+(?:[,/]|$)`)
	// twoParts matches a password after a scheme or a user name, as a header or a .pgpass file has it.
	twoParts = regexp.MustCompile(`(?m)^(?:(?i:bearer|basic|token) |[\w.@-]+:|(?:[^:\s]+:){4})([^\s:/][^\s:]*)\r?$|\blogin\s+\S+\s+password\s+(\S+)`)
	urlPath  = regexp.MustCompile(`^https?://[^/\s]+(/\S+)$`)
	pathWord = regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// isOpaque reports whether a value is one word that has no meaning to a reader.
func isOpaque(value string) bool {
	// Random base64 may have the slashes of a path.
	if len(value) >= shortestEncoding && fromBase64(value) != value && hasEveryClass(value) && !isPlainName(value) {
		return !strings.Contains(value, "\n")
	}
	return !strings.ContainsAny(value, " \t\n") && !settingShape.MatchString(value) && (!strings.ContainsAny(value, `"[`) || !json.Valid([]byte(value)))
}

// credentials returns what is secret in an entry, going by its key and its shape. isAlone is true if its Secret has no other entry.
func (e entry) credentials(isAlone bool) (found []Credential) {
	const shortest, shortestPassphrase, shortestUnnamed, shortestInText = 4, 12, 16, 20
	add := func(value string, isDistinctive bool) {
		if len(value) >= shortest && value != e.key {
			found = append(found, Credential{e.key, value, isDistinctive})
		}
	}
	addPassword := func(value string) {
		add(value, isUnguessable(value) || len(value) >= shortestPassphrase || len(value) >= 6 && hasEveryClass(value))
	}
	text := strings.TrimSpace(e.text)
	for _, password := range e.passwordsInside() {
		addPassword(password)
	}
	isNamed, isOneLine := redact.IsCredentialKey(e.key), !strings.Contains(text, "\n")
	switch {
	case isPublicKey(text) || isReference(text) || redact.IsPublicKey(e.key):
	case e.text == e.written && e.isBinary():
		add(text, len(text) >= shortestUnnamed || isNamed && isUnguessable(text))
	case isNamed && (!isOneLine || strings.Contains(text, "://")):
		// A file of credentials, or a webhook's URL.
		for _, w := range word.FindAllString(publicBlock.ReplaceAllString(text, ""), -1) {
			if len(w) >= shortestInText && seemsRandom(w) && !strings.Contains(text, "-----BEGIN") {
				add(w, true)
			}
		}
		if !isOneLine {
			add(text, len(text) >= shortestInText)
		}
	case !isNamed && isGeneratedText(text):
		add(text, true)
	case !isOneLine || notCredential.MatchString(text) && (isPlainName(text) || !isOpaque(text) || !isUnguessable(text)):
	case isNamed:
		addPassword(text)
		if decoded := readableOrEmpty(fromBase64(text)); isUnguessable(decoded) {
			add(decoded, true)
		}
	default:
		// If a Secret has one value, that is what it is for.
		isPhrase := (isAlone || strings.EqualFold(e.key, "value")) && len(text) >= shortestUnnamed && !settingShape.MatchString(text) && !json.Valid([]byte(text))
		isRandom := isOpaque(text) && isUnguessable(text) && (len(text) >= shortestPassphrase || hasEveryClass(text))
		add(text, isPhrase || isRandom)
	}
	return found
}

// isGeneratedText reports whether text has several words, of which one was generated, and is no setting, JSON or PEM.
func isGeneratedText(text string) bool {
	return strings.ContainsAny(text, " \t\n") && len(redact.GeneratedWords(text)) > 0 &&
		!settingShape.MatchString(text) && !strings.Contains(text, "-----BEGIN") && !json.Valid([]byte(text))
}

// isBinary reports whether the entry is base64 of something other than text. A password that was never encoded may look so too.
func (e entry) isBinary() bool {
	return e.at != nil && e.at.parent.name() == "data" && fromBase64(e.written) != e.written
}

// passwordsInside returns those in a URL, a header or a file.
func (e entry) passwordsInside() (passwords []string) {
	text := strings.TrimSpace(e.text)
	for _, c := range credentialsIn(text) {
		passwords = append(passwords, c.value)
		// A registry's auth is a user and a password in base64.
		if _, password, isPair := strings.Cut(readableOrEmpty(fromBase64(c.value)), ":"); isPair {
			passwords = append(passwords, password)
		}
	}
	for _, match := range twoParts.FindAllStringSubmatch(text, -1) {
		password, isLabelled := match[1]+match[2], strings.Contains(match[0], " ")
		isRandom := isOpaque(password) && isUnguessable(password) && (isLabelled || hasEveryClass(password))
		if isRandom && !isReference(password) && !redact.IsPublicKey(e.key) && !strings.HasPrefix(match[0], "git@") {
			passwords = append(passwords, password)
		}
	}
	if match := urlPath.FindStringSubmatch(text); match != nil {
		// Hex and UUIDs also identify accounts and tenants.
		isHook := strings.Contains(text, "hook") || strings.Contains(text, "ping.")
		passwords = append(passwords, slices.DeleteFunc(pathWord.FindAllString(match[1], -1), func(w string) bool {
			return isPlainName(w) || !isHook && (!hasEveryClass(w) || !seemsRandom(w))
		})...)
	}
	return passwords
}

func hasEveryClass(value string) bool {
	return value != strings.ToLower(value) && value != strings.ToUpper(value) && strings.ContainsAny(value, "0123456789")
}
