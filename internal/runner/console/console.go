// Package console prints a command's messages, findings and progress, to a terminal, a CI log or a JSON log.
package console

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/progress"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// Console is where a command prints. Its data goes to Stdout, and everything else to Stderr.
type Console struct {
	// Stderr is a report.Log if --log-format is json.
	Stdout, Stderr io.Writer
	Quiet          bool
	// Secrets are masked in messages. Whoever writes data to Stdout masks its fields before they are encoded.
	Secrets *redact.Set
}

// Print prints a line, even if Quiet is set.
func (c *Console) Print(format string, args ...any) {
	fmt.Fprintln(c.Stderr, c.Secrets.Hide(fmt.Sprintf(format, args...)))
}

// Info prints a line, unless Quiet is set.
func (c *Console) Info(format string, args ...any) {
	if !c.Quiet {
		c.Print(format, args...)
	}
}

// Error prints why a command could not do its work.
func (c *Console) Error(err error) {
	message := c.Secrets.Hide(err.Error())
	if log, isLog := c.Stderr.(report.Log); isLog {
		log.Error(message)
	} else {
		Terminal(c.Stderr).Error(message)
	}
}

// Findings prints a report's findings.
func (c *Console) Findings(result *report.Report) { c.Printer(false).Findings(result) }

// Printer returns what prints the parts of a report to Stderr.
func (c *Console) Printer(verbose bool) report.Console {
	if log, isLog := c.Stderr.(report.Log); isLog {
		log.Verbose = verbose
		return log
	}
	terminal := Terminal(c.Stderr)
	terminal.Quiet, terminal.Verbose = c.Quiet, verbose
	return terminal
}

// JSON prints a value to Stdout.
func (c *Console) JSON(value any) error {
	text, err := plainjson.Indented(value)
	if err != nil {
		return err
	}
	_, err = c.Stdout.Write(text)
	return err
}

// ShowProgress shows a run's progress until stop is called with the number of Applications that it had. That number is kept
// in folder under key as the estimate for the next run, because the size of an app-of-apps is unknown until it is rendered.
func (c *Console) ShowProgress(title string, folder cache.Folder, key string) (tracker *progress.Tracker, stop func(applications int)) {
	host, inCI := CIHost()
	_, isLog := c.Stderr.(report.Log)
	tracker, stopLines := progress.NewTracker(0), func() {}
	switch {
	case c.Quiet:
	case isLog:
		stopLines = progress.Lines(tracker, c.Stderr, progress.Other, "")
	case inCI:
		stopLines = progress.Lines(tracker, c.Stderr, host, title)
	case isTerminal(c.Stderr):
		return c.showLive(c.Stderr.(*os.File), folder, key)
	}
	return tracker, func(int) { stopLines() }
}

func (c *Console) showLive(terminal *os.File, folder cache.Folder, key string) (*progress.Tracker, func(int)) {
	stored, _ := folder.Get(key)
	estimate, _ := strconv.Atoi(string(stored))
	tracker, live := progress.NewTracker(estimate), progress.NewLive(terminal, Terminal(terminal).Color)
	c.Stderr = live
	stop := live.Show(tracker)
	return tracker, func(applications int) {
		stop()
		c.Stderr = terminal
		folder.Put(key, []byte(strconv.Itoa(applications)))
	}
}

// Terminal wraps w for printing text, in colour if w supports that.
func Terminal(w io.Writer) report.Terminal {
	return report.Terminal{Writer: w, Color: isTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// StdoutIsTerminal reports whether Stdout is a terminal of any kind, and so is read by a person.
func (c *Console) StdoutIsTerminal() bool { return isDevice(c.Stdout) }

// isTerminal reports whether w can show colours and move the cursor.
func isTerminal(w io.Writer) bool { return isDevice(w) && os.Getenv("TERM") != "dumb" }

func isDevice(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// CIHost returns the CI system that Sluice is running in.
func CIHost() (host progress.CIService, inCI bool) {
	switch {
	case os.Getenv("GITHUB_ACTIONS") == "true":
		return progress.GitHub, true
	case os.Getenv("GITLAB_CI") == "true":
		return progress.GitLab, true
	}
	value := os.Getenv("CI")
	return progress.Other, value != "" && value != "false" && value != "0"
}

var needsNoQuotes = regexp.MustCompile(`^[\w./:@+-]+$`)

// ShellQuote quotes text if necessary, so that the user can paste it into a shell.
func ShellQuote(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
