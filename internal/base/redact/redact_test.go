package redact

import "testing"

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://ci:p@ss@example.com/a.git":         "https://example.com/a.git",
		"cannot reach 'https://token@example.com/'": "cannot reach 'https://example.com/'",
		"ssh://git:secret@example.com/a.git":        "ssh://git@example.com/a.git",
		"ssh://git@example.com:22/a.git":            "ssh://git@example.com:22/a.git",
		"git@example.com:a/b.git":                   "git@example.com:a/b.git",
		`Get "https://example.com/a.tgz?sig=s": no`: `Get "https://example.com/a.tgz": no`,
		"oci://example.com/chart@sha256:1":          "oci://example.com/chart@sha256:1",
	} {
		if got := URLs(text); got != want {
			t.Errorf("URLs(%q) = %q, want %q", text, got, want)
		}
	}
}
