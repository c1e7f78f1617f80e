package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
)

func pointerTo(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(content)), len(content))
}

func serving(content string) LFS {
	return func(Pointer) ([]byte, error) { return []byte(content), nil }
}

func TestReadFileSeesThroughGitFilters(t *testing.T) {
	unreachable := func(Pointer) ([]byte, error) { return nil, errors.New("the server is down") }
	const salted = "U2FsdGVkX18AAAA"
	for name, test := range map[string]struct {
		stored, attributes string
		lfs                LFS
		want               string
	}{
		"a pointer":              {stored: pointerTo("real"), lfs: serving("real"), want: "real"},
		"a pointer with CRLF":    {stored: "\ufeff" + strings.ReplaceAll(pointerTo("real"), "\n", "\r\n"), lfs: serving("real"), want: "real"},
		"an empty file":          {stored: pointerTo(""), want: ""},
		"other content":          {stored: pointerTo("real"), lfs: serving("fake"), want: RuleLFS},
		"no store":               {stored: pointerTo("real"), want: RuleLFS},
		"no server":              {stored: pointerTo("real"), lfs: unreachable, want: RuleLFS},
		"a merge conflict":       {stored: strings.Replace(pointerTo("real"), "oid", "<<<<<<< HEAD\noid", 1), lfs: serving("real"), want: RuleLFS},
		"too large to download":  {stored: strings.Replace(pointerTo("real"), "size 4", "size 200000000", 1), lfs: unreachable, want: RuleUnreadable},
		"text about pointers":    {stored: "See:\n" + pointerTo("real"), want: "See:\n" + pointerTo("real")},
		"git-crypt":              {stored: "\x00GITCRYPT\x00abc", want: RuleEncrypted},
		"transcrypt":             {stored: salted, attributes: "*.txt filter=crypt", want: RuleEncrypted},
		"ciphertext as the data": {stored: salted, want: salted},
	} {
		tree := InMemory(map[string][]byte{"a/f.txt": []byte(test.stored), ".gitattributes": []byte(test.attributes)})
		tree.LFS = test.lfs
		content, err := tree.InRepository("url", "main").Sub("a").Mount(nil).Reader().ReadFile("f.txt")
		if test.attributes != "" {
			content, err = tree.Reader().ReadFile("a/f.txt")
		}
		got := string(content.Data)
		if err != nil {
			got = finding.From(err, "").Rule
		}
		if got != test.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, test.want)
		}
	}
}

func TestASubmoduleHasItsOwnLFSStore(t *testing.T) {
	outer := InMemory(map[string][]byte{"f": []byte(pointerTo("outer"))})
	inner := InMemory(map[string][]byte{"f": []byte(pointerTo("inner"))})
	outer.LFS, inner.LFS = serving("outer"), serving("inner")
	reader := outer.Mount(map[string]*Tree{"lib": inner}).Reader()
	for name, want := range map[string]string{"f": "outer", "lib/f": "inner"} {
		if content, err := reader.ReadFile(name); string(content.Data) != want {
			t.Errorf("%s: got %q, %v", name, content.Data, err)
		}
	}
}
