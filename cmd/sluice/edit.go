package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/render/vendored"
	"github.com/sluice-run/sluice/internal/runner"
	"github.com/sluice-run/sluice/internal/scaffold/cijobs"
)

// This file has the commands that write files to the repository.

func initCommand(f *flags) *cobra.Command {
	var force bool
	var host string
	var release cijobs.Release
	hosts := []string{string(cijobs.GitHub), string(cijobs.GitLab), string(cijobs.Gitea)}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write the stock pipelines to sluice.hcl, adapted to this repository",
		Long: `Writes sluice.hcl, which pins the versions of Argo CD and Kubernetes. Give yours with --var.
With --ci, it also writes CI jobs that check pull requests, publish, and render again on a schedule.
They download a release of Sluice, whose digest init reads from the release's checksums.txt and pins in them.
With --ci, an existing sluice.hcl is kept.`,
		Example: `  sluice init
  sluice init --var argocd_version=3.2 --var kube_version=1.33.4
  sluice init --ci github
  sluice init --ci gitlab --release-url https://mirror.example.com/sluice`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := oneOf("ci", host, hosts...); err != nil && cmd.Flags().Changed("ci") {
				return err
			}
			release, err := cijobs.ParseRelease(release.URL, release.Version, release.Digests)
			if err != nil {
				return err
			}
			if host == "" && (release.URL != "" || release.Version != "" || release.Digests != nil) {
				return errors.New("--release-url, --release-version and --release-sha256 are for CI jobs; add --ci HOST")
			}
			return runner.Init(cmd.Context(), f.options(cmd), runner.CIOptions{Host: cijobs.Host(host), Release: release}, force)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace an existing file; with --ci, replace only the files of CI jobs")
	cmd.Flags().StringArrayVar(&f.Vars, "var", nil, "write a stock variable, as `NAME=VALUE`")
	cmd.Flags().StringVar(&host, "ci", "", "write CI jobs for `HOST`: github, gitlab, or gitea, which includes Forgejo")
	cmd.Flags().StringVar(&release.Version, "release-version", "", "make the jobs install the release `VERSION`, instead of this one")
	cmd.Flags().StringVar(&release.URL, "release-url", "", "make the jobs download from `URL`, which has a folder for each release")
	cmd.Flags().StringSliceVar(&release.Digests, "release-sha256", nil, "pin the archive's `DIGEST`, instead of reading checksums.txt")
	f.addOfflineFlag(cmd)
	_ = cmd.RegisterFlagCompletionFunc("ci", cobra.FixedCompletions(hosts, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func demoCommand(f *flags) *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Create an example repository and render it",
		Long: `Creates a small fleet in DIR, which must be new or empty, and publishes its rendered branch there.
By default, DIR is sluice-demo, with a number added if that name is taken.`,
		Example: `  sluice demo
  sluice demo /tmp/fleet`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runner.Demo(cmd.Context(), f.options(cmd), args) },
	}
}

func fmtCommand(f *flags) *cobra.Command {
	var checkOnly bool
	cmd := &cobra.Command{
		Use:   "fmt [FILE...]",
		Short: "Format the configuration",
		Long:  "Rewrites sluice.hcl and sluice.d/*.hcl, or the named files, and prints the name of each file that changed.",
		Example: `  sluice fmt
  sluice fmt --check`,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Files = slices.Concat(args, f.Files)
			return runner.Format(cmd.Context(), f.options(cmd), checkOnly)
		},
	}
	cmd.Flags().BoolVar(&checkOnly, "check", false, "write nothing, and exit with status 1 if a file would change")
	return cmd
}

func waiveCommand(f *flags) *cobra.Command {
	var waive runner.WaiveOptions
	var secrets string
	cmd := &cobra.Command{
		Use:   "waive [PIPELINE]",
		Short: "Write waivers for the current findings",
		Long: `Checks the working tree, and adds a waiver for each error to sluice.d/waivers.hcl.
It writes none under which an object would be missing from the rendered branch, and none for a Secret unless you pass --secrets.`,
		Example: `  sluice waive --reason "existed before Sluice" --expires 2030-01-31`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if last, err := time.Parse(time.DateOnly, waive.Expires); waive.Expires != "" && (err != nil || time.Now().After(last.AddDate(0, 0, 1))) {
				return fmt.Errorf("--expires %q must be today or a later date, written as YYYY-MM-DD", waive.Expires)
			}
			if err := cmp.Or(notEmpty(cmd, "reason", len(strings.TrimSpace(waive.Reason))), oneOf("secrets", secrets, "hold", "omit", "publish")); err != nil {
				return err
			}
			waive.OmitSecrets, waive.PublishSecrets = secrets == "omit", secrets == "publish"
			return runner.Waive(cmd.Context(), f.options(cmd, args...), waive)
		},
	}
	f.addPipelineFlags(cmd)
	set := cmd.Flags()
	set.StringVar(&waive.Reason, "reason", "found when the waivers were written", "use `TEXT` as the reason of each waiver")
	set.StringVar(&waive.Expires, "expires", "", "the last `DATE` on which the waivers apply, as YYYY-MM-DD")
	set.StringSliceVar(&waive.Rules, "rule", nil, "waive only the findings of `RULE`")
	set.BoolVar(&waive.Warnings, "warnings", false, "waive warnings too")
	set.StringVar(&secrets, "secrets", "hold", "`MODE` for Secrets: hold (write no waiver), omit (keep them off the branch, so Argo CD may prune them) or publish")
	set.StringVar(&waive.Out, "out", "", "append to `FILE` instead (- is stdout)")
	return cmd
}

