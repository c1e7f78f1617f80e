// Package waiver decides which findings the configuration's waivers cover.
package waiver

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleSecret is the only rule whose objects a waiver can keep off the branch.
const RuleSecret = "secret-data"

// These rules are about secrets outside a Secret's data. Each has its own id, so that a waiver of RuleSecret publishes none of them.
const (
	RuleEmbeddedSecret  = "secret-embedded"
	RuleMalformedSecret = "secret-malformed"
	RulePrivateKey      = "secret-private-key"
	RuleToken           = "secret-token"
	RuleCopiedSecret    = "secret-copied"
)

// Waiver accepts the findings that match all of its conditions, so that they don't hold an Application.
type Waiver struct {
	Rule, Reason                                    string
	Clusters, Applications, Objects, Files, Message Patterns
	// Omit keeps the matching Secrets off the branch.
	Omit bool
	// ExpiredAfter is the last day on which the waiver applied, if that day has passed.
	ExpiredAfter string
	// File and Line locate the waiver block in the configuration.
	File string
	Line int

	used atomic.Bool
}

// Set is the waivers of one run. It is safe for concurrent use.
type Set []*Waiver

// Covering returns the first waiver that covers a finding, or nil. It marks every matching waiver as used.
func (set Set) Covering(id application.ID, f finding.Finding) *Waiver {
	var first *Waiver
	for _, w := range set {
		if !f.Final && w.matches(id, f) {
			w.used.Store(true)
			first = cmp.Or(first, w)
		}
	}
	return first
}

// Covers is like Covering, for a decision that is made before the finding is reported. It marks no waiver as used.
func (set Set) Covers(id application.ID, f finding.Finding) bool {
	return !f.Final && slices.ContainsFunc(set, func(w *Waiver) bool { return w.matches(id, f) })
}

// Omits reports whether the Secret that f is about stays off the branch. That takes precedence over a waiver that would publish it.
func (set Set) Omits(id application.ID, f finding.Finding) bool {
	return slices.ContainsFunc(set, func(w *Waiver) bool { return w.Omit && w.matches(id, f) })
}

func (w *Waiver) matches(id application.ID, f finding.Finding) bool {
	return w.ExpiredAfter == "" && w.Rule == f.Rule && w.appliesTo(id) && w.Objects.match(f.Object) && w.Message.match(f.Message) &&
		(w.Files.match(f.File) || f.RenderedBy != "" && w.Files.match(f.RenderedBy) || f.Kustomization != "" && w.Files.match(f.Kustomization))
}

func (w *Waiver) appliesTo(id application.ID) bool {
	return w.Clusters.match(id.Cluster) && w.Applications.match(id.Name)
}

// ExpiredWarnings returns a warning for each waiver whose last day has passed.
func (set Set) ExpiredWarnings() (warnings []finding.Finding) {
	for _, w := range set {
		if w.ExpiredAfter != "" {
			warnings = append(warnings, finding.Warningf("waiver-expired", "the waiver of %s expired after %s", w.Rule, w.ExpiredAfter).
				At(w.File, w.Line).Fix("Fix the findings that it waived and delete the waiver, or set expires to a later date."))
		}
	}
	return warnings
}

// Patterns match a text if any one of them does. Nil Patterns match every text.
type Patterns []*regexp.Regexp

const anyText = ".*"

// Compile returns Patterns in which * matches any text, and nothing else is special.
func Compile(patterns ...string) (compiled Patterns) {
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(`(?s)^`+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, anyText)+`$`))
	}
	return compiled
}

func (p Patterns) match(text string) bool {
	// HCL composes accented letters in every string, so a pattern can have them in no other form.
	text = norm.NFC.String(text)
	return p == nil || slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

// Digest identifies what the set covers, for use in cache keys. It changes when a waiver expires.
func (set Set) Digest() string {
	hash := sha256.New()
	for _, w := range set {
		fmt.Fprintf(hash, "%q %q %q %q %q %q %t %q\n", w.Rule, w.Clusters, w.Applications, w.Objects, w.Files, w.Message, w.Omit, w.ExpiredAfter)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
