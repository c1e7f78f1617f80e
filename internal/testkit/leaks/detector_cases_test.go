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
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func gzipOf(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	// A buffer never fails.
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

func eachRune(format, text string) (out string) {
	for _, r := range text {
		out += fmt.Sprintf(format, r)
	}
	return out
}

func TestDetectorFindsKnownLeaks(t *testing.T) {
	// Repetition makes gzip compress, where it would store short text as it is.
	packed := func(s string) string { return gzipOf(strings.Repeat("filler ", 50) + s) }
	wrapped := func(s, lineBreak string) string {
		return regexp.MustCompile(`.{7}`).ReplaceAllString(s, "${0}"+lineBreak)
	}
	leaks := map[string]func(string) string{
		"clear":                   func(s string) string { return s },
		"its end":                 func(s string) string { return s[len(s)-window:] },
		"a YAML error":            func(s string) string { return "cannot unmarshal !!str `" + s[:7] + "...` into a map" },
		"base64":                  base64Of,
		"base64, one byte in":     func(s string) string { return base64Of("a" + s) },
		"base64, two bytes in":    func(s string) string { return base64Of("ab" + s) },
		"base64 after a word":     func(s string) string { return "key" + base64Of(s) },
		"base64 for URLs":         func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(packed(s))) },
		"base64 three times":      func(s string) string { return base64Of("a: " + base64Of("bc: "+base64Of(s))) },
		"wrapped base64":          func(s string) string { return wrapped(base64Of(s), "\r\n    ") },
		"wrapped base64 in JSON":  func(s string) string { return strconv.Quote(wrapped(base64Of(s), "\n")) },
		"gzip":                    packed,
		"gzip twice in base64":    func(s string) string { return base64Of(packed(base64Of(packed(s)))) },
		"gzip in base64 in a URL": func(s string) string { return url.QueryEscape(base64Of(packed(s))) },
		"hex":                     func(s string) string { return "a" + hex.EncodeToString([]byte(s)) },
		"hex with spaces":         func(s string) string { return fmt.Sprintf("% X", s) },
		"decimal bytes":           func(s string) string { return fmt.Sprintf("%d", []byte(s)) },
		"Go bytes":                func(s string) string { return fmt.Sprintf("%#v", []byte(s)) },
		"URL escapes":             func(s string) string { return "%" + strings.ReplaceAll(fmt.Sprintf("% x", s), " ", "%") },
		"JSON escapes":            func(s string) string { return eachRune(`\u%04x`, s) },
		"JSON in JSON":            func(s string) string { return strconv.Quote(eachRune(`\u%04x`, s)) },
		"HTML escapes":            func(s string) string { return eachRune("&#%d;", s) },
		"UTF-16":                  func(s string) string { return eachRune("%c\x00", base64Of(s)) },
	}
	for _, texts := range [][2]string{{"r7Kq2ZxW9mTb4L", "r7Kq2ZyW9mTb4L"}, {"密碼是秘密的東西", "天氣很好我們出門"}} {
		marked, other := texts[0], texts[1]
		d := newDetector[string]()
		d.addText("mark", marked)
		for name, encode := range leaks {
			if found := d.find([]byte("before " + encode(marked) + " after")); found["mark"] == "" {
				t.Errorf("%s: %s is not found", name, marked)
			}
			if found := d.find([]byte("before " + encode(other) + " after")); len(found) > 0 {
				t.Errorf("%s: %s is taken for %s", name, other, marked)
			}
		}
	}
}

func TestDetectorFindsKnownDigests(t *testing.T) {
	d := newDetector[string]()
	d.addDigests("mark", "hello\n")
	sum := sha256.Sum256([]byte("hello\n"))
	const blobID = "ce013625030ba8dba906f756967f9e9ca394464a"
	for text, want := range map[string]bool{
		fmt.Sprintf("sha256:%x", sum):                  true,
		fmt.Sprintf(`"%.4x"`, sum):                     true,
		fmt.Sprintf("name-%.5X", sum):                  true,
		base64Of(string(sum[:])):                       true,
		fmt.Sprintf("%x", sha1.Sum([]byte("hello\n"))): true,
		fmt.Sprintf("%x", md5.Sum([]byte("hello\n"))):  true,
		blobID:                          true,
		blobID[:12]:                     true,
		string(fromHex([]byte(blobID))): true,
		blobID[:7]:                      false,
		blobID[:8] + "ffffffff":         false,
		fmt.Sprintf("%x", sha256.Sum256([]byte("hello"))): false,
	} {
		if got := len(d.find([]byte(text))) > 0; got != want {
			t.Errorf("%q: found is %v, want %v", text, got, want)
		}
	}
}
