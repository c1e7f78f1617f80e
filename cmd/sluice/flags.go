package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/runner"
)

// flags receives the values of the flags that commands share.
type flags struct{ runner.Options }

func (f *flags) addGlobalFlags(root *cobra.Command) {
	set := root.PersistentFlags()
	set.StringVarP(&f.Dir, "directory", "C", ".", "run as if started in `DIR`")
	set.StringArrayVarP(&f.Files, "file", "f", nil, "read the configuration from `FILE` instead of sluice.hcl and sluice.d/")
	set.BoolVarP(&f.Console.Quiet, "quiet", "q", false, "print only errors and the command's own output")
	logFormat := set.String("log-format", "text", "write messages to stderr as `FORMAT`: text or json")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if *logFormat == "json" {
			f.Console.Stderr = report.NewLog(f.Console.Stderr, f.Console.Quiet)
		}
		return oneOf("log-format", *logFormat, "text", "json")
	}
}

// addConfigFlags is for a command that evaluates the configuration.
func (f *flags) addConfigFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.Vars, "var", nil, "set a variable, as `NAME=VALUE`")
	cmd.Flags().StringVar(&f.Revision, "revision", "", "read the commit `REV`")
	cmd.Flags().StringArrayVar(&f.Clones, "repository", nil, "read a git repository from a local clone, as `URL=DIR`")
	cmd.Flags().BoolVar(&f.Trust, "trust", false, "run the commands and read the local paths that the source branch doesn't have")
	f.addOfflineFlag(cmd)
}

func (f *flags) addOfflineFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.Offline, "offline", false, "don't use the network, and report anything that needs it")
}

func (f *flags) addJobsFlag(cmd *cobra.Command) {
	cmd.Flags().IntVarP(&f.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "run `N` renders or checks in parallel")
}

// addPipelineFlags is for a command that runs tasks.
func (f *flags) addPipelineFlags(cmd *cobra.Command) {
	f.addConfigFlags(cmd)
	f.addJobsFlag(cmd)
	set := cmd.Flags()
	set.StringSliceVar(&f.Filter.Clusters, "cluster", nil, "select the clusters that match `GLOB`")
	set.StringSliceVar(&f.Filter.Names, "app", nil, "select the Applications that match `GLOB`")
	set.Var(&f.Filter.Shard, "shard", "select shard `I/N` of the clusters, where I is from 1 to N")
	set.BoolVar(&f.NoCache, "no-cache", false, "resolve chart version ranges again, render and check everything, and report drift")
	set.StringVar(&f.Runtime, "runtime", "local", "run tasks in `RUNTIME`: local, container, kubernetes or dagger")
	// Registering fails only for a flag that doesn't exist.
	_ = cmd.RegisterFlagCompletionFunc("app", f.completeApplications)
	_ = cmd.RegisterFlagCompletionFunc("cluster", f.completeClusters)
	_ = cmd.RegisterFlagCompletionFunc("runtime", cobra.FixedCompletions(runner.RuntimeNames(), cobra.ShellCompDirectiveNoFileComp))
}

// addReportFlags is for a command that runs tasks and can write their outcome to files.
func (f *flags) addReportFlags(cmd *cobra.Command) {
	f.addPipelineFlags(cmd)
	set := cmd.Flags()
	set.BoolVarP(&f.Verbose, "verbose", "v", false, "say why each Application was rendered, list the whole plan, and show the logs of tools")
	set.StringVar(&f.Reports.JSON, "report", "", "write the report to `FILE` as JSON (- is stdout)")
	set.StringVar(&f.Reports.HTML, "html", "", "write the report to `FILE` as a web page")
	set.StringVar(&f.Reports.Record, "record", "", "write a run record to `FILE`, for \"sluice reproduce\"")
	set.StringVar(&f.Reports.SARIF, "sarif", "", "write the findings to `FILE` as SARIF")
	set.StringVar(&f.Reports.JUnit, "junit", "", "write the findings to `FILE` as JUnit XML")
	set.BoolVar(&f.Reports.Annotations, "github-annotations", false, "also print the findings as GitHub Actions annotations")
}

// addFormatFlag adds --format, whose default is the first of allowed, and makes the command refuse any other value.
func addFormatFlag(cmd *cobra.Command, format *string, allowed ...string) {
	cmd.Flags().StringVar(format, "format", allowed[0], joinWithOr(allowed))
	cmd.PreRunE = func(*cobra.Command, []string) error { return oneOf("format", *format, allowed...) }
}

// options returns the parsed flags of cmd. pipeline is its optional PIPELINE argument.
func (f *flags) options(cmd *cobra.Command, pipeline ...string) runner.Options {
	o := f.Options
	o.Command, o.FlagError = cmd.CommandPath(), f.validate(cmd)
	if len(pipeline) > 0 {
		o.Pipeline = &pipeline[0]
	}
	if !cmd.Flags().Changed("jobs") {
		o.Jobs = 0
	}
	if cmd.Flags().Lookup("runtime") == nil {
		o.Runtime = ""
	}
	return o
}

func (f *flags) validate(cmd *cobra.Command) error {
	const maxJobs = 1024
	if cmd.Flags().Changed("jobs") && (f.Jobs < 1 || f.Jobs > maxJobs) {
		return fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
	}
	// An unset shell variable must not widen a run to the whole fleet, or move it to another commit.
	return cmp.Or(notEmpty(cmd, "cluster", len(f.Filter.Clusters)), notEmpty(cmd, "app", len(f.Filter.Names)), notEmpty(cmd, "revision", len(f.Revision)))
}

// notEmpty returns an error if the flag was passed with a value of length zero.
func notEmpty(cmd *cobra.Command, flag string, length int) error {
	if length == 0 && cmd.Flags().Changed(flag) {
		return fmt.Errorf("--%s is empty", flag)
	}
	return nil
}

func oneOf(flag, value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("--%s %q is not %s", flag, value, joinWithOr(allowed))
	}
	return nil
}

func joinWithOr(items []string) string {
	return strings.Join(items[:len(items)-1], ", ") + " or " + items[len(items)-1]
}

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
