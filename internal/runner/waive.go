package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/scaffold"
	"github.com/sluice-run/sluice/internal/task"
)

// WaiveOptions are the flags of `sluice waive`.
type WaiveOptions struct {
	scaffold.Terms
	// Out is the file to append to. It is empty for the default file, and "-" for stdout.
	Out string
	// Rules limits the waivers to these rules. If it is empty, all errors are waived, and warnings too if Warnings is set.
	Rules    []string
	Warnings bool
}

// selects reports whether a waiver is to be written for f. Final findings, and those about waivers, can't be waived.
func (w WaiveOptions) selects(f report.Finding) bool {
	isWanted := slices.Contains(w.Rules, f.Rule) || len(w.Rules) == 0 && (f.Severity == finding.Error || w.Warnings)
	return isWanted && !f.Final && !strings.HasPrefix(f.Rule, "waiver-")
}

// Waive checks the working tree, and writes waivers for its findings.
func Waive(ctx context.Context, o Options, flags WaiveOptions) error {
	return withSession(ctx, o, checkMode(), func(s *session) error {
		s.collector.ContinueOnWaivable = true
		result, err := s.execute(ctx, s.graph.Without(task.Publication))
		if err != nil {
			return err
		}
		waived := slices.DeleteFunc(slices.Clone(result.Findings), func(f report.Finding) bool { return !flags.selects(f) })
		result.Findings = slices.DeleteFunc(result.Findings, flags.selects)
		s.Console.Findings(result)
		if !result.Complete() {
			s.Console.Print("The check didn't finish, so no waivers were written.")
			return ErrFailed
		}
		text, count := scaffold.Waivers(waived, result.Applications, flags.Terms)
		name, err := s.appendWaivers(flags.Out, text)
		if err != nil {
			return err
		}
		s.Console.Print("Wrote %s to %s.", words.Count(count, "waiver"), name)
		if flags.OmitSecrets && slices.ContainsFunc(waived, func(f report.Finding) bool { return f.Rule == waiver.RuleSecret }) {
			s.Console.Print("Some waivers omit Secrets from the branch. Supply those Secrets to the clusters another way.")
		}
		if result.Failed() {
			s.Console.Print("The errors above remain.")
		}
		return errIfFailed(result)
	})
}

// appendWaivers appends text to the named file or the default one, and returns the name that it used.
func (s *session) appendWaivers(name string, text []byte) (string, error) {
	dir := s.Dir
	switch {
	case name == "-":
		_, err := s.Console.Stdout.Write(text)
		return "stdout", err
	case name == "" && len(s.Files) > 0:
		// With -f, sluice.d is not read.
		name = s.Files[0]
	case name == "":
		name, dir = configDir+"/waivers.hcl", s.root()
	}
	if len(text) == 0 {
		return name, nil
	}
	existing, err := os.ReadFile(resolve(dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return name, err
	}
	if len(existing) > 0 {
		existing = append(existing, '\n')
	}
	return name, writeFile(resolve(dir, name), append(existing, text...))
}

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
