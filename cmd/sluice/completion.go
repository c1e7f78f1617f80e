package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/runner"
)

func (f *flags) completeApplications(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return f.complete(cmd, typed, f.Filter.Clusters, func(id application.ID) string { return id.Name })
}

func (f *flags) completeClusters(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return f.complete(cmd, typed, nil, func(id application.ID) string { return id.Cluster })
}

// complete completes the last name of a comma-separated list.
func (f *flags) complete(cmd *cobra.Command, typed string, clusters []string, name func(application.ID) string) (matches []string, _ cobra.ShellCompDirective) {
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	o := f.options(cmd)
	o.FlagError = nil // The command line is still being typed.
	for _, id := range runner.KnownApplications(cmd.Context(), o, clusters) {
		if match := earlier + name(id); strings.HasPrefix(match, typed) {
			matches = append(matches, match)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(matches))), cobra.ShellCompDirectiveNoFileComp
}
