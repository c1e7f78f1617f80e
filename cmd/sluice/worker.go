package main

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/tasks"
)

// workerCommand is what a run starts to do work that it must be able to kill.
func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "worker",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			handlers := []worker.Handler{git.Op(), helm.DownloadOp()}
			for _, kind := range tasks.Kinds(tasks.Deps{}) {
				handlers = append(handlers, kind.Ops...)
			}
			// Waiting in a plain read would hold a processor, until Go's monitor thread took it back.
			_ = syscall.SetNonblock(syscall.Stdin, true)
			return worker.Serve(cmd.Context(), os.NewFile(uintptr(syscall.Stdin), "stdin"), cmd.OutOrStdout(), version(), handlers)
		},
	}
}
