package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"dagger/sluice/internal/dagger"
)

var dag dagger.Client

// main stands in for `dagger call`, and takes the same chain of functions and flags.
func main() {
	if err := call(context.Background(), os.Args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func call(ctx context.Context, args []string) (err error) {
	var s *Sluice
	var result *Result
	var files *dagger.Directory
	var text string
	for len(args) > 0 && err == nil {
		function, flags := args[0], flag.NewFlagSet(args[0], flag.ExitOnError)
		get := map[string]*string{}
		for _, name := range []string{"source", "name", "value", "base", "branch", "path"} {
			get[name] = flags.String(name, "", "")
		}
		push := flags.Bool("push", false, "")
		_ = flags.Parse(args[1:])
		switch args = flags.Args(); function {
		case os.Args[0]:
			s, err = New(ctx, &dagger.Directory{Path: *get["source"]}, "", nil, dag.Directory())
		case "with-var":
			s = s.WithVar(*get["name"], *get["value"])
		case "with-secret-var":
			s = s.WithSecretVar(*get["name"], &dagger.Secret{Text: *get["value"]})
		case "check":
			text, err = s.Check(ctx)
		case "diff":
			result, err = s.Diff(ctx, *get["base"])
		case "hydrate":
			result, err = s.Hydrate(ctx, *get["branch"], *push)
		case "status":
			text = fmt.Sprintln(result.Status)
		case "output":
			text = result.Output
		case "findings":
			text = result.Findings
		case "sync":
			text, err = result.Sync(ctx)
		case "files":
			files, err = result.Files(ctx)
		case "export":
			err = errors.Join(files.Err, os.CopyFS(*get["path"], os.DirFS(files.Path)))
		default:
			err = fmt.Errorf("unknown function %q", function)
		}
	}
	fmt.Print(text)
	return err
}
