package main

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/task"
)

// addCompletions is for a command with the flags of addPipelineFlags.
func (o *options) addCompletions(cmd *cobra.Command) {
	for flag, complete := range map[string]cobra.CompletionFunc{
		"app":     o.completeApplications,
		"cluster": o.completeClusters,
		"runtime": cobra.FixedCompletions([]string{"local", "container", "kubernetes", "dagger"}, cobra.ShellCompDirectiveNoFileComp),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that doesn't exist.
	}
}

func (o *options) completeFirst(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func (o *options) completeApplications(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeList(o.applicationNames(cmd), typed)
}

func (o *options) completeClusters(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, id := range o.knownApplications(cmd, application.Filter{}) {
		names = append(names, id.Cluster)
	}
	return completeList(names, typed)
}

// completeList completes the last name of a list with commas.
func completeList(names []string, typed string) (matches []string, _ cobra.ShellCompDirective) {
	done := typed[:strings.LastIndex(typed, ",")+1]
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if strings.HasPrefix(done+name, typed) {
			matches = append(matches, done+name)
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

func (o *options) applicationNames(cmd *cobra.Command) (names []string) {
	for _, id := range o.knownApplications(cmd, application.Filter{Clusters: o.filter.Clusters}) {
		names = append(names, id.Name)
	}
	return names
}

// knownApplications says nothing and asks no remote, since someone is waiting at a prompt.
func (o *options) knownApplications(cmd *cobra.Command, filter application.Filter) (ids identities) {
	quick := o.aside()
	quick.filter, quick.offline = filter, true
	silent := &cobra.Command{}
	silent.SetContext(cmd.Context())
	silent.SetErr(io.Discard)
	_ = quick.withSession(silent, &workspace{Listing: true}, func(s *session) error {
		if listsByProgram(s.config) {
			return nil
		}
		_, err := s.listInto(nil, &ids)
		return err
	})
	return ids
}

// listsByProgram reports whether finding the Applications may run a repository's own commands, which the Tab key must not.
func listsByProgram(config *hcl.Config) bool {
	for _, tasks := range config.Pipelines {
		if slices.ContainsFunc(tasks, func(t *hcl.Task) bool { return t.Kind == "exec" && !t.Settings.Has("manifests") }) {
			return true
		}
	}
	return len(config.Blocks("plugin")) > 0
}

// identities is the task that keeps the ID of each Application it receives.
type identities []application.ID

func (ids *identities) Run(ctx context.Context, run task.Run) error {
	return eachApplication(ctx, run, func(item task.Result) { *ids = append(*ids, item.App.ID()) })
}
