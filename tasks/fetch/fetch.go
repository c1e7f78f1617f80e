// Package fetch is the task that provides a pipeline's source: a commit, the working tree or a remote repository.
// It also resolves the revisions that clusters are pinned to.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

// Deps is what a fetch task needs from the command that runs it.
type Deps struct {
	// Checkout is the repository that the command runs in, or nil. Tree is the revision of it that the command reads.
	Checkout *git.Repo
	Tree     *source.Tree
	// Revision is the value of --revision.
	Revision string
	// PluginSource replaces Checkout when Sluice is an Argo CD plugin. It is the source that Argo CD passed in.
	// PluginRepoURL is the URL by which a task may name it. It is empty if PluginSource is only a folder of its repository.
	PluginSource  *source.Source
	PluginRepoURL string
	// Remotes has the repositories for tasks that set url. Its Dir is the folder that the command runs in, and its Trust goes to the Source.
	Remotes *git.ScratchSet
	// Commits records what each revision resolves to, for the run record.
	Commits *source.Commits
	// If Publishing is true, names are resolved on the remote before the clone. If Push is true, they must exist on the remote.
	Publishing, Push bool
}

// Kind returns the fetch task kind.
func Kind(deps Deps) task.Kind {
	return task.Kind{Name: "fetch", Output: task.Source, UsesGitRemotes: true, Decode: func(s task.Settings) task.Task {
		f := &fetch{
			deps:     deps,
			url:      hcl.Get(s.Settings, "url", ""),
			revision: hcl.Get(s.Settings, "revision", ""),
			branch:   hcl.Get(s.Settings, "source_branch", ""),
		}
		if strings.HasPrefix(f.url, "-") {
			s.Invalid("url", "a URL can't start with a dash.")
		}
		if deps.Checkout != nil && git.SameURL(f.url, s.Var("repo_url")) {
			f.url = ""
		}
		if f.url == "" || deps.Checkout == nil {
			f.revision, f.branch = cmp.Or(deps.Revision, f.revision), cmp.Or(f.branch, s.Var("source_branch"))
		}
		return f
	}}
}

type fetch struct {
	deps                  Deps
	url, revision, branch string
}

func (f *fetch) Run(ctx context.Context, run task.Run) error {
	if passed := f.deps.PluginSource; passed != nil && (f.url == "" || git.SameURL(f.url, f.deps.PluginRepoURL)) {
		// Argo CD has chosen the revision.
		run.Provide(passed)
		run.Summarize("%s", passed.Tree.Describe())
		return nil
	}
	repo, err := f.repository(ctx)
	if err != nil {
		return err
	}
	resolver := &resolver{
		repo: repo, preferRemote: f.url != "" || f.deps.Publishing, remoteOnly: f.deps.Push,
		commits: f.deps.Commits, url: redact.URLs(f.url),
	}
	tree, branch := f.deps.Tree, f.branch
	if usesCommandTree := f.url == "" && (f.revision == f.deps.Revision || f.revision == "HEAD"); !usesCommandTree {
		err = run.Do(ctx, func(ctx context.Context, _ worker.Attempt) (err error) {
			if tree, branch, err = f.resolve(ctx, resolver); err != nil && isFinal(err) {
				return task.NoRetry(err)
			}
			return err
		})
		if err != nil {
			return err
		}
	}

	pins := &pins{run: run, resolver: resolver, sourceTree: tree, branch: branch, resolved: map[string]source.Pin{}}
	provided := &source.Source{Tree: tree, URL: f.url, Branch: branch, Pins: pins.get, Trust: f.deps.Remotes.Trust}
	provided.RecordPinned(tree.Ref)
	run.Provide(provided)
	run.Summarize("%s", tree.Describe())
	return nil
}

// resolve returns the tree of the task's revision, and the name of the source branch.
func (f *fetch) resolve(ctx context.Context, resolver *resolver) (tree *source.Tree, branch string, err error) {
	revision := cmp.Or(f.revision, "HEAD")
	if branch = f.branch; branch == "" {
		if branch, err = resolver.repo.RemoteDefaultBranch(ctx); err != nil {
			return nil, "", unreachableError(revision, err)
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
		return f.deps.Remotes.Get(ctx, f.url)
	}
	if f.deps.Checkout == nil {
		return nil, finding.Errorf("source-missing", "%s is not in a git repository", f.deps.Remotes.Dir).
			Fix("Run Sluice in a clone, or set url in the fetch task.")
	}
	return f.deps.Checkout, nil
}

// pins resolves each pinned revision once per run, under the fetch task's timeout and retries.
type pins struct {
	run        task.Run
	resolver   *resolver
	sourceTree *source.Tree
	branch     string

	mu       sync.Mutex
	resolved map[string]source.Pin
}

func (p *pins) get(ctx context.Context, revisions []string) map[string]source.Pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	var pending []string
	for _, revision := range revisions {
		if revision == "" || revision == "HEAD" || revision == p.branch || revision == heads+p.branch {
			p.resolved[revision] = source.Pin{Tree: p.sourceTree}
		} else if _, done := p.resolved[revision]; !done && !slices.Contains(pending, revision) {
			pending = append(pending, revision)
		}
	}
	if len(pending) == 0 {
		return maps.Clone(p.resolved)
	}

	err := p.run.Do(ctx, func(ctx context.Context, _ worker.Attempt) error {
		maps.Copy(p.resolved, p.resolver.resolve(ctx, pending))
		pending = slices.DeleteFunc(pending, func(revision string) bool { return isFinal(p.resolved[revision].Err) })
		if len(pending) > 0 {
			return p.resolved[pending[0]].Err
		}
		return nil
	})
	for _, revision := range pending {
		if _, tried := p.resolved[revision]; !tried {
			p.resolved[revision] = source.Pin{Err: err}
		}
	}
	return maps.Clone(p.resolved)
}

// isFinal reports whether a retry would have the same outcome.
func isFinal(err error) bool {
	failure, ok := errors.AsType[finding.Finding](err)
	return err == nil || ok && failure.Rule == ruleUnknown
}
