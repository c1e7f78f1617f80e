package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/base/atomicfile"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/htmlreport"
	"github.com/sluice-run/sluice/internal/report/progress"
	"github.com/sluice-run/sluice/internal/report/trace"
)

// outputs are the flags that say where a run's results go.
type outputs struct {
	report, sarif, junit, html, markdown, record string
	annotate, verbose                            bool
}

// addReportFlags is for a command that has findings to hand on.
func (o *outputs) addReportFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "say why each Application was rendered, and show what tools log")
	flags.StringVar(&o.report, "report", "", "write the report to `FILE` as JSON (- is stdout)")
	flags.StringVar(&o.html, "html", "", "write the report to `FILE` as a web page")
	flags.StringVar(&o.record, "record", "", "write to `FILE` what \"sluice reproduce\" needs")
	flags.StringVar(&o.sarif, "sarif", "", "write the findings to `FILE` as SARIF")
	flags.StringVar(&o.junit, "junit", "", "write the findings to `FILE` as JUnit XML")
	flags.BoolVar(&o.annotate, "github-annotations", false, "print the findings as GitHub Actions annotations too")
}

func (o *outputs) reportsToStdout() bool {
	return slices.Contains([]string{o.report, o.sarif, o.junit, o.html, o.record}, "-")
}

// conclude tells people and programs how a run went.
func (s *session) conclude(result *report.Report) error {
	if s.verbose {
		s.terminal().Reasons(result)
	}
	s.terminal().Findings(result)
	s.terminal().Summary(result, time.Since(s.started))
	if err := s.writeReports(result); err != nil {
		complain(s.cmd, err)
		return exitFailed
	}
	run := trace.Run{Command: s.cmd.CommandPath(), Version: version(), Commit: s.workspace.Tree.Commit, Started: s.started, Report: result}
	if err := trace.Send(s.cmd.Context(), run); err != nil {
		s.say(s.cmd, "The trace was not sent: %s", redact.URLs(err.Error()))
	}
	return statusOf(result)
}

// complain prints why a command could not do its work.
func complain(cmd *cobra.Command, err error) {
	message := redact.URLs(err.Error())
	if log, isLog := cmd.ErrOrStderr().(report.Log); isLog {
		log.Error(message)
	} else {
		terminalOn(cmd.ErrOrStderr()).Error(message)
	}
}

func (s *session) writeReports(result *report.Report) error {
	if s.annotate {
		// The runner reads commands from both streams, and stdout may be carrying manifests.
		fmt.Fprintf(os.Stderr, "%s", result.GitHubAnnotations())
	}
	if s.replay != nil {
		s.replay.rerun = s.describeRun(result)
	}
	s.writeJobSummary(result)
	s.suggestReproduction(result)
	return errors.Join(
		s.writeReport(s.report, result.JSON),
		s.writeReport(s.sarif, func() ([]byte, error) { return result.SARIF(version()) }),
		s.writeReport(s.junit, result.JUnit),
		s.writeReport(s.record, func() ([]byte, error) { return s.encodeRecord(result) }),
		s.writeReport(s.markdown, func() ([]byte, error) { return result.Markdown(s.diff), nil }),
		s.writeReport(s.html, func() ([]byte, error) {
			return htmlreport.Page(htmlreport.Run{Title: s.cmd.CommandPath(), Source: s.workspace.Tree.Describe(), Report: result, Diff: s.diff})
		}),
	)
}

// writeJobSummary adds to the page that GitHub shows for a job.
func (s *session) writeJobSummary(result *report.Report) {
	name := os.Getenv("GITHUB_STEP_SUMMARY")
	if host, _ := ciHost(); host != progress.GitHub || name == "" || !s.workspace.Checking || s.isAside {
		return
	}
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err == nil {
		_, err = file.Write(result.Markdown(s.diff))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		// Nobody asked for it, and a job's container may not reach it.
		s.say(s.cmd, "The job summary was not written: %v", err)
	}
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
		_, err = s.cmd.OutOrStdout().Write(content)
		return err
	}
	return writeFile(s.path(name), content)
}

// writeFile replaces a file whole, keeping its permissions. A device, pipe or link is written through.
func writeFile(name string, content []byte) error {
	mode := os.FileMode(0o644)
	if info, err := os.Lstat(name); err == nil {
		if mode = info.Mode(); !mode.IsRegular() {
			return os.WriteFile(name, content, 0o644)
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(name, content, mode)
}
