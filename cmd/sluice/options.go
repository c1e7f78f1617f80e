package main

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/model/application"
)

// options are the flags that commands share.
type options struct {
	dir   string
	files []string

	vars     []string
	revision string
	offline  bool
	clones   []string

	filter  application.Filter
	jobs    int
	noCache bool
	runtime string

	voice
	outputs
	// isAside is whether the session serves another, which does the talking.
	isAside     bool
	credentials loadedCredentials
	// replay is set by reproduce.
	replay *replay
	// served is set by plugin generate.
	served *served
}

func (o *options) addRepositoryFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&o.dir, "directory", "C", ".", "work as if started in `DIR`")
	flags.StringArrayVarP(&o.files, "file", "f", nil, "read the configuration from `FILE`, not from sluice.hcl and sluice.d/")
}

// addConfigFlags is for a command that evaluates the configuration.
func (o *options) addConfigFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.vars, "var", nil, "set a variable, as `NAME=VALUE`")
	cmd.Flags().StringVar(&o.revision, "revision", "", "read the commit `REV`")
	cmd.Flags().BoolVar(&o.offline, "offline", false, "use no network, and name what can't be had without it")
	cmd.Flags().StringArrayVar(&o.clones, "repository", nil, "read a git repository from a local clone, as `URL=DIR`")
}

// addPipelineFlags is for a command that runs tasks.
func (o *options) addPipelineFlags(cmd *cobra.Command) {
	o.addConfigFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&o.filter.Clusters, "cluster", nil, "only clusters that match `GLOB`")
	flags.StringSliceVar(&o.filter.Names, "app", nil, "only Applications that match `GLOB`")
	flags.Var(&o.filter.Shard, "shard", "only the clusters of part `I/N` of the fleet, counted from 1")
	flags.IntVarP(&o.jobs, "jobs", "j", runtime.GOMAXPROCS(0), "do `N` things at once")
	flags.BoolVar(&o.noCache, "no-cache", false, "resolve chart ranges anew, render and check everything, and report what drifted")
	flags.StringVar(&o.runtime, "runtime", "local", "run tasks in `PLACE`: local, container, kubernetes or dagger")
	o.addCompletions(cmd)
}

// aside returns the options for a session that serves this one.
func (o *options) aside() *options {
	other := *o
	other.outputs, other.quiet, other.isAside = outputs{}, true, true
	return &other
}

// path makes a path from the command line start at -C.
func (o *options) path(name string) string { return from(o.dir, name) }

func (o *options) validate(cmd *cobra.Command) error {
	const mostJobs = 1024
	if cmd.Flags().Changed("jobs") && (o.jobs < 1 || o.jobs > mostJobs) {
		return fmt.Errorf("--jobs must be from 1 to %d", mostJobs)
	}
	// An unset shell variable must not widen a run to the whole fleet, or move it to another commit.
	for flag, isEmpty := range map[string]bool{"cluster": len(o.filter.Clusters) == 0, "app": len(o.filter.Names) == 0, "revision": o.revision == ""} {
		if isEmpty && cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s is empty", flag)
		}
	}
	for _, glob := range slices.Concat(o.filter.Clusters, o.filter.Names) {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return nil
}

func (o *options) variables() (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range o.vars {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--var takes NAME=VALUE")
		}
		values[name] = value
	}
	return values, nil
}
