package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/scaffold"
	"github.com/sluice-run/sluice/internal/scaffold/cijobs"
)

func initCommand(o *options) *cobra.Command {
	var force bool
	var host string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write the stock pipelines to sluice.hcl, fitted to this repository",
		Long:  "Writes sluice.hcl. With --ci it writes the jobs that check pull requests, publish, and re-render on a schedule, and keeps a sluice.hcl that exists.",
		Example: `  sluice init
  sluice init --ci github`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("ci") && cijobs.Path(host) == "" {
				return fmt.Errorf("--ci %q is not github or gitlab", host)
			}
			ctx := cmd.Context()
			_, repo, err := o.openRepository(ctx)
			if err != nil {
				return err
			}
			if repo == nil || repo.Root == "" {
				return errors.New("init needs a git checkout; for an example, try \"sluice demo\"")
			}
			defer repo.Close()
			name, target := configFile, from(repo.Root, configFile)
			if len(o.files) > 0 {
				name, target = o.files[0], o.path(o.files[0])
			}
			if host != "" {
				if err := refuseToReplace(cijobs.Path(host), from(repo.Root, cijobs.Path(host)), force); err != nil {
					return err
				}
				if _, err := os.Lstat(target); err == nil {
					return o.writeJobs(cmd, host)
				}
			}
			if err := refuseToReplace(name, target, force); err != nil {
				return err
			}
			tree, err := repo.WorkingTree(ctx)
			if err != nil {
				return err
			}
			text, notes := scaffold.Config(tree, redact.URLs(repo.OriginURL(ctx)), repo.DefaultBranch(ctx))
			if err := writeFile(target, text); err != nil {
				return err
			}
			notes = append(notes, `Try it with "sluice check", commit it, and publish with "sluice run".`)
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s.\n%s\n", name, strings.Join(notes, "\n"))
			if host != "" {
				return o.writeJobs(cmd, host)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists; with --ci, only the file of jobs")
	cmd.Flags().StringVar(&host, "ci", "", "write CI jobs for `HOST`: github or gitlab")
	_ = cmd.RegisterFlagCompletionFunc("ci", cobra.FixedCompletions([]string{"github", "gitlab"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func refuseToReplace(name, target string, force bool) error {
	if _, err := os.Lstat(target); err == nil && !force {
		return fmt.Errorf("%s exists already; --force replaces it", name)
	}
	return nil
}
