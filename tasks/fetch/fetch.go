// Package fetch is the task that gives a pipeline its source: a commit, the
// working tree or a remote repository, and the revisions that clusters pin.
package fetch

import (
	"cmp"
	"context"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/internal/workspace"
)

// Kind is the row for the table of kinds.
func Kind(w *workspace.Workspace) task.Kind {
	return task.Kind{Name: "fetch", Gives: task.Source, Reaches: true, Decode: func(s task.Settings) task.Task {
		f := &fetch{
			workspace: w,
			url:       hcl.Get(s.Settings, "url", ""),
			revision:  hcl.Get(s.Settings, "revision", ""),
			branch:    hcl.Get(s.Settings, "source_branch", ""),
		}
		if strings.HasPrefix(f.url, "-") {
			s.Invalid("url", "a URL can't start with a dash.")
		}
		if w.Checkout != nil && git.SameURL(f.url, s.Var("repo_url")) {
			f.url = ""
		}
		if f.url == "" || w.Checkout == nil {
			f.revision, f.branch = cmp.Or(w.Revision, f.revision), cmp.Or(f.branch, s.Var("source_branch"))
		}
		return f
	}}
}

type fetch struct {
	workspace             *workspace.Workspace
	url, revision, branch string
}

func (f *fetch) Run(ctx context.Context, run task.Run) error {
	if w := f.workspace; w.Served != nil && (f.url == "" || git.SameURL(f.url, w.Repositories.OwnURL)) {
		// Argo CD has chosen the revision.
		run.Provide(w.Served)
		run.Summarize("%s", w.Served.Tree.Describe())
		return nil
	}
	repo, err := f.repository(ctx)
	if err != nil {
		return err
	}
	resolver := &resolver{
		repo: repo, preferRemote: f.url != "" || f.workspace.Publishing, remoteOnly: f.workspace.Push,
		commits: &f.workspace.Commits, url: redact.URLs(f.url),
	}
	tree, branch := f.workspace.Tree, f.branch
	if isTheCommands := f.url == "" && (f.revision == f.workspace.Revision || f.revision == "HEAD"); !isTheCommands {
		var last error
		err = run.Do(ctx, func(ctx context.Context, _ task.Attempt) error {
			if tree, branch, last = f.resolve(ctx, resolver); isFinal(last) {
				return nil
			}
			return last
		})
		if err = cmp.Or(err, last); err != nil {
			return err
		}
	}

	pins := &pins{run: run, resolver: resolver, own: tree, branch: branch, resolved: map[string]source.Pin{}}
	provided := &source.Source{Tree: tree, URL: f.url, Branch: branch, Pins: pins.get}
	provided.NotePinned(tree.Ref)
	run.Provide(provided)
	run.Summarize("%s", tree.Describe())
	return nil
}

// resolve finds the task's own revision, and the source branch.
func (f *fetch) resolve(ctx context.Context, resolver *resolver) (tree *source.Tree, branch string, err error) {
	revision := cmp.Or(f.revision, "HEAD")
	if branch = f.branch; branch == "" {
		if branch, err = resolver.repo.RemoteDefaultBranch(ctx); err != nil {
			return nil, "", unreachable(revision, err)
		}
	}
	if revision == "HEAD" {
		if branch == "" {
			return nil, "", finding.Errorf(ruleUnknown, "%s has no default branch", redact.URLs(f.url)).
				Fix("Set revision or source_branch in the fetch task.")
		}
		revision = branch
	}
	pin := resolver.resolve(ctx, []string{revision})[revision]
	if pin.Err != nil {
		return nil, "", pin.Err
	}
	pin.Tree.Pin = ""
	return pin.Tree, branch, nil
}

func (f *fetch) repository(ctx context.Context) (*git.Repo, error) {
	if f.url != "" {
		return f.workspace.Remote(ctx, f.url)
	}
	if f.workspace.Checkout == nil {
		return nil, finding.Errorf("source-missing", "%s is not in a git repository", f.workspace.Dir).
			Fix("Run Sluice in a clone, or set url in the fetch task.")
	}
	return f.workspace.Checkout, nil
}
