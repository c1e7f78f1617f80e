package runner

import (
	"bytes"
	"context"
	"fmt"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/runner/console"
)

// Format rewrites the files in o.Files, or else the repository's configuration, and prints the name of each that changed.
// If checkOnly is set, it writes nothing and returns ErrFailed if a file would change.
func Format(ctx context.Context, o Options, checkOnly bool) (err error) {
	dir, names := o.Dir, o.Files
	if len(names) == 0 {
		if dir, err = findRoot(ctx, o.Dir); err != nil {
			return err
		}
		names = configOnDisk(dir)
	}
	files, err := readFiles(dir, names)
	if err != nil {
		return err
	}
	collector := report.NewCollector()
	for _, file := range files {
		formatted, mistakes := hcl.Format(file)
		if collector.Add(application.ID{}, mistakes...) || bytes.Equal(formatted, file.Text) {
			continue
		}
		fmt.Fprintln(o.Console.Stdout, file.Name)
		if checkOnly {
			err = ErrFailed
		} else if err := writeFile(resolve(dir, file.Name), formatted); err != nil {
			return err
		}
	}
	if result := collector.Report(); result.Failed() {
		console.Terminal(o.Console.Stderr).Findings(result)
		return ErrNotStarted
	}
	return err
}
