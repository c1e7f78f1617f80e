// Package waiver reads `waiver` blocks, and says which findings they lift.
package waiver

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleSecret is the one rule whose objects a waiver can keep off the branch.
const RuleSecret = "secret-data"

// Waiver lifts the findings that match all of its conditions.
type Waiver struct {
	Reason string

	rule                                            string
	clusters, applications, objects, files, message patterns
	omit                                            bool
	// expired is the last day on which it held, if that has passed.
	expired string

	file string
	line int
	used atomic.Bool
}

// Set is the waivers of one run. It is safe for concurrent use.
type Set []*Waiver

// Decode reads waiver blocks, as they stand at the given time.
func Decode(blocks []*hcl.Settings, now time.Time) Set {
	var set Set
	for _, s := range blocks {
		w := &Waiver{
			rule: requiredText(s, "rule"), Reason: requiredText(s, "reason"),
			clusters: decodePatterns(s, "clusters"), applications: decodePatterns(s, "applications"),
			objects: decodePatterns(s, "objects"), files: decodePatterns(s, "files"),
			omit: hcl.Get(s, "omit", false),
		}
		if message := hcl.Get(s, "message", ""); message != "" {
			w.message = patterns{compile("*" + message + "*")}
		}
		w.file, w.line = s.Position("")
		if expires := hcl.Get(s, "expires", ""); expires != "" {
			if last, err := time.Parse(time.DateOnly, expires); err != nil {
				s.Invalid("expires", `write a quoted date, such as "2030-01-31".`)
			} else if !now.Before(last.AddDate(0, 0, 1)) {
				w.expired = expires
			}
		}
		if w.omit && (w.rule != RuleSecret || w.objects == nil) {
			s.Invalid("omit", "it needs rule = %q, and objects that name the Secrets.", RuleSecret)
		}
		s.Finish()
		set = append(set, w)
	}
	return set
}

func requiredText(s *hcl.Settings, name string) string {
	s.Require(name)
	text := hcl.Get(s, name, "")
	if s.Has(name) && strings.TrimSpace(text) == "" {
		s.Invalid(name, "it can't be empty.")
	}
	return text
}

// Lifting returns the waiver that lifts a finding, or nil.
func (set Set) Lifting(id application.ID, f finding.Finding) *Waiver {
	var first *Waiver
	for _, w := range set {
		if !f.Final && w.matches(id, f) {
			w.used.Store(true)
			if first == nil {
				first = w
			}
		}
	}
	return first
}

// Omits reports whether the Secret that f is about stays off the branch. Omitting outranks waiving.
func (set Set) Omits(id application.ID, f finding.Finding) bool {
	return slices.ContainsFunc(set, func(w *Waiver) bool { return w.omit && w.matches(id, f) })
}

func (w *Waiver) matches(id application.ID, f finding.Finding) bool {
	return w.expired == "" && w.rule == f.Rule && w.covers(id) && w.objects.match(f.Object) && w.files.match(f.File) && w.message.match(f.Message)
}

func (w *Waiver) covers(id application.ID) bool {
	return w.clusters.match(id.Cluster) && w.applications.match(id.Name)
}

// Expired returns a warning for each waiver whose day has passed.
func (set Set) Expired() (warnings []finding.Finding) {
	for _, w := range set {
		if w.expired != "" {
			warnings = append(warnings, finding.Warningf("waiver-expired", "the waiver of %s expired after %s", w.rule, w.expired).
				At(w.file, w.line).Fix("Fix what it waived and delete it, or give it a later date."))
		}
	}
	return warnings
}

// Unused returns a warning for each waiver that lifted nothing. One that covers
// a held Application is spared, since that may not have got as far as its rule.
func (set Set) Unused(held []application.ID) (warnings []finding.Finding) {
	for _, w := range set {
		spared := slices.ContainsFunc(held, func(id application.ID) bool { return w.covers(id) || id.Name == "" && w.clusters.match(id.Cluster) })
		if w.expired == "" && !w.used.Load() && !spared {
			warnings = append(warnings, finding.Warningf("waiver-unused", "the waiver of %s matches no finding", w.rule).
				At(w.file, w.line).Fix("Delete it, or correct what it matches."))
		}
	}
	return warnings
}

// patterns match anything if there are none. In each, * stands for any text and nothing else is special.
type patterns []*regexp.Regexp

func decodePatterns(s *hcl.Settings, name string) (decoded patterns) {
	written := hcl.Get[[]string](s, name, nil)
	if written != nil && len(written) == 0 {
		s.Invalid(name, "an empty list matches nothing. To match everything, leave it out.")
	}
	for _, pattern := range written {
		decoded = append(decoded, compile(pattern))
	}
	return decoded
}

func compile(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
}

func (p patterns) match(text string) bool {
	return p == nil || slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

// Digest identifies what the set lifts today.
func (set Set) Digest() string {
	hash := sha256.New()
	for _, w := range set {
		fmt.Fprintf(hash, "%q %q %q %q %q %q %t %q\n", w.rule, w.clusters, w.applications, w.objects, w.files, w.message, w.omit, w.expired)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
