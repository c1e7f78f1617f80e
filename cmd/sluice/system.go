package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runner"
	"github.com/sluice-run/sluice/internal/runtimes/dagger"
)

// This file has the commands that need no repository, and the hidden ones that Sluice itself starts.

func cacheCommand() *cobra.Command {
	// trimAndShow trims the folder to the size that limit returns, and prints what is left.
	trimAndShow := func(limit func(cache.Folder) int64) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			folder, err := cache.Default()
			if err != nil {
				return err
			}
			entries, size, err := folder.Trim(limit(folder))
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "folder   %s\nentries  %d\nsize     %.1f MiB\nlimit    %d MiB\n", folder.Dir, entries, float64(size)/(1<<20), folder.Limit>>20)
			return err
		}
	}
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or clear the cache folder",
		Example: `  sluice cache
  sluice cache clean`,
		Long: "The cache folder has downloads and rendered output. SLUICE_CACHE_DIR sets its path, and SLUICE_CACHE_MAX_MB limits its size.",
		Args: cobra.NoArgs,
		RunE: trimAndShow(func(cache.Folder) int64 { return cache.Unlimited }),
	}
	cmd.AddCommand(&cobra.Command{
		Use: "trim", Short: "Delete the least recently used entries until the folder is within its limit", Example: "  SLUICE_CACHE_MAX_MB=200 sluice cache trim",
		Args: cobra.NoArgs, RunE: trimAndShow(func(f cache.Folder) int64 { return f.Limit }),
	}, &cobra.Command{
		Use: "clean", Short: "Delete every entry", Example: "  sluice cache clean",
		Args: cobra.NoArgs, RunE: trimAndShow(func(cache.Folder) int64 { return 0 }),
	})
	return cmd
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of Sluice and of its built-in Helm 3 and Helm 4",
		Example: "  sluice version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "sluice %s\nhelm %s\nhelm %s\n", runner.Version(), helm.Helm3.Version(), helm.Helm4.Version())
			return err
		},
	}
}

// workerCommand is the process that a run starts for work that it must be able to kill.
func workerCommand() *cobra.Command {
	return &cobra.Command{Use: "worker", Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return runner.ServeWorker(cmd.Context(), cmd.OutOrStdout())
	}}
}

// podCommand has the helpers that a worker's Pod runs, because its image may contain no other program.
func podCommand() *cobra.Command {
	pod := &cobra.Command{Use: "pod", Hidden: true}
	pod.AddCommand(
		&cobra.Command{Use: "wait", Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() }},
		&cobra.Command{Use: "build", Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), runner.BuildID()) }},
		&cobra.Command{Use: "install FILE", Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error { return runner.CopyExecutable(args[0]) }},
	)
	return pod
}

// batchCommand runs a batch of a worker's calls inside a Dagger engine.
func batchCommand() *cobra.Command {
	return &cobra.Command{Use: "batch IN OUT", Hidden: true, Args: cobra.ExactArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		return dagger.RunBatch(cmd.Context(), args[0], args[1], self, "worker")
	}}
}
