package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/htmlreport"
	"github.com/sluice-run/sluice/internal/report/progress"
	"github.com/sluice-run/sluice/internal/report/record"
	"github.com/sluice-run/sluice/internal/report/trace"
	"github.com/sluice-run/sluice/internal/runner/console"
	"github.com/sluice-run/sluice/pipelines"
)

// Reports names the files that a run's outcome is written to. An empty name turns that format off, and "-" means stdout.
type Reports struct {
	JSON, SARIF, JUnit, HTML, Markdown, Record string
	// Annotations prints the findings as GitHub Actions annotations.
	Annotations bool
	// comment receives the Markdown, if it isn't nil.
	comment *[]byte
}

// UsesStdout reports whether one of the report flags is "-".
func (r Reports) UsesStdout() bool {
	return slices.Contains([]string{r.JSON, r.SARIF, r.JUnit, r.HTML, r.Record}, "-")
}

func (s *session) executeAndReport(ctx context.Context, graph *pipelines.Graph) error {
	result, err := s.execute(ctx, graph)
	if err != nil {
		return err
	}
	return s.reportOutcome(ctx, result)
}

// reportOutcome prints the findings and the summary, writes the reports and sends the trace. It returns ErrFailed if the run failed.
func (s *session) reportOutcome(ctx context.Context, result *report.Report) error {
	printer := s.Console.Printer(s.Verbose)
	if s.Verbose {
		printer.Reasons(result)
	}
	printer.Findings(result)
	printer.Summary(result, time.Since(s.started))
	if err := s.writeReports(ctx, result); err != nil {
		return s.fail(err)
	}
	run := trace.Run{Command: s.Command, Version: Version(), Commit: s.tree.Commit, Started: s.started, Report: result}
	if err := trace.Send(ctx, run); err != nil {
		s.Console.Info("The trace was not sent: %v", err)
	}
	return errIfFailed(result)
}

// fail prints err and returns ErrFailed. Use it for an error that comes after the command has started its work.
func (s *session) fail(err error) error {
	s.Console.Error(err)
	return ErrFailed
}

func errIfFailed(result *report.Report) error {
	if result.Failed() {
		return ErrFailed
	}
	return nil
}

func (s *session) writeReports(ctx context.Context, result *report.Report) error {
	if s.Reports.Annotations {
		// GitHub reads annotations from both streams, and stdout may carry manifests. They must not be wrapped in JSON log lines.
		fmt.Fprintf(os.Stderr, "%s", result.GitHubAnnotations())
	}
	if s.Reports.comment != nil {
		*s.Reports.comment = result.Markdown(s.diff)
	}
	if s.replay != nil {
		s.replay.rerun = s.newRecord(result)
	}
	if s.checking && !s.noCIOutput {
		s.writeJobSummary(result)
		s.printReproduceHint(result)
	}
	return errors.Join(
		s.writeReport(s.Reports.JSON, result.JSON),
		s.writeReport(s.Reports.SARIF, func() ([]byte, error) { return result.SARIF(Version()) }),
		s.writeReport(s.Reports.JUnit, result.JUnit),
		s.writeReport(s.Reports.Record, func() ([]byte, error) { return s.encodeRecord(ctx, result) }),
		s.writeReport(s.Reports.Markdown, func() ([]byte, error) { return result.Markdown(s.diff), nil }),
		s.writeReport(s.Reports.HTML, func() ([]byte, error) {
			return htmlreport.Page(htmlreport.Run{Title: s.Command, Source: s.tree.Describe(), Report: result, Diff: s.diff})
		}),
	)
}

func (s *session) writeReport(name string, encode func() ([]byte, error)) error {
	if name == "" {
		return nil
	}
	content, err := encode()
	if err != nil {
		return err
	}
	if name == "-" {
		_, err = s.Console.Stdout.Write(content)
		return err
	}
	return writeFile(s.path(name), content)
}

// writeJobSummary appends to the page that GitHub shows for a job.
func (s *session) writeJobSummary(result *report.Report) {
	name := os.Getenv("GITHUB_STEP_SUMMARY")
	if host, _ := console.CIHost(); host != progress.GitHub || name == "" {
		return
	}
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err == nil {
		_, err = file.Write(result.Markdown(s.diff))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		// This doesn't fail the run: the user didn't ask for the summary, and a job's container may not have the file.
		s.Console.Info("The job summary was not written: %v", err)
	}
}

// printReproduceHint tells the reader of a failed CI job how to repeat it locally.
func (s *session) printReproduceHint(result *report.Report) {
	if _, inCI := console.CIHost(); !inCI || !result.Failed() || s.replay != nil {
		return
	}
	// No record can repeat what depends on the rendered branch.
	if record.OutcomeOf(result).FailedOnlyInPublish() {
		return
	}
	if name := s.Reports.Record; name != "" && name != "-" {
		s.Console.Print("\nTo reproduce this, download the record and run this command in a clone:\n  sluice reproduce %s", console.ShellQuote(filepath.Base(name)))
	} else if s.tree != nil && s.tree.Commit != "" {
		s.Console.Print("\nTo try this in a clone: sluice check --revision %s\nAdd --record FILE to this job, and \"sluice reproduce FILE\" can repeat it exactly.", s.tree.Commit)
	}
}

// maskedRows masks the rows of `list` in place.
func (s *session) maskedRows(rows []listRow) []listRow {
	for i := range rows {
		row := &rows[i]
		row.Description = s.secrets.Hide(row.Description)
		for _, name := range []*string{&row.Chart, &row.Revision, &row.Destination.Server, &row.Destination.Name, &row.Destination.Namespace} {
			*name = s.secrets.HideName(*name)
		}
		for j, layer := range row.Layers {
			row.Layers[j] = s.secrets.HideName(layer)
		}
	}
	return rows
}
