package runner

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/check/kube/update"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/scaffold"
)

// WaiveOptions are the flags of `sluice waive`.
type WaiveOptions struct {
	scaffold.Terms
	// Out is the file to append to. It is empty for the default file, and "-" for stdout.
	Out string
	// Rules limits the waivers to these rules. If it is empty, all errors are waived, and warnings too if Warnings is set.
	Rules    []string
	Warnings bool
	// PublishSecrets is true if the waivers may put secret data on the branch.
	PublishSecrets bool
}

const (
	secretChoices = `No waiver was written for a Secret, because only you can choose what happens to it:
  - Have the chart use an existing Secret, seal it with a sealed_secrets block, or have argocd-vault-plugin fill it. See docs/secrets.md.
  - Run again with --secrets omit to keep it off the branch. Argo CD then prunes the Secret from the cluster, unless you
    first annotate it there with argocd.argoproj.io/sync-options: Prune=false.
  - Run again with --secrets publish if its data is not secret. Everyone who can read the repository can then read it.`
	exposedChoices  = "No waiver was written for secret values in other objects, because they would be written to git. If that is safe, run again with --secrets publish."
	deletingChoices = "No waiver was written for an Application from which a sync would delete an object, because the error may be the cause. If you intend the deletion, run again with --rule and the error's rule."
	refusedChoices  = "No waiver was written for an update that the API server will refuse, because its sync would fail. If you will recreate the object by hand, run again with --rule update-refused."
	apiChoices      = "No waiver was written for an API that a chart asks about, because objects that the cluster has could then be missing from the branch. Say whether the cluster serves it, as the error shows."
	mergedChoices   = "No waiver was written for a top-level key that is set twice. If a --- line is missing there, the first object would not reach the branch, and Argo CD would prune it. Correct the file."
)

// guardRules are waived only with --secrets publish, even if --rule names them.
var guardRules = []string{waiver.RuleEmbeddedSecret, waiver.RuleMalformedSecret, waiver.RulePrivateKey, waiver.RuleToken, waiver.RuleCopiedSecret}

// topLevelKey matches the message about a duplicate key that may come from a lost --- line. Any top-level key counts,
// since a waiver matches part of a message, and one for "data" would cover "metadata".
var topLevelKey = regexp.MustCompile(`^(items\[\d+\]\.)*\w+ is set twice`)

// refusal says why no waiver is written for a finding that could have one, and what the user can do. It is empty if there is no reason.
func (w WaiveOptions) refusal(f report.Finding, changes []change.Change) string {
	deletes := func(c change.Change) bool {
		return c.Action == change.Delete && slices.Contains(f.Applications, c.Application) && slices.Contains(f.Clusters, c.Cluster)
	}
	switch {
	case f.Rule == waiver.RuleSecret && !w.OmitSecrets && !w.PublishSecrets:
		return secretChoices
	case (f.Rule == "sensitive-value" || f.Rule == "lookup-secret") && !w.PublishSecrets && !slices.Contains(w.Rules, f.Rule):
		return exposedChoices
	case slices.Contains(guardRules, f.Rule) && !w.PublishSecrets:
		return exposedChoices
	case f.Rule == update.RuleRefused && !slices.Contains(w.Rules, f.Rule):
		return refusedChoices
	case f.Rule == helm.RuleUnknownAPI && !slices.Contains(w.Rules, f.Rule):
		return apiChoices
	case f.Rule == "duplicate-key" && f.Severity == finding.Error && topLevelKey.MatchString(f.Message):
		return mergedChoices
	case f.Rule != waiver.RuleSecret && f.Severity == finding.Error && !slices.Contains(w.Rules, f.Rule) && slices.ContainsFunc(changes, deletes):
		return deletingChoices
	}
	return ""
}

// selects reports whether the user asks for a waiver of f. Final findings, and those about waivers, can't be waived.
func (w WaiveOptions) selects(f report.Finding) bool {
	isWanted := slices.Contains(w.Rules, f.Rule) || len(w.Rules) == 0 && (f.Severity == finding.Error || w.Warnings && f.Rule != ruleUncommitted)
	return isWanted && !f.Final && !strings.HasPrefix(f.Rule, "waiver-")
}

// triage splits a check's findings into those to waive and the rest. refusals say why some that were asked for are among the rest.
func (w WaiveOptions) triage(result *report.Report) (waived, remaining []report.Finding, refusals []string) {
	for _, f := range result.Findings {
		if !w.selects(f) {
			remaining = append(remaining, f)
		} else if refusal := w.refusal(f, result.Changes); refusal != "" {
			remaining, refusals = append(remaining, f), append(refusals, refusal)
		} else {
			waived = append(waived, f)
		}
	}
	return waived, remaining, slices.Compact(slices.Sorted(slices.Values(refusals)))
}

