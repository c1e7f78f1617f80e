package task

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/render/sops"
)

// Decryption is what an Application's encrypted files contributed to its objects. It must stay in memory.
// It is empty in a Result whose objects are still in the result cache.
type Decryption struct {
	// Unread are the files that couldn't be decrypted. The objects then have placeholders for their values, and must not be published.
	Unread []string
	// Placeholders are the fields that have one.
	Placeholders []sops.Place
	// Checksums are the digests of decrypted text that the objects hold, as in a checksum/secret annotation.
	Checksums []string
	// Entries are the values in sealed Secrets that hold decrypted text.
	Entries []string
	// IsUntraced is true if the objects are not for git, so that they may have decrypted values anywhere.
	IsUntraced bool
}

// MayBeCached is false if nothing that is made from the objects may be cached. d may be nil.
func (d *Decryption) MayBeCached() bool { return d == nil || len(d.Unread) == 0 && !d.IsUntraced }

// Join returns the Decryption of objects that were made from both. Either may be nil.
func (d *Decryption) Join(other *Decryption) *Decryption {
	if d == nil || other == nil {
		return cmp.Or(d, other)
	}
	return &Decryption{
		Unread: slices.Concat(d.Unread, other.Unread), Placeholders: slices.Concat(d.Placeholders, other.Placeholders),
		Checksums: slices.Concat(d.Checksums, other.Checksums), Entries: slices.Concat(d.Entries, other.Entries), IsUntraced: d.IsUntraced || other.IsUntraced,
	}
}

// Excuse returns findings in which the errors about a field that has a placeholder are only warnings. d may be nil.
func (d *Decryption) Excuse(findings []finding.Finding) []finding.Finding {
	if d == nil || len(d.Placeholders) == 0 {
		return findings
	}
	findings = slices.Clone(findings)
	for i, f := range findings {
		// A placeholder looks like a secret to the rule about copies, even if the value that a waiver lets out doesn't.
		isCopy := f.Rule == waiver.RuleCopiedSecret
		if f.Severity == finding.Error && !f.Final && (isCopy || !strings.HasPrefix(f.Rule, "secret-")) && slices.ContainsFunc(d.Placeholders, func(p sops.Place) bool {
			return f.Object == p.Object && (isCopy || strings.Contains(strings.ToLower(f.Message), strings.ToLower(p.Key)) || sops.HasPlaceholder(f.Message))
		}) {
			findings[i].Severity, findings[i].Remedy = finding.Warning, "The field has a placeholder for an encrypted value, which may be the cause. A check with the key shows whether it is."
		}
	}
	return findings
}
