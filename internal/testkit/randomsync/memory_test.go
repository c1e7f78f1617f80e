package randomsync

import (
	"context"
	"crypto/sha1"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/plan"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
	"github.com/sluice-run/sluice/tasks/argocd"
	"github.com/sluice-run/sluice/tasks/fetch"
	"github.com/sluice-run/sluice/tasks/publish"
	"github.com/sluice-run/sluice/tasks/render"
	"github.com/sluice-run/sluice/tasks/validate"
)

const (
	repoURL    = "https://git.example.com/fleet.git"
	branchName = "rendered"
)

// inMemory is `sluice run` without git. The scheduler, the tasks that find, render and validate, and the plan are the real ones.
type inMemory struct {
	t        *testing.T
	blobs    blobs
	snapshot branch.Snapshot
	commits  int
	consent  plan.Consent
	// validate outlives a run, so that it loads its schemas once.
	validate task.Kind
}

func newInMemory(t *testing.T) *inMemory {
	return &inMemory{t: t, validate: validate.Kind(validate.Deps{Cache: reuse.Empty()}), blobs: blobs{}, snapshot: branch.Snapshot{Present: branch.Files{}, Written: branch.Files{}}}
}

func (m *inMemory) Run(files Files, allowRemoval bool) (*report.Report, Files) {
	m.commits++
	contents := map[string][]byte{}
	for name, content := range files {
		contents[name] = []byte(content)
	}
	tree := source.InMemory(contents)
	tree.Commit = fmt.Sprintf("%040d", m.commits)

	variables, stock := pipelines.Stock()
	config := hcl.Load(hcl.Input{
		Stock: []hcl.File{variables, stock}, Files: []hcl.File{{Name: "sluice.hcl", Text: contents["sluice.hcl"]}}, Tree: tree,
		Vars: map[string]string{"repo_url": repoURL, "source_branch": "main"}, Getenv: func(string) (string, bool) { return "", false },
	})
	m.consent = plan.Consent{All: allowRemoval, Removals: publish.DecodeRemovals(config.Blocks("removal"))}
	graph := pipelines.Compile(config, m.kinds(config, tree))["hydrate"]
	if mistakes := config.Findings(); len(mistakes) > 0 {
		m.t.Fatalf("%v in:\n%s", mistakes, files["sluice.hcl"])
	}
	collector := report.NewCollector()
	graph.Run(m.t.Context(), pipelines.Options{Jobs: 1, Collector: collector})

	published := Files{}
	for at, id := range m.snapshot.Present {
		published[at.Path] = string(m.blobs[id])
	}
	return collector.Report(), published
}

func (m *inMemory) kinds(config *hcl.Config, tree *source.Tree) []task.Kind {
	version, _ := argoversion.Parse(config.Var("argocd_version"))
	repositories, cache := repository.New(repository.Options{OwnURL: repoURL, Offline: true}), reuse.Empty()
	return []task.Kind{
		fetch.Kind(fetch.Deps{PluginSource: &source.Source{Tree: tree, Branch: "main", Pins: func(context.Context, []string) map[string]source.Pin {
			return map[string]source.Pin{"main": {Tree: tree}}
		}}}),
		argocd.Kind(argocd.Deps{ArgoCD: version, Repositories: repositories, Published: m.applications}),
		render.Kind(render.Deps{ArgoCD: version, Repositories: repositories, Cache: cache, PostRender: postrender.Stage{Checking: true}}),
		m.validate,
		{Name: "publish", Output: task.Publication, Decode: func(s task.Settings) task.Task {
			s.Input("manifests", task.Manifests)
			s.OptionalInput("require")
			return publisher{m}
		}},
	}
}

func (m *inMemory) applications() (ids []application.ID) {
	// If the branch can't be read, the plan fails.
	if published, err := m.snapshot.Fleet(m.blobs); err == nil {
		for id := range published.All {
			ids = append(ids, id)
		}
	}
	return ids
}

// publisher takes the place of the publish task.
type publisher struct{ *inMemory }

func (p publisher) Run(ctx context.Context, run task.Run) error {
	desired, err := p.collect(ctx, run)
	if err != nil {
		return err
	}
	published, err := p.snapshot.Fleet(p.blobs)
	if err != nil {
		return err
	}
	rules := plan.Rules{Consent: p.consent, MaxRemovals: 5}
	if rules.Scope, err = (branch.Run{SourceCommit: run.Sources()[0].Tree.Commit}).Scope(ctx, &p.snapshot, published, desired); err != nil {
		return err
	}
	made, err := plan.Make(plan.Side{Fleet: published, Blobs: p.blobs, Snapshot: &p.snapshot}, plan.Side{Fleet: desired, Blobs: p.blobs}, rules)
	if err != nil {
		return err
	}
	for _, f := range made.Findings {
		run.Report(f.ID, f.Finding)
	}
	run.ReportChanges(slices.DeleteFunc(made.Changes, func(c change.Change) bool { return c.Held && c.Action != change.Refused }))
	return p.commit(ctx, made)
}

func (p publisher) collect(ctx context.Context, run task.Run) (*branch.Fleet, error) {
	builder := branch.NewBuilder(branch.Layout{
		Branch: branchName, BootstrapSettings: branch.BootstrapSettings{RepoURL: repoURL, Namespace: argoNamespace, Project: "default"},
	}, p.blobs)
	err := run.Receive(ctx, func(event task.Event) error {
		if event.End != nil {
			builder.EndCluster(event.End.Name, event.End.Unreadable)
			return nil
		}
		r := event.Result
		rendered := branch.Rendered{App: r.App, InputDigest: r.InputDigest, ValuesDigest: r.ValuesDigest, Count: r.Count(), Objects: r.Objects}
		if r.Held {
			builder.Hold(rendered)
		} else if event.Input == "manifests" {
			return builder.Add(ctx, rendered, branchName, branchName)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return builder.Finish(ctx, run.Listings(), func(*application.Cluster) string { return branchName })
}

func (p publisher) commit(ctx context.Context, made plan.Plan) error {
	if err := made.Files.PendingBlobs.Store(ctx, p.blobs); err != nil {
		return err
	}
	maps.Copy(p.snapshot.Present, made.Files.Edits)
	maps.DeleteFunc(p.snapshot.Present, func(_ branch.FilePath, id string) bool { return id == "" })
	p.snapshot.Written = made.Files.Written
	stored, err := made.State.Encode()
	if err == nil {
		p.snapshot.State, err = branch.DecodeState(stored)
	}
	return err
}

// blobs is a branch.Store.
type blobs map[string][]byte

func (blobs) ID(content []byte) string { return fmt.Sprintf("%x", sha1.Sum(content)) }

func (b blobs) PutWithHint(_ context.Context, _ string, content []byte) (string, error) {
	id := b.ID(content)
	b[id] = slices.Clone(content)
	return id, nil
}

func (b blobs) Get(id string) ([]byte, error) {
	if content, exists := b[id]; exists {
		return content, nil
	}
	return nil, fmt.Errorf("there is no blob %q", id)
}

func (blobs) Flush() error { return nil }
