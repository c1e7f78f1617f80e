package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// secretWord ends a name, or comes before words that say nothing.
	secretWord = regexp.MustCompile(`(?:password|passwd|passphrase|secret|token|credential|apikey|accesskey|secretkey|privatekey|masterkey|requirepass|masterauth|` +
		`(?:^| )(?:pass|pwd|pw|auth|creds|key|salt|pepper|cookie|seed|psk|pin|sig|authorization|webhook|webhook url|key base|license|licence))s?` +
		`(?: (?:\d+|value|data|string|txt|b64|base64|hash|old|new|prod|production|admin|root))*$`)
	// referenceWord marks the name of a Secret or of its key, and keys that are public.
	referenceWord = regexp.MustCompile(`(?:^| )(?:existing|use|enable|require|allow|automount|create) |(?:pull|tls|cert|ca) ?secrets?$|` +
		`(?:public|pub|site|publishable|topology|label|partition|sort|primary|cache|prefix|password|username|user|token|host) keys?$`)
	publicWord = regexp.MustCompile(`(?:username|hostname|dbname|(?:^| )(?:user|login|account|name|host|server|address|addr|port|url|uri|endpoint|domain|database|db|schema|` +
		`type|mode|kind|driver|provider|engine|protocol|scheme|method|region|zone|bucket|container|project|tenant|org|organization|namespace|cluster|realm|issuer|audience|scope|` +
		`id|arn|role|email|from|sender|path|dir|file|prefix|version|image|registry|repo|repository|branch|channel|topic|queue|index|env|environment|timeout|` +
		`enabled|insecure|ssl|sslmode|tls|ca|crt|cert|certificate|pub|public key|trust ?store(?: \w+)?|der|dn|oci|lfs|proxy))s?$`)
)

// wordsOf splits a name such as DB_PASSWORD or clientSecret into lower-case words.
func wordsOf(name string) string {
	return strings.ToLower(strings.Join(word.FindAllString(wordStart.ReplaceAllString(name, "$1 $2"), -1), " "))
}

// isSecretName reports whether a key's name says that its value is a credential.
func isSecretName(name string) bool {
	words := wordsOf(name)
	return secretWord.MatchString(words) && !referenceWord.MatchString(words)
}

// isPublicName reports whether a key's name says that its value is a setting, such as a host or a user name.
func isPublicName(name string) bool {
	return !isSecretName(name) && publicWord.MatchString(wordsOf(name))
}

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
	for _, match := range setting.FindAllStringSubmatchIndex(text, -1) {
		name, before := text[match[2]:match[3]], text[max(0, match[2]-2):match[2]]
		// In prose, any word may follow "password".
		isAssigned := strings.ContainsAny(text[match[3]:match[1]], ":=>") || before == "--" || slices.Contains([]string{"requirepass", "masterauth"}, name)
		if !isAssigned || !isSecretName(name) {
			continue
		}
		if value := settingValue.FindStringSubmatch(text[match[1]:]); value != nil {
			if literal := strings.Join(value[1:], ""); !isVagueName(name) || isUnguessable(literal) {
				add(name, literal)
			}
		}
	}
	return found
}

// isVagueName reports whether a name is as often that of a reference as of a credential.
func isVagueName(name string) bool {
	words := wordsOf(name)
	return vagueWord.MatchString(words) && !strings.HasSuffix(words, "client secret") && !strings.HasSuffix(words, "api key")
}

var (
	vagueWord = regexp.MustCompile(`(?:^| )(?:key|secret|auth|authorization|credential|cookie|seed|license|licence|webhook)s?$|(?:proxy|fastcgi|uwsgi|grpc) pass$`)
	// plainName matches names, host names, addresses and paths: words of one case, with at most a number at their end.
	plainName = regexp.MustCompile(`^/?(?:(?:(?:[a-z]+\d{0,2}[a-z]?|\d+|v\d\w*)(?:[-_.:/@ ]+|$))+|(?:(?:[A-Z]+\d{0,2}|\d+)(?:[-_. ]+|$))+|(?:[A-Z]?[a-z]{2,}[./]?)+)$`)
)

// isUnguessable reports whether a value is unlikely to be anything but a credential.
func isUnguessable(value string) bool { return len(value) >= 8 && !plainName.MatchString(value) }
