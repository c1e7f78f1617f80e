package runner

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/sluice-run/sluice/internal/runner/console"
	"github.com/sluice-run/sluice/internal/scaffold/demo"
)

const demoNextSteps = `
The manifests are on the branch "rendered". Things to try:

  git -C DIR ls-tree -r --name-only rendered
  SLUICE -C DIR list
  SLUICE -C DIR explain web-prod-east

Then change a value in DIR/values/environments/prod.yaml, or misspell its key:

  SLUICE -C DIR diff
`

// Demo creates the example repository and publishes its branch. If args names no folder, it picks an unused name.
func Demo(ctx context.Context, o Options, args []string) error {
	dir := o.path("sluice-demo")
	for n := 2; exists(dir); n++ {
		dir = o.path(fmt.Sprintf("sluice-demo-%d", n))
	}
	if len(args) > 0 {
		dir = o.path(args[0])
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder", dir)
	}
	if err := demo.Make(ctx, dir); err != nil {
		return err
	}
	o.Console.Print("Made an example fleet in %s. Hydrating it:\n", dir)
	o.Dir, o.Files = dir, nil
	if err := Run(ctx, o, PublishOptions{}); err != nil {
		return err
	}
	// The suggestions start Sluice in the same way that the user did, so that they can be pasted.
	program := console.ShellQuote(os.Args[0])
	if strings.Contains(program, "go-build") {
		program = "go run ./cmd/sluice"
	}
	fmt.Fprint(o.Console.Stderr, strings.NewReplacer("DIR", console.ShellQuote(dir), "SLUICE", program).Replace(demoNextSteps))
	return nil
}
