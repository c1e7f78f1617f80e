package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report"
)

func fmtCommand(o *options) *cobra.Command {
	var checkOnly bool
	cmd := &cobra.Command{
		Use:   "fmt [FILE...]",
		Short: "Lay out the configuration in the standard way",
		Example: `  sluice fmt
  sluice fmt --check`,
		Long: "Rewrites sluice.hcl and sluice.d/*.hcl, or the files named, and prints the name of each that changed.",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, names := o.dir, slices.Concat(args, o.files)
			if len(names) == 0 {
				var err error
				if dir, err = o.root(cmd.Context()); err != nil {
					return err
				}
				names = configNames(dir)
			}
			files, err := readFiles(dir, names)
			if err != nil {
				return err
			}
			return format(cmd, dir, files, checkOnly)
		},
	}
	cmd.Flags().BoolVar(&checkOnly, "check", false, "change nothing, and exit with 1 if a file would change")
	return cmd
}

func format(cmd *cobra.Command, dir string, files []hcl.File, checkOnly bool) (status error) {
	ledger := report.NewLedger()
	for _, file := range files {
		formatted, mistakes := hcl.Format(file)
		if ledger.Add(application.ID{}, mistakes...) || bytes.Equal(formatted, file.Text) {
			continue
		}
		fmt.Fprintln(cmd.OutOrStdout(), file.Name)
		if checkOnly {
			status = exitFailed
		} else if err := writeFile(from(dir, file.Name), formatted); err != nil {
			return err
		}
	}
	if result := ledger.Report(); result.Failed() {
		terminalOn(cmd.ErrOrStderr()).Findings(result)
		return exitNoStartup
	}
	return status
}
