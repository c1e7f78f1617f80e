package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sluice-run/sluice/internal/apps/modules"
	"github.com/sluice-run/sluice/internal/report"
)

// Modules prints the options of the module args[0], which is written like a module block's source. With no args, it lists the catalog.
func Modules(ctx context.Context, o Options, args []string, asMarkdown bool) error {
	catalog, err := modules.LoadCatalog()
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return printCatalog(o.Console.Stdout, catalog, asMarkdown)
	}
	address, err := modules.Parse(args[0])
	if err != nil {
		return err
	}
	// Don't load the configuration for a built-in module: a mistake in it may be why the user wants the options.
	if i := slices.Index(modules.Catalog(), address.Catalog); i >= 0 {
		return printModule(o.Console.Stdout, catalog[i], asMarkdown)
	}
	o.namedPaths = []string{address.URL}
	return withSession(ctx, o, mode{noPipeline: true}, func(s *session) error {
		tree := s.tree
		if address.URL != "" {
			if tree, err = s.repositories.Tree(ctx, nil, address.URL, address.Revision); err != nil {
				return err
			}
		} else if s.checkout == nil {
			return errors.New("a module's path is relative to the root of a git repository; run this command inside one")
		}
		module, mistakes := modules.Load(address, tree)
		if module == nil {
			s.addFindings(mistakes...)
			s.Console.Findings(s.collector.Report())
			return ErrFailed
		}
		return printModule(s.Console.Stdout, module, asMarkdown)
	})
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
