package secret

import (
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"encoding/base64"
	"io"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

const (
	// maxDepth limits how many encodings, or documents in strings, are opened one inside another.
	maxDepth = 5
	// No object that a cluster accepts unzips to more, unless it was made to.
	maxUnzipped = 16 << 20
	// shortestEncoding holds 18 bytes, which is less than any token, and too many to be readable by chance.
	shortestEncoding = 24
)

// encoding is base64 or percent-encoding at text[start:end], and what it decodes and unzips to.
type encoding struct {
	start, end int
	text       string
}

// overlaps takes spans that are in order.
func (e encoding) overlaps(spans []Span) bool {
	next := sort.Search(len(spans), func(i int) bool { return spans[i].End > e.start })
	return next < len(spans) && spans[next].Start < e.end
}

func (e encoding) spans() []Span {
	if isBinaryKey([]byte(e.text)) {
		return []Span{{0, len(e.text), PrivateKey, "a private key"}}
	}
	return plainSpans(e.text)
}

var isBase64 = func() (table [256]bool) {
	for c := range table {
		table[c] = isAlphanumeric(byte(c)) || strings.IndexByte("+/-_", byte(c)) >= 0
	}
	return table
}()

// encodedWords yields the start and end of each word that looks like base64 of text, of gzip or of a key. The first
// bytes decide, so checksums and ciphertext cost no more than other words.
func encodedWords(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start, end := range longWords(text) {
			if start > 0 {
				start += separatorLength(text, start-1) - 1
			}
			if end-start >= shortestEncoding && isWorthDecoding(decodeBase64(text[start:start+shortestEncoding])) && !yield(start, end) {
				return
			}
		}
	}
}

func isWorthDecoding(start []byte) bool {
	return isZipped(start) || mayBeBinaryKey(start) || bytes.HasPrefix(start, []byte(javaKeystore)) || isReadable(start)
}

// isReadable reports whether data is text. Its last character may be cut short.
func isReadable(data []byte) bool {
	for len(data) > 0 && utf8.FullRune(data) {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			return false
		}
		data = data[size:]
	}
	return true
}

// decodeBase64 takes either alphabet, and ignores all else.
func decodeBase64(text string) []byte {
	digits := make([]byte, 0, len(text))
	for at := 0; at < len(text); {
		switch c := text[at]; {
		case c == '-':
			digits = append(digits, '+')
		case c == '_':
			digits = append(digits, '/')
		case isBase64[c]:
			digits = append(digits, c)
		}
		at += separatorLength(text, at)
	}
	decoded, _ := base64.RawStdEncoding.AppendDecode(nil, digits) // A stray last digit leaves the rest.
	return decoded
}

var nextLine = regexp.MustCompile(`^(?:\s|\\+[rn])+([\w+/-]+)(=*)(?:$|[\s"'\\])`)

// wrappedEnd returns where base64 ends that goes on in further lines, as the base64 program writes it.
func wrappedEnd(text string, start, end int) int {
	for width := end - start; width >= 60 && width <= 80 && width%4 == 0; {
		line := nextLine.FindStringSubmatchIndex(text[end:min(len(text), end+256)])
		if line == nil || line[3]-line[2] > width || (line[5]-line[2])%4 != 0 {
			break
		}
		if end += line[3]; line[3]-line[2] < width {
			break
		}
	}
	for end < len(text) && text[end] == '=' {
		end++
	}
	return end
}

// escapedWords yields the start and end of each word that has an escape such as %2F.
func escapedWords(text string) iter.Seq2[int, int] {
	const separators = " \t\r\n\"'"
	return func(yield func(int, int) bool) {
		for done, at := 0, 0; ; {
			offset := strings.IndexByte(text[at:], '%')
			if at += offset + 1; offset < 0 {
				return
			}
			if !percentEscape.MatchString(text[at-1 : min(len(text), at+2)]) {
				continue
			}
			start, end := done+strings.LastIndexAny(text[done:at], separators)+1, len(text)
			if length := strings.IndexAny(text[at:], separators); length >= 0 {
				end = at + length
			}
			if done, at = end, end; !yield(start, end) {
				return
			}
		}
	}
}

var percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// unescaped keeps a stray %, for which the standard library would reject the whole word.
func unescaped(word string) string {
	// A form has + for a space, and so must escape a + of its own.
	if !strings.Contains(word, "%20") {
		word = strings.ReplaceAll(word, "+", " ")
	}
	return percentEscape.ReplaceAllStringFunc(word, func(escape string) string {
		plain, _ := url.PathUnescape(escape) // The pattern has checked it.
		return plain
	})
}

// encodings decodes the base64 and percent-encoding in text, and that within it. An inner encoding has the outermost one's position.
func encodings(text string) []encoding {
	// One layer of gzip can't grow by more. Layers within layers could multiply without end.
	const maxGrowth = 1032
	budget := min(maxUnzipped, maxGrowth*len(text)) + 2*maxDepth*len(text)
	return encodingsWithin(text, maxDepth, &budget)
}

func encodingsWithin(text string, depth int, budget *int) (found []encoding) {
	if depth == 0 {
		return nil
	}
	add := func(start, end int, decoded string) {
		*budget -= len(decoded)
		found = append(found, encoding{start, end, decoded})
		for _, inner := range encodingsWithin(decoded, depth-1, budget) {
			found = append(found, encoding{start, end, inner.text})
		}
	}
	// The outermost words are always decoded, so that a large one hides no later one.
	isSpent := func() bool { return *budget <= 0 && depth < maxDepth }
	done := 0
	for start, end := range encodedWords(text) {
		if start >= done && !isSpent() {
			done = wrappedEnd(text, start, end)
			add(start, done, string(unzipped(decodeBase64(text[start:done]), max(*budget, 16*(done-start)))))
		}
	}
	for start, end := range escapedWords(text) {
		if !isSpent() {
			add(start, end, unescaped(text[start:end]))
		}
	}
	return found
}

func isZipped(data []byte) bool { return bytes.HasPrefix(data, []byte("\x1f\x8b\x08")) }

// unzipped returns data as it is unless it is gzip.
func unzipped(data []byte, limit int) []byte {
	if !isZipped(data) {
		return data
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	plain, _ := io.ReadAll(io.LimitReader(reader, int64(limit))) // What a damaged stream yields is as readable to anyone else.
	return plain
}

// mayBeBinaryKey reports whether DER starts with a version number, as a private key does and a certificate doesn't.
func mayBeBinaryKey(der []byte) bool {
	const sequence, longLength = 0x30, 0x80
	if len(der) < 8 || der[0] != sequence {
		return false
	}
	content := der[2+min(max(int(der[1])-longLength, 0), 2):]
	return content[0] == 2 && content[1] == 1 && content[2] <= 3
}

// A keystore has a private key if it has the identifier of PKCS #12's key bags, or that of Java's key protection. A truststore has neither.
const javaKeystore = "\xfe\xed\xfe\xed"

var keyIdentifiers = []string{
	"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x01", "\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02", "\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01",
}

func isBinaryKey(der []byte) bool {
	isKeystore := mayBeBinaryKey(der) || bytes.HasPrefix(der, []byte(javaKeystore))
	if isKeystore && slices.ContainsFunc(keyIdentifiers, func(id string) bool { return bytes.Contains(der, []byte(id)) }) {
		return true
	}
	if !mayBeBinaryKey(der) {
		return false
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(der)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(der)
	_, ec := x509.ParseECPrivateKey(der)
	return pkcs8 == nil || pkcs1 == nil || ec == nil
}

// fromBase64 returns the text that a value of a Secret's data stands for. What isn't base64 is returned as it is.
func fromBase64(value string) string {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(value))
	if err != nil {
		return value
	}
	return string(unzipped(decoded, maxUnzipped))
}

var hexDigest = regexp.MustCompile(`^(?:sha\d+:)?[0-9a-f]{8,128}$`)

// IsHexDigest reports whether text has the form of a checksum, against which anyone could test a guess.
func IsHexDigest(text string) bool { return hexDigest.MatchString(text) }
