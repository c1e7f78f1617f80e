package source

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleLFS is the rule for a Git LFS pointer whose content can't be had.
const RuleLFS = "source-lfs"

// Pointer is what git stores in place of a file that Git LFS tracks.
type Pointer struct {
	// Blob is the ID of the Entry that holds the pointer.
	Blob string
	// OID is the SHA-256 digest of the file's content.
	OID  string
	Size int
}

// LFS returns the content that a Pointer stands for. An error's text continues the sentence "FILE is stored in Git LFS, and".
type LFS func(Pointer) ([]byte, error)

// maxPointerSize is the limit in Git LFS's specification.
const maxPointerSize = 1024

var (
	// Git LFS still accepts the addresses of its early versions. A merge of two pointers can leave a conflict marker first.
	pointerStart = regexp.MustCompile(`\A\x{feff}?\s*(<{7}.*\n)?version (https://(git-lfs|hawser)\.github\.com/spec/v1|http://git-media\.io/v/2)\s`)
	pointerBody  = regexp.MustCompile(`\A\x{feff}?\s*version \S+\s+oid sha256:([0-9a-f]{64})\s+size (\d{1,18})\s*\z`)
)

// IsPointer reports whether data is a Git LFS pointer, even a damaged one.
func IsPointer(data []byte) bool {
	return len(data) < maxPointerSize && bytes.Contains(data, []byte("version http")) && pointerStart.Match(data)
}

// Matches reports whether content is what p stands for.
func (p Pointer) Matches(content []byte) bool {
	return len(content) == p.Size && fmt.Sprintf("%x", sha256.Sum256(content)) == p.OID
}

// Text returns the pointer as Git LFS writes it.
func (p Pointer) Text() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.OID, p.Size)
}

// LFSObject returns the content that p stands for, and checks its digest.
func (t *Tree) LFSObject(p Pointer) ([]byte, error) {
	return t.contents.Get("lfs "+p.OID+strconv.Itoa(p.Size), func() ([]byte, error) {
		switch {
		case p.Matches(nil):
			return []byte{}, nil
		case p.Size > maxFileSize:
			return nil, finding.Errorf(RuleUnreadable, "is over the limit of %d MiB", maxFileSize>>20).Fix("Make the file smaller, or leave it out of the source.")
		case t.LFS == nil:
			return nil, finding.Errorf(RuleLFS, "only its pointer is here").
				Fix("Provide the content in place of the pointer. For Argo CD, set enableLfs on the repository.")
		}
		content, err := t.LFS(p)
		if err == nil && !p.Matches(content) {
			return nil, finding.Errorf(RuleLFS, "the content that was found doesn't match its pointer").Fix("Commit and push the file again.")
		}
		return content, err
	})
}

// followPointer returns the content for a file that IsPointer accepts. An error's text continues a sentence that starts with the file's name.
func (t *Tree) followPointer(file Content) ([]byte, error) {
	fields := pointerBody.FindSubmatch(file.Data)
	if fields == nil {
		return nil, finding.Errorf(RuleLFS, "is a Git LFS pointer that is damaged, or that needs an extension of Git LFS").
			Fix("Commit the file again, with no merge conflict in it.")
	}
	size, _ := strconv.Atoi(string(fields[2])) // If it overflows, the result is over the limit.
	content, err := t.LFSObject(Pointer{file.ID, string(fields[1]), size})
	if err != nil {
		f := finding.From(err, RuleLFS)
		f.Message = "is stored in Git LFS, and " + f.Message
		return nil, f
	}
	return content, nil
}