func vendorCommand(f *flags) *cobra.Command {
	var vendor runner.VendorOptions
	cmd := &cobra.Command{
		Use:   "vendor [PIPELINE]",
		Short: "Copy remote charts, Kustomize bases and modules into the repository",
		Long: `Renders the working tree, and copies everything that came from other repositories and URLs into ` + vendored.Folder + `.
Their versions and digests go to ` + vendored.LockFile + `. Commit both. Later runs read the copies, and need no network.
Version ranges, branches and tags stay locked until you pass --update.`,
		Example: `  sluice vendor
  sluice vendor --update
  sluice vendor --check`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case f.Revision != "":
				return errors.New("vendor works on the working tree, and takes no --revision")
			case vendor.Update && (len(args) > 0 || !f.Filter.IsZero()):
				return errors.New("--update changes versions that all Applications share, so it takes no pipeline, --app, --cluster or --shard; to update one dependency, delete its entry from " + vendored.LockFile)
			}
			return runner.Vendor(cmd.Context(), f.options(cmd, args...), vendor)
		},
	}
	f.addPipelineFlags(cmd)
	cmd.Flags().BoolVar(&vendor.Update, "update", false, "resolve version ranges, branches, tags and URLs again")
	cmd.Flags().BoolVar(&vendor.Check, "check", false, "write nothing, and exit with status 1 if anything would change")
	cmd.Flag("revision").Hidden, cmd.Flag("no-cache").Hidden = true, true
	return cmd
}

func schemasCommand(f *flags) *cobra.Command {
	var kubeconfig, kubeContext string
	pull := &cobra.Command{
		Use:   "pull CLUSTER",
		Short: "Write a cluster's version, APIs and schemas into the repository",
		Long: `Asks an API server for its version, its APIs and their schemas, and writes them to schemas/clusters/CLUSTER.json.
Charts for that cluster then render with its version and APIs, and their objects are checked against its schemas.
It reads only the discovery and OpenAPI endpoints, which any authenticated user may read.`,
		Example: "  sluice schemas pull prod-eu --context admin@prod-eu",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" || strings.HasPrefix(args[0], ".") || strings.ContainsAny(args[0], `/\`) {
				return errors.New(`name one cluster, as "sluice list" shows it`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return runner.PullSchemas(cmd.Context(), f.options(cmd), args[0], kubeconfig, kubeContext)
		},
	}
	pull.Flags().StringVar(&kubeconfig, "kubeconfig", "", "read `FILE` instead of $KUBECONFIG or ~/.kube/config")
	pull.Flags().StringVar(&kubeContext, "context", "", "use the context `NAME` instead of the current one")
	return withSubcommands(&cobra.Command{Use: "schemas", Short: "Get schemas from a cluster, a catalog or a chart", Example: "  sluice schemas pull prod-east\n  sluice schemas fetch"}, pull, fetchSchemasCommand(f))
}

func fetchSchemasCommand(f *flags) *cobra.Command {
	var fetch runner.FetchOptions
	cmd := &cobra.Command{
		Use:   "fetch [PIPELINE]",
		Short: "Vendor the schemas that custom resources lack, from a catalog or a chart",
		Long: `Renders the working tree, finds the custom kinds that have no schema, and copies their schemas into ` + vendored.Folder + `.
Their digests go to ` + vendored.LockFile + `. Commit both. The validate task then uses the copies, and needs no network.
Without --catalog or --chart, the schemas come from ` + runner.DefaultCatalog + `.`,
		Example: `  sluice schemas fetch
  sluice schemas fetch --chart cert-manager --repo https://charts.example.com --version 1.19.1 --set crds.enabled=true
  sluice schemas fetch --catalog 'https://schemas.example.com/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chart := fetch.Chart
			switch {
			case f.Revision != "":
				return errors.New("schemas fetch works on the working tree, and takes no --revision")
			case chart.Name == "" && (cmd.Flags().Changed("chart") || chart.Repo+chart.Version != "" || len(chart.Set) > 0):
				return errors.New("name the chart with --chart")
			case slices.ContainsFunc(chart.Set, func(pair string) bool { return !strings.Contains(pair, "=") }):
				return errors.New("--set takes KEY=VALUE")
			}
			return runner.FetchSchemas(cmd.Context(), f.options(cmd, args...), fetch)
		},
	}
	f.addPipelineFlags(cmd)
	set := cmd.Flags()
	set.StringArrayVar(&fetch.Catalogs, "catalog", nil, "read the catalog at `URL`, which may be a template as in schema_locations")
	set.StringVar(&fetch.Chart.Name, "chart", "", "use the CRDs of `CHART`: a name in --repo, an oci:// address or a folder")
	set.StringVar(&fetch.Chart.Repo, "repo", "", "the `URL` of the chart's repository")
	set.StringVar(&fetch.Chart.Version, "version", "", "the chart's `VERSION` or a range (default: the newest)")
	set.StringArrayVar(&fetch.Chart.Set, "set", nil, "set one of the chart's values, as `KEY=VALUE`")
	set.BoolVar(&fetch.Update, "update", false, "download the schemas that came from a catalog again")
	cmd.Flag("revision").Hidden = true
	return cmd
}
