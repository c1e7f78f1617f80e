package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runner/console"
	"github.com/sluice-run/sluice/internal/scaffold"
	"github.com/sluice-run/sluice/internal/scaffold/cijobs"
	"github.com/sluice-run/sluice/internal/scaffold/demo"
	"github.com/sluice-run/sluice/internal/task"
)

// Init writes sluice.hcl. If ci has a host, it also writes CI jobs, and keeps an existing sluice.hcl.
func Init(ctx context.Context, o Options, ci CIOptions, force bool) error {
	here, err := openLocation(ctx, o.Dir)
	if err != nil {
		return err
	}
	defer here.close()
	if !here.hasWorkingTree() {
		return errors.New("init needs a git checkout; for an example, try \"sluice demo\"")
	}
	name, target := configFile, resolve(here.root(), configFile)
	if len(o.Files) > 0 {
		name, target = o.Files[0], o.path(o.Files[0])
	}
	const alreadyExists = "%s exists already; --force replaces it"
	if ci.Host != "" && !force {
		for _, jobs := range cijobs.Paths(ci.Host, os.DirFS(here.root())) {
			if exists(resolve(here.root(), jobs)) {
				return fmt.Errorf(alreadyExists, jobs)
			}
		}
	}
	switch {
	case ci.Host != "" && exists(target) && len(o.Vars) > 0:
		return fmt.Errorf("%s exists already, and --ci keeps it; set the variables there", name)
	case ci.Host != "" && exists(target):
		return writeCIJobs(ctx, o, ci)
	case !force && exists(target):
		return fmt.Errorf(alreadyExists, name)
	}
	tree, err := here.checkout.WorkingTree(ctx)
	if err != nil {
		return err
	}
	variables := scaffold.Variables{Getenv: os.LookupEnv, SourceBranch: here.checkout.DefaultBranch(ctx)}
	variables.URL = here.checkout.UsualSpelling(ctx, redact.URLs(here.checkout.OriginURL(ctx)))
	if variables.Given, err = parseVars(o.Vars); err != nil {
		return err
	}
	variables.Previous, _ = readFiles("", []string{target}) // There is none without --force.
	text, notes, err := scaffold.Config(tree, variables)
	if err == nil {
		err = writeFile(target, text)
	}
	if err == nil && len(o.Files) == 0 {
		err = here.trackIfIgnored(ctx, &o.Console, target)
	}
	if err != nil {
		return err
	}
	// Each step reads the configuration that the one before has written.
	for _, step := range []func() ([]byte, []string){
		func() ([]byte, []string) { return scaffold.NameFiles(tree, text, topLevelFiles(ctx, o, here)) },
		func() ([]byte, []string) { return scaffold.ListAPIs(tree, text, unknownAPIs(ctx, o)) },
	} {
		var more []string
		text, more = step()
		if notes = append(notes, more...); more != nil {
			if err := writeFile(target, text); err != nil {
				return err
			}
		}
	}
	notes = append(notes, `Try it with "sluice check", commit it, and publish with "sluice run".`)
	if o.Console.Print("Wrote %s.\n%s", name, strings.Join(notes, "\n")); ci.Host != "" {
		return writeCIJobs(ctx, o, ci)
	}
	return nil
}

// topLevelFiles finds the files that no parent renders, with the configuration that was just written. Like shell completion,
// it uses no network, runs none of the repository's programs, and ignores errors.
func topLevelFiles(ctx context.Context, o Options, here location) (files []scaffold.TopLevelFile) {
	o = o.quiet()
	o.Offline, o.Trust, o.Console.Stderr = true, true, io.Discard
	_ = withSession(ctx, o, mode{listing: true}, func(s *session) error {
		isArgoCD := func(t *hcl.Task) bool { return t.Kind == "argocd" }
		if listingMayRunTools(s.config) || !slices.ContainsFunc(s.config.Pipelines[s.graph.Name], isArgoCD) {
			return nil
		}
		_, err := s.listInto(ctx, func(ctx context.Context, run task.Run) error {
			err := eachApplication(ctx, run, func(task.Result) {})
			synced := syncedNames(ctx, here, s.config.Var("branch"))
			for _, m := range run.Listings()[ownership.Owner{}].TopLevel {
				isSynced := slices.ContainsFunc(m.Applications, func(app *application.Application) bool { return synced[app.Name] })
				files = append(files, scaffold.TopLevelFile{TopLevel: m, IsPublished: isSynced})
			}
			return err
		})
		return err
	})
	return files
}

// unknownAPIs finds the APIs that charts depend on and that nothing answers for. It has the limits of topLevelFiles.
func unknownAPIs(ctx context.Context, o Options) (apis []string) {
	o = o.quiet()
	o.Offline, o.Trust, o.Console.Stderr = true, true, io.Discard
	_ = withSession(ctx, o, mode{noTools: true}, func(s *session) error {
		if listingMayRunTools(s.config) {
			return nil
		}
		result, err := s.execute(ctx, s.renderOnly())
		if err != nil {
			return err
		}
		for _, f := range result.Findings {
			if f.Rule == helm.RuleUnknownAPI {
				apis = append(apis, application.FindAPIs(f.Message)...)
			}
		}
		return nil
	})
	return slices.Compact(slices.Sorted(slices.Values(apis)))
}

// syncedNames returns the names of the Applications in the argocd folder of the clone's copy of a rendered branch.
func syncedNames(ctx context.Context, here location, name string) map[string]bool {
	names := map[string]bool{}
	for _, ref := range []string{"refs/remotes/origin/", "refs/heads/"} {
		if commit, found := here.checkout.Commit(ctx, ref+name); found {
			entries, _ := here.checkout.Entries(ctx, commit) // If it can't be read, the next run says what to name.
			for _, entry := range entries {
				if strings.HasPrefix(entry.Path, "argocd/clusters") {
					names[strings.TrimSuffix(path.Base(entry.Path), ".yaml")] = true
				}
			}
			break
		}
	}
	return names
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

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
	if err := writeFile(resolve(dir, configDir+"/versions.hcl"), scaffold.Versions()); err != nil {
		return err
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
