// Sluice turns a GitOps repository into a branch of plain, checked manifests that Argo CD syncs.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// exitStatus ends a command that has already said why.
type exitStatus int

const (
	exitFailed    exitStatus = 1
	exitNoStartup exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// Helm logs values, which may be secret.
	log.SetOutput(io.Discard)
	// Templates format dates in the local zone, and a render must not depend on the machine.
	time.Local = time.UTC
	os.Exit(int(execute()))
}

func execute() exitStatus {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A reader that leaves early, as head does, must not end the run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// A second interrupt doesn't wait.
	context.AfterFunc(ctx, stop)

	go paceCollector(ctx)
	root := rootCommand()
	err := root.ExecuteContext(ctx)
	if status, said := errors.AsType[exitStatus](err); said || err == nil {
		return status
	}
	complain(root, err)
	if ctx.Err() != nil {
		return exitFailed
	}
	return exitNoStartup
}
