package sops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Entry is an entry of valueFiles or fileParameters in one of the forms of the helm-secrets plugin.
type Entry struct {
	// Path is a path or a URL, or the text itself if IsLiteral.
	Path                  string
	IsOptional, IsLiteral bool
}

// ParseEntry returns nil for an entry that is not for helm-secrets. Its errors never quote the entry, which may hold a secret.
func ParseEntry(text string) (*Entry, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	namesKey := slices.Contains([]string{"secrets+age-import", "secrets+gpg-import", "secrets+age-import-kubernetes", "secrets+gpg-import-kubernetes"}, scheme)
	e := &Entry{IsLiteral: scheme == "secrets+literal"}
	if scheme == text || scheme != "secrets" && !namesKey && !e.IsLiteral {
		return nil, nil
	}
	if !e.IsLiteral {
		rest, e.IsOptional = strings.CutPrefix(rest, "?")
	}
	if backend, after, namesBackend := strings.Cut(rest, "!"); namesBackend {
		if rest = after; backend != "" && backend != "sops" {
			return nil, fmt.Errorf("a %s:// entry names a backend of helm-secrets other than sops, which Sluice doesn't run", scheme)
		}
	}
	if e.Path = rest; namesKey {
		// The key is in Argo CD's repo server. Here sops finds its own.
		_, e.Path, _ = strings.Cut(rest, "?")
	}
	switch {
	case e.IsLiteral && (strings.Contains(rest, "ref+") || strings.Contains(rest, yamlfile.SOPSValue)):
		return nil, errors.New("a secrets+literal:// entry holds a reference or ciphertext, and Sluice decrypts only files")
	case e.Path == "" && namesKey:
		return nil, fmt.Errorf("an entry is not of the form %s://KEY?FILE", scheme)
	case e.Path == "" && !e.IsLiteral:
		return nil, errors.New("a secrets:// entry names no file")
	}
	return e, nil
}
