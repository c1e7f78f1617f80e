// Sluice turns a GitOps repository into a branch of plain, checked manifests that Argo CD syncs.
//
// This package has only flags, help and exit statuses. Package runner implements the commands.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sluice-run/sluice/internal/runner"
	"github.com/sluice-run/sluice/internal/runner/console"
)

const (
	exitOK = iota
	exitFailed
	exitNotStarted
)

func main() {
	// Helm logs values, which may be secret.
	log.SetOutput(io.Discard)
	// Templates format dates in the local time zone, and a render must not depend on the machine.
	time.Local = time.UTC
	os.Exit(execute())
}

func execute() (status int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A reader that closes the pipe early, such as head, must not end the run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// A second interrupt ends the process at once.
	context.AfterFunc(ctx, stop)
	go tuneGC(ctx)

	f := &flags{}
	f.Console = console.Console{Stdout: os.Stdout, Stderr: os.Stderr}
	err := rootCommand(f).ExecuteContext(ctx)
	if err != nil && !runner.IsReported(err) {
		if f.Console.Error(err); ctx.Err() != nil {
			return exitFailed
		}
	}
	return exitStatus(err)
}

func exitStatus(err error) int {
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, runner.ErrFailed):
		return exitFailed
	}
	return exitNotStarted
}
