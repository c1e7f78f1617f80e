package report

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// Console shows a run's report to the user. Any other text goes through its Write method.
type Console interface {
	io.Writer
	Findings(*Report)
	Reasons(*Report)
	Summary(*Report, time.Duration)
}

// Log is a Console that writes JSON lines.
type Log struct {
	logger *slog.Logger
	// Verbose also logs the existing and fixed findings.
	Verbose bool
}

// NewLog returns a Log that writes to out. If quiet is true, it writes only errors.
func NewLog(out io.Writer, quiet bool) Log {
	options := &slog.HandlerOptions{}
	if quiet {
		options.Level = slog.LevelError
	}
	return Log{logger: slog.New(slog.NewJSONHandler(out, options))}
}

func (l Log) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" {
			l.logger.Info(line)
		}
	}
	return len(text), nil
}

// Error logs why a command failed.
func (l Log) Error(message string) { l.logger.Error(message) }

// Findings implements Console.
func (l Log) Findings(r *Report) {
	for _, f := range slices.Concat(r.Findings, r.Fixed) {
		if f.State != Existing && f.State != Fixed {
			l.logger.Log(context.Background(), level(f.Severity == finding.Error, slog.LevelWarn), f.Message, "finding", f)
		} else if l.Verbose {
			l.logger.Info(f.Message, "finding", f)
		}
	}
	if summary := r.BaselineSummary(); summary != "" {
		l.logger.Info(summary, "baseline", r.Baseline)
	}
}

// Reasons implements Console.
func (l Log) Reasons(r *Report) {
	for _, a := range r.Applications {
		if a.Reason != "" {
			l.logger.Info("rendered", "application", a)
		}
	}
}

// Summary implements Console.
func (l Log) Summary(r *Report, elapsed time.Duration) {
	if headline := r.Plan().Headline; headline != "" {
		l.logger.Info("Plan: "+headline, "headline", headline)
	}
	for _, t := range r.Tasks {
		l.logger.Log(context.Background(), level(t.Status == Failed, slog.LevelInfo), "task "+string(t.Status), "task", t)
	}
	l.logger.Log(context.Background(), level(r.Failed(), slog.LevelInfo), r.Totals(), "failed", r.Failed(), "seconds", elapsed.Seconds())
}

func level(isError bool, otherwise slog.Level) slog.Level {
	if isError {
		return slog.LevelError
	}
	return otherwise
}
