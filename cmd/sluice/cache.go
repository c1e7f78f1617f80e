package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/reuse/cache"
)

func cacheCommand() *cobra.Command {
	// show prints the folder's size, after cutting it down to what limit gives.
	show := func(limit func(cache.Folder) int64) func(*cobra.Command, []string) error {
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
		Long: "The folder holds downloads and renders. SLUICE_CACHE_DIR moves it, and SLUICE_CACHE_MAX_MB bounds it.",
		Args: cobra.NoArgs,
		RunE: show(func(cache.Folder) int64 { return cache.Unlimited }),
	}
	cmd.AddCommand(
		&cobra.Command{Use: "trim", Short: "Delete what was used longest ago, down to the limit", Example: "  SLUICE_CACHE_MAX_MB=200 sluice cache trim", Args: cobra.NoArgs, RunE: show(func(f cache.Folder) int64 { return f.Limit })},
		&cobra.Command{Use: "clean", Short: "Delete every entry", Example: "  sluice cache clean", Args: cobra.NoArgs, RunE: show(func(cache.Folder) int64 { return 0 })},
	)
	return cmd
}
