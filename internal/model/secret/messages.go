package secret

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

var (
	quotedText = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)+\"|'[^']+'|`[^`]+`")
	wordOfText = regexp.MustCompile(`[\pL\pN_]+`)
)

// Hide masks secrets in the error message of a library or a chart. Such a message may quote only a piece of a secret. A short secret is masked
// only where it stands alone, so that the rest of the message stays readable.
func Hide(message string, secrets []string) string {
	const minAnywhere, minPiece, minAlone = 8, 4, 3
	// A default such as "password: password" would take the key's name out of the message.
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "password" || secret == "secret" || secret == "token" })
	var long redact.Set
	long.Declare(slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return len(secret) < minAnywhere })...)
	message = long.HideDeclared(message)
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= minAlone && len(secret) < minAnywhere {
			for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
				if alone, err := regexp.Compile(`(^|[^\pL\pN_.])` + regexp.QuoteMeta(form) + `($|[^\pL\pN_.]|\.(?:$|\s))`); err == nil {
					message = alone.ReplaceAllString(message, "${1}"+redact.Mask+"${2}")
				}
			}
		}
	}
	return quotedText.ReplaceAllStringFunc(message, func(quoted string) string {
		piece := strings.TrimSuffix(quoted[1:len(quoted)-1], "...")
		if len(piece) >= minPiece && slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(secret, piece) }) {
			return quoted[:1] + redact.Mask + quoted[:1]
		}
		return quoted
	})
}

// HideWords masks every word of a secret in a message. It is for a parser that stopped inside the secret, and may name any token of it.
func HideWords(message, secret string) string {
	words := wordOfText.FindAllString(secret, -1)
	return wordOfText.ReplaceAllStringFunc(Hide(message, []string{secret}), func(word string) string {
		if len(word) > 2 && slices.Contains(words, word) {
			return redact.Mask
		}
		return word
	})
}

var (
	// keyWithValue matches a key that has its value in it, as "password:value" does.
	keyWithValue = regexp.MustCompile(`(?s)^([\w./-]+\s*[:=]\s*|[\w./-]+\s+)([^=].*)$`)
	validKey     = regexp.MustCompile(`^[\w.-]+$`)
)

// Keys maps each key that holds a secret to the text that a message may show in its place. A slip such as "password:value", with no space,
// makes a value part of a key.
type Keys map[string]string

// KeysIn finds such keys in decoded YAML or JSON.
func KeysIn(value any) Keys {
	keys := Keys{}
	keys.collect(value, false)
	return keys
}

func (k Keys) collect(value any, inSecret bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			k.collect(item, inSecret)
		}
	case map[string]any:
		hasSecret := false
		for key, item := range value {
			if validKey.MatchString(key) {
				hasSecret = hasSecret || IsKey(value, key)
				k.collect(item, inSecret || IsKey(value, key) || key == "secretGenerator")
			}
		}
		for key, item := range value {
			if validKey.MatchString(key) {
				continue
			}
			k.collect(item, inSecret)
			match, hasNoValue := keyWithValue.FindStringSubmatch(key), item == nil || item == ""
			name := ""
			if match != nil {
				name = strings.TrimRight(match[1], ":= \t")
			}
			switch {
			case match != nil && hasNoValue && (inSecret || IsKey(value, name)),
				match != nil && value["kind"] == "Secret" && (hasNoValue || strings.ContainsAny(match[1], ":=")),
				match != nil && (inSecret || redact.IsSecretKey(name)) && strings.ContainsAny(match[1], ":="):
				k[key] = match[1] + redact.Mask
			case inSecret && hasNoValue, hasSecret && item == nil && match == nil:
				// In brackets, a comma in a value starts a new key.
				k[key] = redact.Mask
			}
		}
	}
}

// Hide returns a message with the keys masked.
func (k Keys) Hide(message string) string {
	for _, key := range slices.SortedFunc(maps.Keys(k), func(a, b string) int { return len(b) - len(a) }) {
		if quoted := strconv.Quote(key); key != "" {
			message = strings.NewReplacer(key, k[key], quoted[1:len(quoted)-1], k[key]).Replace(message)
		}
	}
	return message
}