// maxWaiveChecks ends the search for waivers if a finding has another message each time.
const maxWaiveChecks = 6

// waiveCheck is a check with waiver blocks that are not written yet.
type waiveCheck struct {
	blocks []string
	result *report.Report
	// configured are the configuration's waivers, and pending has one for each of the blocks.
	configured, pending waiver.Set
}

func (s *session) checkWaivers(ctx context.Context, blocks []string) (c waiveCheck, err error) {
	s.collector.ContinueOnWaivable, c.blocks = true, blocks
	for _, w := range s.collector.Waivers {
		if w.File == pendingFile {
			c.pending = append(c.pending, w)
		} else {
			c.configured = append(c.configured, w)
		}
	}
	c.result, err = s.execute(ctx, s.withPlan(ctx))
	return c, err
}

// nextBlocks returns the blocks that were used, and new ones for the findings that are left.
func (c waiveCheck) nextBlocks(flags WaiveOptions) []string {
	waived, _, _ := flags.triage(c.result)
	blocks := append(scaffold.Waivers(waived, c.result.Applications, flags.Terms), c.usedBlocks()...)
	return slices.Compact(slices.Sorted(slices.Values(blocks)))
}

func (c waiveCheck) usedBlocks() (blocks []string) {
	for i, w := range c.pending {
		if w.IsUsed() {
			blocks = append(blocks, c.blocks[i])
		}
	}
	return blocks
}

// settleWaivers checks again until the waivers are all used and no others are called for. A waiver changes what a check sees:
// an omitted Secret has no schema errors, and a published one has no secret copies.
func (s *session) settleWaivers(ctx context.Context, flags WaiveOptions, first waiveCheck) (last waiveCheck, err error) {
	last = first
	for checks := 1; checks < maxWaiveChecks && err == nil && last.result.Complete(); checks++ {
		blocks, m := last.nextBlocks(flags), checkMode()
		if m.pendingWaivers = pendingConfig(blocks); slices.Equal(blocks, last.blocks) {
			break
		}
		err = withSession(ctx, s.quiet(), m, func(again *session) (err error) {
			last, err = again.checkWaivers(ctx, blocks)
			return err
		})
	}
	return last, err
}

// madeNeedless returns the lines of the waivers in file that the first check used, and that c calls unused.
func (c waiveCheck) madeNeedless(first waiveCheck, file string) (lines []int) {
	for _, w := range first.configured {
		if w.IsUsed() && w.File == file && slices.ContainsFunc(c.result.Findings, func(f report.Finding) bool { return isUnusedAt(f, file, w.Line) }) {
			lines = append(lines, w.Line)
		}
	}
	return lines
}

func isUnusedAt(f report.Finding, file string, line int) bool {
	return f.Rule == waiver.RuleUnused && f.File == file && f.Line == line
}

// Waive checks the working tree, and writes waivers for its findings.
func Waive(ctx context.Context, o Options, flags WaiveOptions) error {
	return withSession(ctx, o, checkMode(), func(s *session) error {
		file, err := s.waiverFile(ctx, flags.Out)
		if err != nil {
			return err
		}
		first, err := s.checkWaivers(ctx, nil)
		if err != nil {
			return err
		}
		last, err := s.settleWaivers(ctx, flags, first)
		if err != nil {
			return err
		}
		result := last.result
		_, remaining, refusals := flags.triage(result)
		if !result.Complete() {
			result.Findings = remaining
			s.Console.Findings(result)
			s.Console.Print("The check didn't finish, so no waivers were written.")
			return ErrFailed
		}
		removed, err := s.writeWaivers(file, first, last)
		if err != nil {
			return err
		}
		result.Findings = slices.DeleteFunc(result.Findings, func(f report.Finding) bool {
			return f.File == pendingFile || slices.ContainsFunc(removed, func(line int) bool { return isUnusedAt(f, file.configName, line) })
		})
		s.Console.Findings(result)
		if err := s.announceWaivers(ctx, file, len(last.usedBlocks()), len(removed)); err != nil {
			return err
		}
		if slices.ContainsFunc(last.pending, func(w *waiver.Waiver) bool { return w.Omit }) {
			s.Console.Print("Some waivers omit Secrets from the branch. Supply those Secrets to the clusters another way: Argo CD prunes the ones that it created, unless they have the annotation argocd.argoproj.io/sync-options: Prune=false.")
		}
		for _, refusal := range refusals {
			s.Console.Print("%s", refusal)
		}
		if result.Failed() {
			s.Console.Print("The errors above remain.")
		}
		return errIfFailed(result)
	})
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
