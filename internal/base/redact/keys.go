package redact

import (
	"regexp"
	"strings"
)

// This file is the one place that judges a key by its name. The patterns match the result of keyWords.

// plainEnding is what may follow the word that decides, as in PASSWORD_2 and token.txt.
const plainEnding = `s?\d*(?: (?:\d+|value|data|string|txt|b64|base64|hash|old|new|prod|production|admin|root))*$`

var (
	secretKey = regexp.MustCompile(`(?:pass(?: ?word|wd| ?phrase)?|pwd|token|secret|secret id|credential|masterauth|` +
		`(?:api|access|private|secret|master|license|encryption|signing|tls|ssh) ?key)` + plainEnding)
	possibleKey = regexp.MustCompile(`(?:^| )(?:pw|bindpw|auth|creds|key|salt|pepper|cookie|seed|psk|pin|sig|authorization|webhook|webhook url|key base|licen[cs]e)` + plainEnding)
	// These keys hold the name of a Secret, not its data.
	referenceKey = regexp.MustCompile(`(?:^| )existing|pull ?secrets?$`)
	// These only end like a secret's key.
	lookalikeKey = regexp.MustCompile(`(?:by|com|(?:proxy|fastcgi|uwsgi|grpc) )pass$|` +
		`(?:public|pub|site|publishable|topology|label|partition|sort|primary|cache|prefix|password|username|user|token|host) keys?$`)
	// These are as often a switch, a reference or a setting as a credential.
	vagueKey = regexp.MustCompile(`(?:^| )(?:use|enable|require|allow|automount|create) |` +
		`(?:^| )(?:key|secret|secret id|auth|authorization|credential|cookie|seed|licen[cs]e|webhook)s?$`)
	publicKey = regexp.MustCompile(`(?:name|user|host|(?:^| )(?:login|account|namespace|server|address|addr|port|url|uri|endpoint|domain|database|db|schema|` +
		`type|mode|level|kind|driver|provider|engine|protocol|scheme|method|mechanism|region|zone|bucket|container|project|tenant|org|organization|cluster|realm|issuer|audience|scope|` +
		`id|arn|role|e?mail|from|sender|path|dir|file|prefix|version|image|tag|registry|repo|repository|remote|branch|commit|revision|checksum|channel|topic|queue|index|` +
		`env|environment|timeout|tz|timezone|lang|locale|opt|option|arg|flag|model|subnet|vpc|` +
		`enabled|insecure|ssl|sslmode|tls|ca|crt|cert|certificate|pub|public key|trust ?store(?: \w+)?|der|dn|oci|lfs|proxy))s?$`)
)

// keyWords splits a name such as DB_PASSWORD or clientSecret into lower-case words.
func keyWords(key string) string {
	words := make([]byte, 0, len(key)+4)
	for i := range len(key) {
		c := key[i]
		if !isLetter(c) && !isDigit(c) {
			continue
		}
		if len(words) > 0 {
			before := key[i-1]
			if !isLetter(before) && !isDigit(before) || 'A' <= c && c <= 'Z' && (before < 'A' || before > 'Z') {
				words = append(words, ' ')
			}
		}
		words = append(words, c|0x20)
	}
	return string(words)
}

func isMeant(words string) bool {
	return !referenceKey.MatchString(words) && !lookalikeKey.MatchString(words)
}

// IsSecretKey reports whether a key's name says that its value is secret, as "adminPassword" does and "existingSecret" doesn't.
func IsSecretKey(key string) bool {
	words := keyWords(key)
	return secretKey.MatchString(words) && isMeant(words)
}

// IsCredentialKey is IsSecretKey for the keys of a Secret, where words such as "auth", "salt" and "key" name a secret too.
func IsCredentialKey(key string) bool {
	words := keyWords(key)
	return (secretKey.MatchString(words) || possibleKey.MatchString(words)) && isMeant(words)
}

// IsVagueKey reports whether a key such as "tlsSecret" or "auth" has a name or a setting as often as a credential.
func IsVagueKey(key string) bool {
	words := keyWords(key)
	return vagueKey.MatchString(words) && !strings.HasSuffix(words, "client secret") && !strings.HasSuffix(words, "api key")
}

// IsPublicKey reports whether a key's name says that its value is no secret even in a Secret, as "host" and "username" do.
func IsPublicKey(key string) bool {
	return publicKey.MatchString(keyWords(key)) && !IsCredentialKey(key)
}
