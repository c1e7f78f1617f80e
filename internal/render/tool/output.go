package tool

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	// maxStdout is Argo CD's limit for a plugin.
	maxStdout = 100 << 20
	maxLog    = 64 << 10
)

// limitedBuffer collects stdout, and calls overflow if it exceeds maxStdout.
type limitedBuffer struct {
	buffer     bytes.Buffer
	overflow   func()
	overflowed bool
}

func (b *limitedBuffer) Write(text []byte) (int, error) {
	if b.overflowed = b.buffer.Len()+len(text) > maxStdout; b.overflowed {
		b.overflow()
		return 0, errors.New("too much output")
	}
	return b.buffer.Write(text)
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (t *tailBuffer) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, text...); len(t.text) > 4*maxLog {
		t.text = append(t.text[:0], t.text[len(t.text)-2*maxLog:]...)
	}
	return len(text), nil
}

// String returns only whole lines, because a secret that was cut in two couldn't be masked.
func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.text) <= maxLog {
		return string(t.text)
	}
	_, whole, _ := bytes.Cut(t.text[len(t.text)-maxLog:], []byte("\n"))
	return "[earlier output was dropped]\n" + string(whole)
}

// Printable removes color codes and control characters.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, colors.ReplaceAllString(text, ""))
}

var colors = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// LogTail returns the last lines of the log, after a colon, to be appended to a message.
func (r Result) LogTail() string {
	const maxLines, maxLineLength = 20, 500
	text := strings.TrimSpace(Printable(r.Log))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	if extra := len(lines) - maxLines; extra > 0 {
		lines = append([]string{"…"}, lines[extra:]...)
	}
	for i, line := range lines {
		if len(line) > maxLineLength {
			lines[i] = strings.ToValidUTF8(line[:maxLineLength], "") + "…"
		}
	}
	if len(lines) == 1 {
		return ": " + lines[0]
	}
	return ":\n" + strings.Join(lines, "\n")
}
