package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/semver"

	"github.com/sluice-run/sluice/internal/scaffold/cijobs"
	"github.com/sluice-run/sluice/internal/task"
)

func (o *options) writeJobs(cmd *cobra.Command, host string) error {
	return o.withSession(cmd, &workspace{Listing: true}, func(s *session) error {
		pinned := &pinnedBranches{workspace: s.workspace}
		result, err := s.listInto(nil, pinned)
		if err != nil {
			return err
		}
		repository := cijobs.Repository{Source: s.config.Var("source_branch"), Pinned: pinned.names, Version: version()}
		if repository.Source == "" {
			return errors.New("the source branch isn't known; set source_branch in sluice.hcl")
		}
		// A build with changes has a version that nobody can install.
		if !semver.IsValid(repository.Version) || semver.Build(repository.Version) != "" {
			repository.Version = "latest"
		}
		content, err := cijobs.Write(host, repository)
		if err != nil {
			return err
		}
		root := s.workspace.Checkout.Root
		if err := writeFile(from(root, cijobs.Path(host)), content); err != nil {
			return err
		}
		s.say(cmd, "Wrote %s.", cijobs.Path(host))
		if result.Failed() {
			s.say(cmd, "Not all Applications could be listed, so it may lack branches that they are pinned to. \"sluice list\" says why.")
		}
		if repository.Version == "latest" {
			s.say(cmd, "This Sluice is not a release: set SLUICE_VERSION there to one.")
		}
		if host == "gitlab" {
			return s.includeInGitLab(from(root, cijobs.GitLabEntry))
		}
		return nil
	})
}

func (s *session) includeInGitLab(entry string) error {
	s.say(s.cmd, "Add the two tokens that its first lines name, and a pipeline schedule.")
	existing, err := os.ReadFile(entry)
	if errors.Is(err, fs.ErrNotExist) {
		s.say(s.cmd, "Wrote %s.", cijobs.GitLabEntry)
		return writeFile(entry, []byte(cijobs.GitLabInclude))
	}
	if err == nil && !strings.Contains(string(existing), cijobs.Path("gitlab")) {
		s.say(s.cmd, "Add this to %s:\n\n%s", cijobs.GitLabEntry, cijobs.GitLabInclude)
	}
	return err
}

// pinnedBranches is the task that finds the repository's other branches that Applications render from.
type pinnedBranches struct {
	workspace *workspace
	names     []string
}

func (p *pinnedBranches) Run(ctx context.Context, run task.Run) error {
	var items []task.Result
	if err := eachApplication(ctx, run, func(item task.Result) { items = append(items, item) }); err != nil {
		return err
	}
	for _, from := range run.Sources() {
		revisions := from.Pinned()
		for _, item := range items {
			for _, s := range item.App.Sources {
				if s.Chart == "" && s.RepoURL != "" && p.workspace.Repositories.IsOwn(from, s.RepoURL) {
					revisions = append(revisions, s.TargetRevision)
				}
			}
		}
		for _, pin := range from.Pins(ctx, slices.Compact(slices.Sorted(slices.Values(revisions)))) {
			if pin.Tree == nil {
				continue
			}
			if name, isBranch := strings.CutPrefix(pin.Tree.Ref, "refs/heads/"); isBranch {
				p.names = append(p.names, name)
			}
		}
	}
	return nil
}
