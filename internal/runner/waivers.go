package runner

import (
	"strings"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/waiver"
)

// decodeWaivers reads waiver blocks. now decides which of them have expired.
func decodeWaivers(blocks []*hcl.Settings, now time.Time) (set waiver.Set) {
	for _, s := range blocks {
		w := &waiver.Waiver{
			Rule: requiredText(s, "rule"), Reason: requiredText(s, "reason"),
			Clusters: decodePatterns(s, "clusters"), Applications: decodePatterns(s, "applications"),
			Objects: decodePatterns(s, "objects"), Files: decodePatterns(s, "files"),
			Omit: hcl.Get(s, "omit", false),
		}
		if message := hcl.Get(s, "message", ""); message != "" {
			w.Message = waiver.Compile("*" + message + "*")
		}
		w.File, w.Line = s.Position("")
		if expires := hcl.Get(s, "expires", ""); expires != "" {
			if last, err := time.Parse(time.DateOnly, expires); err != nil {
				s.Invalid("expires", `write a quoted date, such as "2030-01-31".`)
			} else if !now.Before(last.AddDate(0, 0, 1)) {
				w.ExpiredAfter = expires
			}
		}
		if w.Omit && (w.Rule != waiver.RuleSecret || w.Objects == nil) {
			s.Invalid("omit", "it needs rule = %q, and objects that name the Secrets.", waiver.RuleSecret)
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

func decodePatterns(s *hcl.Settings, name string) waiver.Patterns {
	globs := hcl.Get[[]string](s, name, nil)
	if globs != nil && len(globs) == 0 {
		s.Invalid(name, "an empty list matches nothing. To match everything, leave it out.")
	}
	return waiver.Compile(globs...)
}
