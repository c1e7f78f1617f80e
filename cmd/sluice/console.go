package main

import (
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/progress"
	"github.com/sluice-run/sluice/internal/reuse"
)

// voice is how a command speaks on stderr.
type voice struct {
	quiet     bool
	logFormat string
}

func (v *voice) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVarP(&v.quiet, "quiet", "q", false, "print only errors, and what was asked for")
	flags.StringVar(&v.logFormat, "log-format", "text", "write to stderr as `FORMAT`: text or json")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		switch v.logFormat {
		case "text":
		case "json":
			root.SetErr(report.NewLog(root.ErrOrStderr(), v.quiet))
		default:
			return fmt.Errorf("--log-format %q is not text or json", v.logFormat)
		}
		return nil
	}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func terminalOn(w io.Writer) report.Terminal {
	return report.Terminal{Writer: w, Color: isTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

func (s *session) terminal() report.Console {
	if log, isLog := s.cmd.ErrOrStderr().(report.Log); isLog {
		return log
	}
	terminal := terminalOn(s.cmd.ErrOrStderr())
	terminal.Quiet = s.quiet
	return terminal
}

// say prints a remark, unless --quiet.
func (v *voice) say(cmd *cobra.Command, format string, args ...any) {
	if !v.quiet {
		fmt.Fprintf(cmd.ErrOrStderr(), format+"\n", args...)
	}
}

func ciHost() (host progress.Host, inCI bool) {
	switch {
	case os.Getenv("GITHUB_ACTIONS") == "true":
		return progress.GitHub, true
	case os.Getenv("GITLAB_CI") == "true":
		return progress.GitLab, true
	}
	value := os.Getenv("CI")
	return progress.Other, value != "" && value != "false" && value != "0"
}

// showProgress shows a run until stop is called. One that doesn't check prints its data as it goes, and is left in peace.
func (s *session) showProgress() (board *progress.Board, stop func()) {
	w, stderr := s.workspace, s.cmd.ErrOrStderr()
	host, inCI := ciHost()
	_, isLog := stderr.(report.Log)
	switch board = progress.NewBoard(0); {
	case s.quiet || !w.Checking:
	case isLog:
		return board, progress.Lines(board, stderr, progress.Other, "")
	case inCI:
		return board, progress.Lines(board, stderr, host, s.cmd.CommandPath())
	case isTerminal(stderr):
		return s.showLive(stderr.(*os.File))
	}
	return board, func() {}
}

func (s *session) showLive(terminal *os.File) (*progress.Board, func()) {
	w := s.workspace
	// An app-of-apps tells its size only by being rendered, so the last run's is the best guess.
	key := reuse.Digest("size", w.Dir, fmt.Sprint(w.Filter))
	remembered, _ := w.Cache.Get(key)
	size, _ := strconv.Atoi(string(remembered))
	board, live := progress.NewBoard(size), progress.NewLive(terminal, terminalOn(terminal).Color)
	s.cmd.SetErr(live)
	stop := live.Show(board)
	return board, func() {
		stop()
		s.cmd.SetErr(nil)
		w.Cache.Put(key, []byte(strconv.Itoa(len(s.ledger.Report().Applications))))
	}
}

// currentStderr follows a command's stderr, which a live display takes over for a while.
type currentStderr struct{ cmd *cobra.Command }

func (c currentStderr) Write(text []byte) (int, error) { return c.cmd.ErrOrStderr().Write(text) }
