package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/runner/console"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/tasks/publish"
)

// DiffOptions are the flags of `sluice diff`.
type DiffOptions struct {
	// Base is the revision to compare with, or empty for the published branch. Format is text, json or markdown.
	Base, Format string
	// ExitCode makes any change a failure.
	ExitCode bool
}

// Diff prints what a run would change.
func Diff(ctx context.Context, o Options, flags DiffOptions) error {
	if flags.Format == "markdown" {
		// Markdown is written as a report, so that a pull request's comment also shows a mistake in the configuration.
		o.Reports.Markdown = "-"
	}
	return withSession(ctx, o, mode{checking: true}, func(s *session) (err error) {
		if s.checkout == nil {
			return errors.New("diff needs a git repository")
		}
		preview, base := &publish.Preview{}, flags.Base
		if base != "" {
			err = s.renderBase(ctx, base, preview)
		} else {
			s.branchBackend, err = preview.ReadBranch(ctx, s.deps.Publish, firstPublicationTask(s.graph))
			base = "the branch " + preview.Branch
		}
		if refusal, ok := errors.AsType[finding.Finding](err); ok && refusal.Rule == trust.RuleAccess {
			return s.stopFor(ctx, []finding.Finding{refusal})
		} else if err != nil {
			return err
		}
		s.preview = preview
		head, result, err := s.executeDiff(ctx)
		if err != nil {
			return err
		}
		// A run that failed before it found any Application or cluster compared nothing, and must not print "no changes".
		if preview.Comparison != nil && (!result.Failed() || len(result.Applications)+len(result.Held()) > 0) {
			holds, err := s.compareWithBaseline(ctx, head, flags.Base)
			if err != nil {
				s.collector.AddFailure(finding.Errorf("diff-baseline", "the comparison with the baseline was not finished: %v", err))
			}
			result = s.collector.Report()
			result.HoldChangesThatFailedChecks()
			result.MarkExistingChanges(holds.unchanged)
			s.diff = newDiff(base, preview, result, holds)
			switch flags.Format {
			case "json":
				if err := s.Console.JSON(s.diff); err != nil {
					return err
				}
			case "text":
				console.Terminal(s.Console.Stdout).Diff(s.diff, s.Verbose)
				s.Console.Info("")
			}
		}
		if err := s.reportOutcome(ctx, result); err != nil || !flags.ExitCode || s.diff == nil || !s.diff.HasChanges() {
			return err
		}
		return ErrFailed
	})
}

// executeDiff renders and checks the session's revision, and plans it against the base of s.preview.
func (s *session) executeDiff(ctx context.Context) (checked checkedCommit, _ *report.Report, _ error) {
	s.continuePastSecretsAndRandomFields()
	// The plan needs the CustomResourceDefinitions that validate knows.
	result, err := s.execute(ctx, s.graph.InsteadOfPublish("diff", s.preview.Head(s.deps.Publish, firstPublicationTask(s.graph)), "validate"))
	if err != nil {
		return checked, nil, err
	}
	checked = checkedCommit{tree: s.tree, collector: s.collector, preview: s.preview}
	if !result.Complete() {
		return checked, result, nil
	}
	if checked.heldWithOthers, err = s.preview.HeldWith(ctx, result.Held()); err != nil {
		s.collector.AddFailure(finding.From(err, "publish-failed"))
	}
	for _, id := range checked.heldWithOthers {
		s.collector.SetStatus(id, task.Held)
	}
	return checked, s.collector.Report(), nil
}

func newDiff(base string, preview *publish.Preview, result *report.Report, holds existingHolds) *diff.Diff {
	held := slices.DeleteFunc(result.Held(), func(id application.ID) bool { return slices.Contains(preview.HeldButCompared, id) })
	unread := slices.DeleteFunc(slices.Clone(held), func(id application.ID) bool { return !isHeldByPlaceholders(result.Findings, id) })
	return &diff.Diff{
		Version: 1, Base: base, Changes: preview.Comparison.Changes(holds.unchanged...), Pinned: preview.Pinned,
		Held: diff.Refs(slices.DeleteFunc(held, func(id application.ID) bool { return slices.Contains(unread, id) })), Unknown: diff.Refs(preview.Unknown), Unread: diff.Refs(unread),
		HeldBefore: diff.Refs(holds.unchanged), Blocked: diff.Refs(holds.changed), BlockedFiles: holds.changedFiles,
		Unchecked: ownerNames(preview.HidingOwners),
	}
}

func ownerNames(owners []ownership.Owner) (names []string) {
	for _, owner := range owners {
		switch {
		case owner.Set != "":
			names = append(names, "ApplicationSet "+strings.TrimPrefix(owner.Set, "/"))
		case owner.HasParent():
			names = append(names, owner.Name+" on "+owner.Cluster)
		default:
			names = append(names, "the files that can't be read")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// isHeldByPlaceholders reports whether a held Application has no error, and has files that couldn't be decrypted.
func isHeldByPlaceholders(findings []report.Finding, id application.ID) (isUnread bool) {
	for _, f := range findings {
		if slices.Contains(f.Applications, id.Name) && slices.Contains(f.Clusters, id.Cluster) {
			if f.Severity == finding.Error {
				return false
			}
			isUnread = isUnread || f.Rule == sops.RuleUnread
		}
	}
	return isUnread
}

// renderBase renders --base into preview, with that revision's own configuration.
// The change under review didn't cause its findings, so they are printed only if they stop the render.
func (s *session) renderBase(ctx context.Context, revision string, preview *publish.Preview) error {
	o := s.quiet()
	o.Revision = revision
	err := withSession(ctx, o, mode{checking: true, noCIOutput: true}, func(base *session) error {
		base.continuePastSecretsAndRandomFields()
		// The base's own removal blocks count as published.
		deps := s.deps.Publish
		deps.Removals = base.deps.Publish.Removals
		result, err := base.execute(ctx, base.graph.InsteadOfChecksAndPublish("base", preview.Base(deps, firstPublicationTask(base.graph))))
		if err == nil && !result.Complete() {
			base.Console.Findings(result)
			return ErrFailed
		}
		if err == nil {
			s.addFindings(refusedAtBase(result, revision)...)
		}
		preview.Unknown = base.collector.HeldAndStopped()
		return err
	})
	if IsReported(err) {
		return fmt.Errorf("--base %s can't be rendered, so there is nothing to compare with", revision)
	} else if err != nil {
		return fmt.Errorf("at --base %s: %w", revision, err)
	}
	return nil
}

// refusedAtBase returns a warning for each thing that --base was not trusted with, since that is why a part is not compared.
func refusedAtBase(result *report.Report, revision string) (warnings []finding.Finding) {
	for _, f := range result.Findings {
		if f.Rule == trust.RuleCommand || f.Rule == trust.RuleAccess {
			warning := finding.Warningf(f.Rule, "at --base %s, %s", revision, f.Message).Fix("%s", f.Remedy)
			warning.Final = true
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
