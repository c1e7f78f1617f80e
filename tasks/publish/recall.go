package publish

import (
	"context"
	"maps"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// recollection is the branch as a reuse.Backend. The zero value has nothing.
type recollection struct {
	repo    *git.Repo
	pages   map[string]string
	intact  branch.Intact
	written branch.Files
}

// Shelf makes a publish task the keeper of the run's memory. The function that it returns reads
// what earlier runs left beside the branch. Whatever stops it, the task itself reports later.
func Shelf(ctx context.Context, keeper task.Task) func() reuse.Backend {
	t := keeper.(*publish)
	t.keepsMemory = true
	return func() reuse.Backend {
		if t.settings.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, t.settings.timeout)
			defer cancel()
		}
		shelf, _ := t.recall(ctx)
		return shelf
	}
}

func (t *publish) recall(ctx context.Context) (recollection, error) {
	w := t.deps
	if w.Checkout == nil {
		return recollection{}, nil
	}
	p, err := t.open(ctx, []*source.Source{{Tree: w.Tree}})
	if err != nil {
		return recollection{}, err
	}
	p.fleet = branch.NewFleet(p.layout, p.store)
	attempt := &try{publication: p}
	if err := attempt.listRefs(ctx); err != nil {
		return recollection{}, err
	}
	snapshot, err := attempt.read(ctx)
	if err != nil {
		return recollection{}, err
	}
	return recollection{p.target, attempt.pages, snapshot.Intact(), snapshot.Written}, nil
}

func (r recollection) Page(name string) []byte {
	if r.pages[name] == "" {
		return nil
	}
	content, _ := r.repo.Blob(r.pages[name])
	return content
}

func (r recollection) Manifests(id application.ID, inputDigest string) func() ([][]byte, error) {
	ids := r.intact.Blobs(id, inputDigest)
	if ids == nil {
		return nil
	}
	return func() (files [][]byte, err error) {
		for _, id := range ids {
			content, err := r.repo.Blob(id)
			if err != nil {
				return nil, err
			}
			files = append(files, content)
		}
		return files, nil
	}
}

// intact is what this task's branch held when the run began.
func (p *publication) intact() branch.Intact {
	if !p.keepsMemory {
		return branch.Intact{}
	}
	recalled := p.deps.Cache.Backend().(recollection)
	p.store.Has(maps.Values(recalled.written))
	return recalled.intact
}

const memoryFolder = "memory/"

// remember adds the run's memory to the edits of the state.
func (t *try) remember(ctx context.Context, edits branch.Files) error {
	// A run that is out of date has nothing to teach the next.
	if !t.keepsMemory || t.plan.Superseded > 0 {
		return nil
	}
	pages, err := t.deps.Cache.Changed()
	if err != nil {
		return err
	}
	clusters := map[string]bool{}
	for name := range t.plan.State.Clusters {
		clusters[reuse.ClusterPage(name)] = true
	}
	for name := range t.pages {
		if !reuse.Keeps(name, clusters) {
			edits[branch.Place{Path: memoryFolder + name}] = ""
		}
	}
	for name, content := range pages {
		if !reuse.Keeps(name, clusters) {
			continue
		}
		id, err := t.store.Put(ctx, content)
		if err != nil {
			return err
		}
		if id != t.pages[name] {
			edits[branch.Place{Path: memoryFolder + name}] = id
		}
	}
	return nil
}

func pageName(path string) (string, bool) { return strings.CutPrefix(path, memoryFolder) }
