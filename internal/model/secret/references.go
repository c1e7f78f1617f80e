package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// reference matches what something else fills in or decrypts: an action of Go templates, Jinja, Kyverno or Open Cluster
	// Management, a variable, a placeholder, a path in a secret store, or ciphertext.
	reference = regexp.MustCompile(`(?s)\$?\{\{.*?\}\}|\{%.*?%\}|\$\{[\w.:-]+\}|\$\([A-Z_]+\)|^\$[a-z_]+$|<path:[^<>]+>|` +
		`(?:>>)?\b(?:vault|bao):[^\s#]+#\S+|\bvault:v\d+:\S+|\bref\+[a-z0-9]+://\S+|\bop://\S+|ENC\[[^\]]+\]|` +
		`^\$ANSIBLE_VAULT;[\w.;-]+[\s0-9a-f]+$|-----BEGIN (?:AGE ENCRYPTED FILE|PGP MESSAGE)-----.*?-----END [A-Z ]+-----`)
	// looseReference matches what a generated password may also have by chance, so it counts only as a word of its own.
	looseReference = regexp.MustCompile(`\$\{[^{}]+\}|\$\([^()]+\)|\$[A-Z][A-Z0-9_]+|<[+A-Za-z][^<>\n=]*>`)
	// A Kyverno pattern, or a value that was masked.
	wildcards = regexp.MustCompile(`^[?*]+$`)
	// encodingAction is an action that only encodes or quotes a literal.
	encodingAction = regexp.MustCompile(`\{\{-?(?:hub)?\s*(?:(?:b64enc|base64enc|print|printf "%s"|base64_encode\()\s*)?(?:"([^"{}]+)"|'([^'{}]+)')\)?` +
		`(?:\s*\|\s*(?:b64enc|base64enc|quote|toLiteral|protect))*\s*(?:hub)?-?\}\}`)
	publicBlock = regexp.MustCompile(`(?s)-----BEGIN (?:[A-Z0-9 ]*(?:CERTIFICATE|PUBLIC KEY)[A-Z ]*|X509 CRL|DH PARAMETERS)-----.*?-----END [A-Z0-9 ]+-----|` +
		`(?m:^[^\n]*\b(?:ssh-(?:rsa|ed25519|dss)|ecdsa-sha2-\w+) AAAA[^\n]*$|^#[^\n]*$)`)
	word = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// fallback matches a variable or an action that has a literal to use if nothing else gives a value.
var fallback = regexp.MustCompile(`\$\{\w+:?[-=]([^\s{}$]+)\}|\{\{[^{}]*\bdefault[ (]\s*["']([^\s"'{}]+)["'][^{}]*\}\}`)

// withoutEncodingActions replaces each action that only stands for a literal with that literal.
func withoutEncodingActions(text string) string {
	if !strings.Contains(text, "{{") && !strings.Contains(text, "${") {
		return text
	}
	return fallback.ReplaceAllStringFunc(encodingAction.ReplaceAllString(text, "$1$2"), func(action string) string {
		if literal := fallback.ReplaceAllString(action, "$1$2"); isOpaque(literal) && isUnguessable(literal) && hasEveryClass(literal) {
			return literal
		}
		return action
	})
}

// isReference reports whether a value gets all that is secret in it from elsewhere. It may have text around its references,
// as a URL or a configuration file has, unless that text holds a credential of its own.
func isReference(value string) bool {
	value = withoutEncodingActions(strings.TrimSpace(value))
	rest := withoutReferences(value)
	if rest == value {
		return wildcards.MatchString(value)
	}
	isPassword := func(part string) bool { return len(part) >= 12 && isUnguessable(strings.Trim(part, "-_.:/@")) }
	if isOpaque(rest) && !strings.ContainsAny(rest[:1], "/{[") && slices.ContainsFunc(strings.Split(rest, filled), isPassword) {
		return false
	}
	return len(credentialsIn(value)) == 0 && !slices.ContainsFunc(word.FindAllString(rest, -1), func(w string) bool { return len(w) >= 16 && seemsRandom(w) })
}

// referenceMarks are the cheap test before the patterns for references.
var referenceMarks = []string{"{{", "{%", "$", "<", "vault:", "bao:", "ref+", "op://", "ENC[", "BEGIN AGE", "BEGIN PGP"}

func withoutReferences(text string) string {
	if !slices.ContainsFunc(referenceMarks, func(mark string) bool { return strings.Contains(text, mark) }) {
		return text
	}
	text = reference.ReplaceAllLiteralString(text, filled)
	isEdge := func(at int) bool {
		return at < 0 || at >= len(text) || strings.IndexByte(" \t\r\n\"'=:/@,;.-?&"+filled, text[at]) >= 0
	}
	// In XML, <password> is a tag.
	isXML := strings.Contains(text, "</")
	var rest strings.Builder
	done := 0
	for _, at := range looseReference.FindAllStringIndex(text, -1) {
		if isEdge(at[0]-1) && isEdge(at[1]) && (text[at[0]] != '<' || !isXML) {
			rest.WriteString(text[done:at[0]] + filled)
			done = at[1]
		}
	}
	return rest.String() + text[done:]
}

// isPublicKey reports whether a value has only certificates and public keys.
func isPublicKey(value string) bool {
	return (strings.Contains(value, "-----BEGIN") || strings.Contains(value, " AAAA")) && strings.TrimSpace(publicBlock.ReplaceAllString(value, "")) == ""
}
