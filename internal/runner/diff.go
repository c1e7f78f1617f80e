package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/diff"
	"github.com/sluice-run/sluice/internal/runner/console"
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
		s.continuePastSecretsAndRandomFields()
		// The plan needs the CustomResourceDefinitions that validate knows.
		result, err := s.execute(ctx, s.graph.InsteadOfPublish("diff", preview.Head(s.deps.Publish, firstPublicationTask(s.graph)), "validate"))
		if err != nil {
			return err
		}
		result.HoldChangesThatFailedChecks()
		// A run that failed before it found any Application or cluster compared nothing, and must not print "no changes".
		if preview.Changes != nil && (!result.Failed() || len(result.Applications)+len(result.Held()) > 0) {
			held := slices.DeleteFunc(result.Held(), func(id application.ID) bool { return slices.Contains(preview.HeldButCompared, id) })
			unread := slices.DeleteFunc(slices.Clone(held), func(id application.ID) bool { return !isHeldByPlaceholders(result.Findings, id) })
			s.diff = &diff.Diff{
				Version: 1, Base: base, Changes: preview.Changes, Pinned: preview.Pinned,
				Held: diff.Refs(slices.DeleteFunc(held, func(id application.ID) bool { return slices.Contains(unread, id) })), Unknown: diff.Refs(preview.Unknown), Unread: diff.Refs(unread),
			}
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
		if err := s.reportOutcome(ctx, result); err != nil || !flags.ExitCode || len(preview.Changes) == 0 {
			return err
		}
		return ErrFailed
	})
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
