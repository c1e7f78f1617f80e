// Sluice turns a GitOps repository into a branch of plain, checked manifests that Argo CD syncs.
//
// This package has only flags, help and exit statuses. Package runner implements the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/model/secret"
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
	f.Console = console.Console{Stdout: os.Stdout, Stderr: os.Stderr, Secrets: secret.NewSet()}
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

func rootCommand(f *flags) *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Render, check and publish what Argo CD will sync",
		Example: `  sluice check                    render and check the working tree
  sluice diff                     see what the working tree changes on the fleet
  sluice explain web-prod-east    see where an Application's values come from
  sluice run --push               publish HEAD`,
		Long: `Sluice turns a GitOps repository into a branch of plain, checked manifests that Argo CD syncs.
New here? Try "sluice demo".

Exit status: 0 success, even with warnings; 1 an error was found or a task failed; 2 the command could not start.`,
		Version:       runner.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee \"%s --help\"", err, cmd.CommandPath())
	})
	f.addGlobalFlags(root)
	root.AddCommand(
		// render.go
		runCommand(f), checkCommand(f), renderCommand(f), diffCommand(f), reproduceCommand(f),
		// comment.go
		commentCommand(f),
		// inspect.go
		explainCommand(f), listCommand(f), graphCommand(f), modulesCommand(f), policyCommand(f),
		// edit.go
		initCommand(f), demoCommand(f), fmtCommand(f), waiveCommand(f), vendorCommand(f), schemasCommand(f),
		// plugin.go
		pluginCommand(f),
		// system.go
		cacheCommand(), versionCommand(), workerCommand(), podCommand(), batchCommand(),
	)
	return root
}

// withSubcommands makes parent fail on a misspelt subcommand. By default, cobra would print the help and succeed.
func withSubcommands(parent *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	parent.Args, parent.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	parent.AddCommand(subcommands...)
	return parent
}

// tuneGC raises GOGC while the heap is small. By default, Go collects as soon as the garbage is as large as the live heap,
// which happens many times a second while rendering.
func tuneGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const allowedGarbage, minPercent, maxPercent = 192 << 20, 100, 800
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*allowedGarbage/(live[0].Value.Uint64()+1), minPercent), maxPercent)))
	}
}
