package leaks

import (
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// window is how many consecutive bytes of a marker count as a leak, so a value that is cut short or wrapped is found too.
const window = 8

// detector finds marked text under any nesting of the usual encodings. T identifies a mark.
type detector[T comparable] struct {
	windows map[[window]byte]T
	// hexPrefixes are too short to look for inside other text, so they count only as whole words.
	hexPrefixes map[string]T
}

func newDetector[T comparable]() *detector[T] {
	return &detector[T]{map[[window]byte]T{}, map[string]T{}}
}

// addText takes random text of at least one window.
func (d *detector[T]) addText(mark T, text string) {
	for i := 0; i+window <= len(text); i++ {
		d.windows[[window]byte([]byte(text[i:]))] = mark
	}
	// YAML parsers quote seven bytes of a value, and then dots.
	d.windows[[window]byte([]byte(text[:window-1]+"."))] = mark
}

// addDigests marks the digests against which someone could test a guess of text.
func (d *detector[T]) addDigests(mark T, text string) {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(text), text)
	a, b, c, e, f := sha256.Sum256([]byte(text)), sha1.Sum([]byte(text)), md5.Sum([]byte(text)), sha1.Sum(blob), sha256.Sum256(blob)
	for _, digest := range [][]byte{a[:], b[:], c[:], e[:], f[:]} {
		d.windows[[window]byte(digest)] = mark
		for length := 8; length < 2*window; length++ {
			d.hexPrefixes[hex.EncodeToString(digest)[:length]] = mark
		}
	}
}

// forgetDigest takes a digest in hex.
func (d *detector[T]) forgetDigest(digest string) {
	delete(d.windows, [window]byte(fromHex([]byte(digest))))
	for length := 8; length < 2*window; length++ {
		delete(d.hexPrefixes, digest[:length])
	}
}

// find returns each mark in data, with the encodings that it is under and the text around it.
func (d *detector[T]) find(data []byte) map[T]string {
	const maxDepth = 6
	found, decoded := map[T]string{}, map[string]bool{}
	var search func(text []byte, path []string)
	search = func(text []byte, path []string) {
		note := func(mark T, at int) {
			if found[mark] == "" {
				found[mark] = fmt.Sprintf("%s: %q", strings.Join(path, " > "), text[max(0, at-120):min(len(text), at+60)])
			}
		}
		for i := 0; i+window <= len(text); i++ {
			if mark, ok := d.windows[[window]byte(text[i:])]; ok {
				note(mark, i)
			}
		}
		for _, word := range runs(text, isHex, 8) {
			if mark, ok := d.hexPrefixes[strings.ToLower(string(word))]; ok {
				note(mark, bytes.Index(text, word))
			}
		}
		if len(path) > maxDepth {
			return
		}
		for _, encoding := range encodings() {
			var inner []byte
			for _, part := range encoding.parts(text) {
				if key := encoding.name + string(part); !decoded[key] {
					decoded[key] = true
					inner = append(append(inner, encoding.decode(part)...), 0xff)
				}
			}
			if len(inner) > window {
				search(inner, append(path[:len(path):len(path)], encoding.name))
			}
		}
	}
	search(data, []string{"text"})
	return found
}

type encoding struct {
	name string
	// parts returns what may be in this encoding.
	parts  func(text []byte) [][]byte
	decode func(part []byte) []byte
}

func encodings() []encoding {
	return []encoding{
		{"base64", func(text []byte) [][]byte { return runs(unwrap(text), isBase64, window*4/3) }, fromBase64},
		{"hex", func(text []byte) [][]byte { return runs(text, isHex, window*2) }, fromHex},
		{"gzip", gzipStarts, fromGzip},
		{"byte list", func(text []byte) [][]byte { return runs(text, isInByteList, window*3) }, fromByteList},
		{"escapes", escapedLines, unescape},
		{"UTF-16", wideRuns, func(part []byte) []byte { return bytes.ReplaceAll(part, []byte{0}, nil) }},
	}
}

func runs(text []byte, belongs func(byte) bool, minLength int) (found [][]byte) {
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && belongs(text[i]) {
			continue
		}
		if i-start >= minLength {
			found = append(found, text[start:i])
		}
		start = i + 1
	}
	return found
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
func isHex(b byte) bool   { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'f' }
func isBase64(b byte) bool {
	return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' || b == '+' || b == '/' || b == '-' || b == '_'
}
func isInByteList(b byte) bool { return isHex(b) || b == ' ' || b == ',' || b == 'x' || b == '\n' }

// unwrap joins lines, less their indentation.
func unwrap(text []byte) (joined []byte) {
	for line := range bytes.Lines(text) {
		joined = append(joined, bytes.Trim(line, " \t\r\n")...)
	}
	return joined
}

// fromBase64 tries each alignment, since the run may start with other text, or in the middle of a value.
func fromBase64(run []byte) (all []byte) {
	run = bytes.ReplaceAll(bytes.ReplaceAll(run, []byte("-"), []byte("+")), []byte("_"), []byte("/"))
	for offset := range 4 {
		// Only a spare character at the end can fail, and the rest is still returned.
		all, _ = base64.RawStdEncoding.AppendDecode(all, run[offset:])
	}
	return all
}

func fromHex(run []byte) (all []byte) {
	for offset := range 2 {
		all, _ = hex.AppendDecode(all, run[offset:])
	}
	return all
}

func gzipStarts(text []byte) (found [][]byte) {
	for {
		start := bytes.Index(text, []byte("\x1f\x8b\x08"))
		if start < 0 {
			return found
		}
		found, text = append(found, text[start:]), text[start+1:]
	}
}

// fromGzip returns as much as can be read.
func fromGzip(stream []byte) (plain []byte) {
	if reader, err := gzip.NewReader(bytes.NewReader(stream)); err == nil {
		plain, _ = io.ReadAll(reader)
	}
	return plain
}

// fromByteList reads what %v, %#v, "% x" and JSON make of bytes.
func fromByteList(run []byte) (all []byte) {
	numbers := strings.Fields(strings.ReplaceAll(string(run), ",", " "))
	for _, base := range []int{0, 16} {
		for _, number := range numbers {
			if value, err := strconv.ParseUint(number, base, 8); err == nil {
				all = append(all, byte(value))
			}
		}
	}
	return all
}

func wideRuns(text []byte) (found [][]byte) {
	for _, run := range runs(text, func(b byte) bool { return b == 0 || isBase64(b) }, 2*window-1) {
		if bytes.Count(run, []byte{0}) >= window-1 {
			found = append(found, run)
		}
	}
	return found
}

var escape = regexp.MustCompile(`%[[:xdigit:]]{2}|&#?\w+;|\\(?:u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|x[[:xdigit:]]{2}|[0-3][0-7]{2}|[nrt\\/"])`)

func escapedLines(text []byte) (found [][]byte) {
	for line := range bytes.Lines(text) {
		if bytes.ContainsAny(line, `%&\`) && escape.Match(line) {
			found = append(found, line)
		}
	}
	return found
}

// unescape undoes one level of the escapes of URLs, HTML, JSON and Go.
func unescape(line []byte) []byte {
	return escape.ReplaceAllFunc(line, func(match []byte) []byte {
		switch match[0] {
		case '%':
			return fromHex(match[1:])[:1]
		case '&':
			return []byte(html.UnescapeString(string(match)))
		}
		if text, err := strconv.Unquote(`"` + string(match) + `"`); err == nil {
			return []byte(text)
		}
		return match[1:]
	})
}
