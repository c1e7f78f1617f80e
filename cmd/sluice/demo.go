package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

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

func demoCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Make an example repository and hydrate it",
		Example: `  sluice demo
  sluice demo /tmp/fleet`,
		Long: "Makes a small fleet in DIR, which must be new or empty, and publishes its branch there. By default DIR is sluice-demo, or the next such name that is free.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := o.demoFolder(args)
			if err != nil {
				return err
			}
			if err := demo.Make(cmd.Context(), dir); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Made an example fleet in %s. Hydrating it:\n\n", dir)
			o.dir, o.files = dir, nil
			err = o.withSession(cmd, &workspace{Checking: true, Publishing: true}, func(s *session) error {
				return s.runAndReport(s.plans["hydrate"])
			})
			if err == nil {
				fmt.Fprint(cmd.ErrOrStderr(), strings.NewReplacer("DIR", shellWord(dir), "SLUICE", invocation()).Replace(demoNextSteps))
			}
			return err
		},
	}
}

func (o *options) demoFolder(args []string) (string, error) {
	if len(args) > 0 {
		dir := o.path(args[0])
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			return "", fmt.Errorf("%s is not empty; name a new folder", dir)
		}
		return dir, nil
	}
	dir := o.path("sluice-demo")
	for n := 2; ; n++ {
		if _, err := os.Lstat(dir); err != nil {
			return dir, nil //nolint:nilerr // The name is free, or making the folder will say why not.
		}
		dir = o.path(fmt.Sprintf("sluice-demo-%d", n))
	}
}

// invocation is how the user started Sluice, so that they can paste what is suggested.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/sluice"
	}
	return shellWord(os.Args[0])
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
