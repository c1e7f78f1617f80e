// Package postrender is the stage that all objects pass after they are rendered or transformed, whichever checks the
// pipeline has. It finds what must never reach a branch, removes the Secrets that a waiver omits, and makes the cache record.
package postrender

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/apps/appproject"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/reuse"
)

// Stage has the settings of one run. The render task and the exec task's transformers use the same one.
type Stage struct {
	Waivers waiver.Set
	// Sensitive maps each sensitive variable to its value, if it was given one.
	Sensitive map[string]string
	// Sealing says whose Secrets are published as SealedSecrets. The publish task seals them, so that checks see them as they are.
	Sealing *seal.Settings
	// Seen collects the values that the command's output must mask.
	Seen *redact.Set
	// Scans lets the run search each document once.
	Scans *Scans
	// SeeAll is true if Seen must have the values of every Secret, so that no record of an Application with one is reused.
	SeeAll bool
	// Checking is false for commands such as `render`, which look for no mistakes.
	Checking bool
}

// Input is one Application's objects, as a source or a transformer made them.
type Input struct {
	App     *application.Application
	Objects []manifest.Object
	// Digest identifies the inputs that they were made from.
	Digest string
	// Decrypted is true if one of those inputs is encrypted.
	Decrypted bool
}

// Output is what the Stage makes of one Application's objects.
type Output struct {
	// Objects are to be published. Omitted are the Secrets that a waiver keeps off the branch.
	Objects, Omitted []manifest.Object
	// Sealing is set if Objects must be sealed before they are published.
	Sealing *seal.Target
	// Record has the findings. The caller adds its own, and caches it.
	Record *reuse.Render
}

// Key returns the settings that change a record's findings. They belong in the digest that is passed to Apply.
// Only the names of sensitive variables are in it, because the digest is pushed with the branch.
func (s Stage) Key() []string {
	return append([]string{fmt.Sprint(s.Checking)}, slices.Sorted(maps.Keys(s.Sensitive))...)
}

// Apply processes an Application's objects.
func (s Stage) Apply(in Input) Output {
	record := &reuse.Render{Digest: in.Digest, Findings: malformed(in.Objects, s.Checking), Private: in.Decrypted}
	if s.Checking {
		record.Findings = append(record.Findings, s.encrypted(in.Objects)...)
		record.Findings = append(record.Findings, s.unfilled(in)...)
	}
	out, target := Output{Record: record}, s.Sealing.For(in.App.ID())
	var unsealed []string
	for _, object := range in.Objects {
		if secret.HasData(object.Document) {
			f := secretFinding(object)
			if record.SensitiveFindings = append(record.SensitiveFindings, f); s.Waivers.Omits(in.App.ID(), f) {
				out.Omitted, record.Omitted = append(out.Omitted, object), append(record.Omitted, object.Label())
				continue
			}
			if target != nil && seal.CanSeal(object.Document) {
				record.Sealed = append(record.Sealed, object.Label())
			} else {
				unsealed = append(unsealed, object.Label())
			}
		}
		out.Objects = append(out.Objects, object)
	}
	if target != nil && (len(record.Sealed) > 0 || in.Decrypted) {
		out.Sealing, record.SealedWith, record.Private = target, target.Digest(), true
		// Checks see the chart's checksums, and a finding that quotes one would be shown, and stored beside the branch.
		s.Seen.Add(seal.Checksums(out.Objects)...)
		// A label has no namespace, so it may stand for a Secret that is not sealed too.
		record.Sealed = slices.DeleteFunc(record.Sealed, func(label string) bool { return slices.Contains(unsealed, label) })
	}
	s.guard(in, out)
	record.SetObjects(out.Objects)
	record.Outline = appproject.Outline(out.Objects, out.Sealing != nil)
	return out
}

// Cached looks for a record that Apply made earlier. It misses if today's waivers would omit other Secrets, or if they would be sealed in another way.
func (s Stage) Cached(cache *reuse.Cache, key reuse.RenderKey, digest string) (hit reuse.Hit, isHit bool) {
	if hit, isHit = cache.GetRender(key, digest); !isHit || s.SeeAll && (hit.Private || len(hit.SensitiveFindings) > 0) {
		return hit, false
	}
	return hit, s.fits(hit.Render, key.App)
}

// fits reports whether Apply would make the same record with today's waivers and sealing.
func (s Stage) fits(record *reuse.Render, id application.ID) bool {
	var omitted []string
	needsSealing := record.Private
	for _, f := range record.SensitiveFindings {
		switch {
		case s.Waivers.Omits(id, f):
			omitted = append(omitted, f.Object)
		case f.Rule == waiver.RuleSecret:
			needsSealing = true
		case f.Rule == waiver.RuleCopiedSecret && !s.Waivers.Covers(id, f):
			// It is no copy any more if a waiver now publishes the original.
			return false
		}
	}
	return slices.Equal(record.Omitted, omitted) && (!needsSealing || record.SealedWith == s.Sealing.For(id).Digest())
}

// Findings returns those of a record's findings that this run reports.
func (s Stage) Findings(record *reuse.Render, of Subject) []finding.Finding {
	if !s.Checking {
		// Sealed output is taken to be safe for git, so it may not have a sealed value in clear.
		return slices.Concat(record.Findings, slices.DeleteFunc(slices.Clone(record.SensitiveFindings), func(f finding.Finding) bool {
			return record.SealedWith == "" || f.Rule != waiver.RuleCopiedSecret
		}))
	}
	findings := slices.Concat(record.Findings, s.secretFindings(record, of))
	// A certificate expires without any change to the inputs, so this is never cached.
	if target := s.Sealing.For(of.App.ID()); record.SealedWith != "" && target.Problem != nil {
		findings = append(findings, finding.From(target.Problem, ""))
	}
	return findings
}
