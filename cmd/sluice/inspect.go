package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/apps/modules"
	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/runner"
	"github.com/sluice-run/sluice/pipelines"
)

// This file has the commands that answer questions about a repository.

func explainCommand(f *flags) *cobra.Command {
	var explain runner.ExplainOptions
	var differs, reads, format, pipeline string
	cmd := &cobra.Command{
		Use:   "explain APP [KEY]",
		Short: "Show where an Application's values come from",
		Long: `Shows an Application's Helm values, with the file and line that set each value and the values that it overrode.
An inline value or a parameter is followed up through the Application's parents and ApplicationSets.
It also shows the layers that were skipped, and why the Application is empty or held.
--differs and --reads look at the whole fleet instead of one Application.`,
		Example: `  sluice explain web-prod-east
  sluice explain web-prod-east image.tag
  sluice explain --differs image.tag --app 'web-*'
  sluice explain --reads values/environments/prod.yaml`,
		Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return f.completeApplications(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			defer muteLibraries()()
			ctx, o, isSet := cmd.Context(), f.options(cmd), cmd.Flags().Changed
			if explain.JSON = format == "json"; pipeline != "" {
				o.Pipeline = &pipeline
			}
			switch {
			case (isSet("differs") || isSet("reads")) && len(args) > 0:
				return errors.New("--differs and --reads take no Application name; select Applications with --app or --cluster")
			case isSet("reads"):
				return runner.ExplainReads(ctx, o, explain, reads)
			case isSet("differs"):
				if explain.Key, err = keypath.Parse(differs); err != nil {
					return err
				}
				return runner.ExplainDiffers(ctx, o, explain)
			case len(args) == 0 || isSet("app"):
				return errors.New("name one Application, as in \"sluice explain APP\"; run \"sluice list\" to see all names")
			case len(args) == 2:
				if explain.Key, err = keypath.Parse(args[1]); err != nil {
					return err
				}
			}
			return runner.ExplainApplication(ctx, o, explain, args[0])
		},
	}
	f.addPipelineFlags(cmd)
	set := cmd.Flags()
	set.StringVar(&differs, "differs", "", "show the values that `KEY` has across the fleet")
	set.StringVar(&reads, "reads", "", "list the Applications that read `PATH`, a file or a folder")
	addFormatFlag(cmd, &format, "text", "json")
	set.StringVar(&pipeline, "pipeline", "", "use the pipeline `NAME`")
	set.BoolVar(&explain.ShowSecrets, "show-secrets", false, "show the values that look like secrets")
	set.BoolVarP(&f.Verbose, "verbose", "v", false, "don't truncate the output")
	cmd.MarkFlagsMutuallyExclusive("differs", "reads")
	return cmd
}

// muteLibraries discards what libraries write to os.Stderr. The Console keeps the real stream.
// `explain` runs Kustomize in this process to learn which files it reads, and Kustomize prints warnings there.
func muteLibraries() (restore func()) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return func() {}
	}
	stderr := os.Stderr
	os.Stderr = null
	return func() {
		os.Stderr = stderr
		_ = null.Close()
	}
}

func listCommand(f *flags) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "list [PIPELINE]",
		Short: "List the Applications",
		Example: `  sluice list --cluster 'prod-*'
  sluice list --format json --app ingress-prod-east`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runner.List(cmd.Context(), f.options(cmd, args...), format == "json")
		},
	}
	f.addPipelineFlags(cmd)
	addFormatFlag(cmd, &format, "text", "json")
	return cmd
}

func graphCommand(f *flags) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "graph [PIPELINE]",
		Short:   "Draw a pipeline's tasks",
		Example: "  sluice graph --format dot | dot -Tsvg > pipeline.svg",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runner.Graph(cmd.Context(), f.options(cmd, args...), map[string]func(*pipelines.Graph) string{
				"text": (*pipelines.Graph).Text, "mermaid": (*pipelines.Graph).Mermaid, "dot": (*pipelines.Graph).DOT,
			}[format])
		},
	}
	f.addConfigFlags(cmd)
	addFormatFlag(cmd, &format, "text", "mermaid", "dot")
	return cmd
}

func modulesCommand(f *flags) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "modules [SOURCE]",
		Short: "List the built-in modules, or print one module's options",
		Example: `  sluice modules
  sluice modules cilium
  sluice modules ./modules/web --format markdown`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: modules.Catalog(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runner.Modules(cmd.Context(), f.options(cmd), args, format == "markdown")
		},
	}
	f.addConfigFlags(cmd)
	addFormatFlag(cmd, &format, "text", "markdown")
	return cmd
}

func policyCommand(f *flags) *cobra.Command {
	var filter string
	test := &cobra.Command{
		Use:   "test [PIPELINE]",
		Short: "Run the working tree's Rego tests",
		Long:  `Runs the test_ rules of each policy task that "sluice check" would run, with that task's data and settings.`,
		Example: `  sluice policy test
  sluice policy test -v --run node_port`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := regexp.Compile(filter); err != nil {
				return fmt.Errorf("--run: %w", err)
			}
			return runner.PolicyTest(cmd.Context(), f.options(cmd, args...), filter)
		},
	}
	f.addConfigFlags(test)
	test.Flags().StringVar(&filter, "run", "", "run only the tests whose names match `REGEXP`")
	test.Flags().BoolVarP(&f.Verbose, "verbose", "v", false, "also list the tests that pass")
	return withSubcommands(&cobra.Command{Use: "policy", Short: "Work with Rego rules", Example: "  sluice policy test"}, test)
}
