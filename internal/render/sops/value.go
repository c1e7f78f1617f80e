package sops

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// kind is the type that SOPS records with a value.
type kind string

const (
	kindString kind = "str"
	kindInt    kind = "int"
	kindFloat  kind = "float"
	kindBool   kind = "bool"
	kindTime   kind = "time"
)

// Value is one encrypted value.
type Value struct {
	File string
	Line int
	// Key is nil if the value is the whole file.
	Key        []string
	Ciphertext string
	// Text is the decrypted value. Until the file is decrypted, it is a placeholder of the same type.
	Text string

	kind kind
	// size is the length of the decrypted value, which the ciphertext shows.
	size     int
	isPublic bool
	document int
	at       span
}

var ciphertext = regexp.MustCompile(`^ENC\[AES256_GCM,data:([\w+/=]+),iv:[\w+/=]+,tag:[\w+/=]+,type:(str|bytes|int|float|bool|time)\]$`)

func parseValue(text string) *Value {
	match := ciphertext.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	v := &Value{Ciphertext: text, kind: kind(match[2]), size: len(strings.TrimRight(match[1], "=")) * 3 / 4}
	if v.Text = v.Stamp(); v.kind == kindInt {
		// A number of the same length is likely to be in range.
		v.Text = v.Text[:max(1, min(v.size, len(v.Text)))]
	}
	return v
}

func hexDigest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Stamp returns text of the value's type that changes when the value does, and is made from the ciphertext alone.
func (v *Value) Stamp() string {
	digest := sha256.Sum256([]byte(v.Ciphertext))
	digits := fmt.Sprintf("%03d%03d%03d", digest[0], digest[1], digest[2])[1:]
	switch v.kind {
	case kindBool:
		// SOPS encrypts True or False, and doesn't pad it.
		return fmt.Sprint(v.size == len("True"))
	case kindInt:
		return "1" + digits
	case kindFloat:
		return "1." + digits
	case kindTime:
		return "2000-01-01T00:00:00." + digits + "Z"
	}
	// This is valid as a name, a label and a host. These letters also make it the base64 of plain text.
	text := []byte("encr")
	for i, b := range digest[:12] {
		letters := [...]string{"abcd", "km02", "dhlptx15", "hijklmnopqrstuvw"}[i%4]
		text = append(text, letters[int(b)%len(letters)])
	}
	return string(text)
}

var stamp = regexp.MustCompile(`encr(?:[a-d][km02][a-z15][h-w]){3}`)

// HasPlaceholder reports whether text quotes the placeholder for a string.
func HasPlaceholder(text string) bool { return stamp.MatchString(text) }

// IsSecret is false for a boolean, because the length of its ciphertext gives it away.
func (v *Value) IsSecret() bool { return v.kind != kindBool && !v.isPublic }

// Replacements gives some values another Text.
type Replacements map[*Value]string

// Stamps replaces each secret value by its Stamp.
func Stamps(values []*Value) Replacements {
	stamps := Replacements{}
	for _, v := range values {
		if v.IsSecret() {
			stamps[v] = v.Stamp()
		}
	}
	return stamps
}

func (r Replacements) text(v *Value) string {
	if text, isReplaced := r[v]; isReplaced {
		return text
	}
	return v.Text
}

// Literal returns the value as JSON, which is also YAML.
func (v *Value) Literal(replacements Replacements) string {
	if text := replacements.text(v); v.kind == kindBool || v.isNumber() && json.Valid([]byte(text)) {
		return text
	}
	quoted, _ := json.Marshal(replacements.text(v)) // Any string can be encoded.
	return string(quoted)
}

func (v *Value) isNumber() bool { return v.kind == kindInt || v.kind == kindFloat }

// unlike returns text of the same type and length that differs at every position, in either case. So any part of it differs too.
func (v *Value) unlike() string {
	if v.isNumber() {
		mantissa, exponent, hasExponent := strings.Cut(v.Text, "e")
		if hasExponent {
			return shifted(mantissa) + "e" + exponent
		}
		return shifted(v.Text)
	}
	text := []byte(v.Text)
	for i, b := range text {
		if b == 'x' || b == 'X' {
			text[i] = 'z'
		} else if b != '\n' {
			text[i] = 'x'
		}
	}
	return string(text)
}

// alike returns other text of the same form, for a template that fails unless a value is a URL or base64, say.
func (v *Value) alike() string {
	decoded, err := base64.StdEncoding.DecodeString(v.Text)
	if err == nil && !v.isNumber() && utf8.Valid(decoded) {
		return base64.StdEncoding.EncodeToString([]byte(shifted(string(decoded))))
	}
	return shifted(v.Text)
}

// shifted replaces each letter and digit by another of its class. No digit becomes 0, which can't start a number.
func shifted(text string) string {
	return strings.Map(func(r rune) rune {
		for _, class := range []string{"af", "gz", "AF", "GZ", "19"} {
			if first, last := rune(class[0]), rune(class[1]); first <= r && r <= last {
				return first + (r-first+1)%(last-first+1)
			}
		}
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return '1'
		}
		return r
	}, text)
}

// AsManifests returns f for use as a file of objects. An apiVersion and a kind are no secret. If they can't be read, those of a Secret
// are assumed if they have the right length.
func (f *File) AsManifests() *File {
	manifests := *f
	manifests.Values = nil
	for _, v := range f.Values {
		if usual, isType := map[string]string{"apiVersion": "v1", "kind": "Secret"}[strings.Join(v.Key, ".")]; isType {
			public := *v
			if public.isPublic = true; !f.IsDecrypted() && v.size == len(usual) {
				public.Text = usual
			}
			v = &public
		}
		manifests.Values = append(manifests.Values, v)
	}
	return &manifests
}
