package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sluice-run/sluice/internal/apps/modules"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report"
)

func modulesCommand(o *options) *cobra.Command {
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
			if format != "text" && format != "markdown" {
				return fmt.Errorf("--format %q is not text or markdown", format)
			}
			out, asMarkdown := cmd.OutOrStdout(), format == "markdown"
			catalog, err := modules.LoadCatalog()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return printCatalog(out, catalog, asMarkdown)
			}
			address, err := modules.Parse(args[0])
			if err != nil {
				return err
			}
			// The catalog needs no configuration, and a mistake in that may be why its options are wanted.
			if i := slices.Index(modules.Catalog(), address.Catalog); i >= 0 {
				return printModule(out, catalog[i], asMarkdown)
			}
			return o.withSession(cmd, &workspace{}, func(s *session) error { return s.describeModule(address, asMarkdown) })
		},
	}
	o.addConfigFlags(cmd)
	cmd.Flags().StringVar(&format, "format", "text", "text or markdown")
	return cmd
}

func (s *session) describeModule(address modules.Address, asMarkdown bool) (err error) {
	tree := s.workspace.Tree
	if address.URL != "" {
		if tree, err = s.workspace.Repositories.Tree(s.cmd.Context(), nil, address.URL, address.Revision); err != nil {
			return err
		}
	} else if s.workspace.Checkout == nil {
		return errors.New("a module's folder starts at the root of a git repository, and there is none here")
	}
	module, mistakes := modules.Load(address, tree)
	if module == nil {
		s.ledger.Add(application.ID{}, mistakes...)
		s.terminal().Findings(s.ledger.Report())
		return exitFailed
	}
	return printModule(s.cmd.OutOrStdout(), module, asMarkdown)
}

func printModule(out io.Writer, module *modules.Module, asMarkdown bool) error {
	text := module.Text()
	if asMarkdown {
		text = module.Markdown()
	}
	for line := range strings.Lines(text) {
		if _, err := fmt.Fprintln(out, report.Printable(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
}

func printCatalog(out io.Writer, catalog []*modules.Module, asMarkdown bool) error {
	if asMarkdown {
		_, err := io.WriteString(out, modules.Page(catalog))
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODULE\tDESCRIPTION")
	for _, module := range catalog {
		fmt.Fprintf(table, "%s\t%s\n", module.Catalog, module.Summary())
	}
	return table.Flush()
}
