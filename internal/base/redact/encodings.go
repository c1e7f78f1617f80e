package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/plainjson"
)

// commonEncodings returns secret as it appears in manifests: verbatim, in a URL, in JSON and in base64.
func commonEncodings(secret string) []string {
	return append(
		slices.DeleteFunc(base64Forms(secret), func(form string) bool { return len(form) < minSecretLength }),
		secret, strings.TrimSpace(secret), url.QueryEscape(secret), url.PathEscape(secret), jsonEscaped(secret, json.Marshal), jsonEscaped(secret, plainjson.Compact),
	)
}

// A longer value is a whole file. Messages don't quote those, and its encodings would take many times its size.
const maxQuotedLength = 4 << 10

// encodings adds to commonEncodings the ways in which programs quote a value in their messages.
func encodings(secret string) []string {
	forms := commonEncodings(secret)
	if len(secret) <= maxQuotedLength {
		inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
		forms = append(forms, inner(strconv.Quote(secret)), inner(strconv.QuoteToASCII(secret)), strings.ReplaceAll(secret, "'", "''"), html.EscapeString(secret))
		// Kubernetes and shells expand a single $.
		forms = append(forms, strings.ReplaceAll(secret, "$", "$$"))
		data := []byte(secret)
		asHex := hex.EncodeToString(data)
		binary := []string{base64.RawURLEncoding.EncodeToString(data), asHex, strings.ToUpper(asHex), inner(fmt.Sprintf("%d", data))}
		forms = append(forms, slices.DeleteFunc(binary, func(form string) bool { return len(form) < minSecretLength })...)
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// longLines returns the lines of secret that don't occur by chance.
func longLines(secret string) (lines []string) {
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minSecretLength {
			lines = append(lines, line)
		}
	}
	return lines
}

func jsonEscaped(text string, encode func(any) ([]byte, error)) string {
	quoted, _ := encode(text) // Any string can be encoded.
	return string(quoted[1 : len(quoted)-1])
}

// base64Forms returns the base64 encoding of text. It also returns the fragment that appears when text is encoded as part of a longer
// string, for each of the three possible byte alignments.
func base64Forms(text string) []string {
	found := []string{base64.StdEncoding.EncodeToString([]byte(text))}
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		if start, end := (offset*8+5)/6, (offset+len(text))*8/6; start < end {
			found = append(found, encoded[start:end])
		}
	}
	return found
}
