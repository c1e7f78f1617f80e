// Package runner implements Sluice's commands. Each is an exported function, which cmd/sluice calls with the flags.
//
// Most commands open a session (session.go). It opens the repository, loads the configuration (config.go), gives each
// kind of task its dependencies (wiring.go) and chooses a pipeline. The command then runs all or part of that
// pipeline's graph (execute.go), and prints or writes the outcome (reports.go).
package runner

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/runner/console"
)

// A command returns one of these errors after it has printed the reason itself.
var (
	// ErrFailed means that the command ran, and that a task failed or reported an error.
	ErrFailed = errors.New("the command failed")
	// ErrNotStarted means that the command could not start, usually because the configuration has mistakes.
	ErrNotStarted = errors.New("the command could not start")
)

// IsReported reports whether the reason for err has already been printed.
func IsReported(err error) bool { return errors.Is(err, ErrFailed) || errors.Is(err, ErrNotStarted) }

// Options are the flags and arguments that commands share.
type Options struct {
	// Command is the command's full name, such as "sluice check".
	Command string
	Console console.Console
	// FlagError is a mistake in the flags. The command fails with it, and still replaces the report files of an earlier run.
	FlagError error

	// Dir, Files, Vars and Clones are the values of -C, -f, --var and --repository.
	Dir                 string
	Files, Vars, Clones []string
	Revision            string
	// Pipeline is nil for the command's default pipeline.
	Pipeline *string
	Filter   application.Filter
	// Runtime is empty if the command has no --runtime flag. Jobs is zero for the runtime's default.
	Runtime                   string
	Jobs                      int
	Offline, NoCache, Verbose bool
	Reports                   Reports

	// credentials is shared by all the sessions of one command, because the file may be a pipe that can be read only once.
	credentials *credentialsByPath
}

type credentialsByPath = memo.Map[string, *credentials.Set]

// quiet returns the options for a second session, which prints only errors and writes no reports.
func (o Options) quiet() Options {
	o.Reports, o.Verbose, o.Console.Quiet = Reports{}, false, true
	return o
}

// path resolves a path from the command line against -C.
func (o Options) path(name string) string { return resolve(o.Dir, name) }

func (o Options) validate() error {
	for _, glob := range slices.Concat(o.Filter.Clusters, o.Filter.Names) {
		if _, err := path.Match(glob, ""); err != nil && o.FlagError == nil {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return o.FlagError
}
