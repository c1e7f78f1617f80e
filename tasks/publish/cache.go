package publish

import (
	"context"
	"maps"
	"sync"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// stateCachePrefix is where the state keeps the files of the result cache. The name is part of the stored format.
const stateCachePrefix = "memory/"

// branchBackend is the branch as a reuse.Backend. The zero value is empty.
type branchBackend struct {
	repo     *git.Repo
	files    map[string]string
	reusable branch.Reusable
	written  branch.Files
	state    *branch.State
	fleet    func() (*branch.Fleet, error)
}

// CacheBackend makes a publish task store the result cache beside its branch, and returns a function that reads what earlier
// runs stored there. If reading fails the backend is empty, and the task reports the cause when it runs.
// It is also empty for a task of another kind.
func CacheBackend(ctx context.Context, publisher task.Task) func() reuse.Backend {
	t, isPublish := publisher.(*publish)
	if isPublish {
		t.storesCache = true
	}
	return func() reuse.Backend {
		if !isPublish || t.deps.Checkout == nil {
			return branchBackend{}
		}
		if t.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, t.timeout)
			defer cancel()
		}
		a, snapshot, err := t.readPublished(ctx, t.deps.Tree)
		if err != nil {
			return branchBackend{}
		}
		return a.backend(snapshot)
	}
}

func (a *attempt) backend(s *branch.Snapshot) branchBackend {
	return branchBackend{a.target, a.cacheFiles, s.Reusable(), s.Written, &s.State, sync.OnceValues(func() (*branch.Fleet, error) { return s.Fleet(a.store) })}
}

// Applications lists what is published, as preview read it, or if that is nil, as cache did. It is empty if neither read a branch.
func Applications(preview *Preview, cache *reuse.Cache) (ids []application.ID) {
	var b branchBackend
	if preview != nil && preview.base != nil {
		b.fleet = func() (*branch.Fleet, error) { return preview.base.Fleet(preview.planner) }
	} else if b, _ = cache.Backend().(branchBackend); b.fleet == nil {
		return nil
	}
	// If the branch can't be read, the plan fails and says why.
	if fleet, err := b.fleet(); err == nil {
		for id := range fleet.All {
			ids = append(ids, id)
		}
	}
	return ids
}

func (b branchBackend) RecordFile(name string) []byte {
	if b.files[name] == "" {
		return nil
	}
	content, _ := b.repo.Blob(b.files[name])
	return content
}

func (b branchBackend) Manifests(id application.ID, inputDigest string) func() ([][]byte, error) {
	blobs := b.reusable.Blobs(id, inputDigest)
	if blobs == nil {
		return nil
	}
	return func() ([][]byte, error) { return readBlobs(blobs, b.repo.Blob) }
}

func (b branchBackend) Published(id application.ID) reuse.Published {
	if b.state == nil {
		return reuse.Published{}
	}
	record, _ := b.state.Application(id)
	return reuse.Published{APIs: record.APIs, Files: func() ([][]byte, error) {
		fleet, err := b.fleet()
		if err != nil || fleet.Find(id) == nil {
			return nil, err
		}
		var blobs []string
		for _, file := range fleet.Find(id).Manifests {
			blobs = append(blobs, file.Blob)
		}
		return readBlobs(blobs, b.repo.Blob)
	}}
}

// readBlobs returns nil only if ids is nil.
func readBlobs(ids []string, read func(id string) ([]byte, error)) (files [][]byte, err error) {
	if ids != nil {
		files = make([][]byte, len(ids))
	}
	for i, id := range ids {
		if files[i], err = read(id); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// reusable returns the files on this task's branch that the result cache refers to.
func (p *publication) reusable() branch.Reusable {
	if !p.storesCache {
		return nil
	}
	backend, _ := p.deps.Cache.Backend().(branchBackend)
	p.store.MarkPresent(maps.Values(backend.written))
	return backend.reusable.WithKey(p.deps.SealingKey)
}

// addCacheFiles adds the run's cache records to the edits of the state. A superseded run writes none.
// Nor does one whose files origin has refused, because the records may quote them.
func (a *attempt) addCacheFiles(ctx context.Context, edits branch.Files) error {
	if !a.storesCache || a.plan.Superseded > 0 || a.blocked != nil {
		return nil
	}
	files, err := a.deps.Cache.Changed()
	if err != nil {
		return err
	}
	clusters := map[string]bool{}
	for name := range a.plan.State.Clusters {
		clusters[reuse.ClusterFile(name)] = true
	}
	for name := range a.cacheFiles {
		if !reuse.IsFileNeeded(name, clusters) {
			edits[branch.FilePath{Path: stateCachePrefix + name}] = ""
		}
	}
	for name, content := range files {
		if !reuse.IsFileNeeded(name, clusters) {
			continue
		}
		id, err := a.store.Put(ctx, content)
		if err != nil {
			return err
		}
		if id != a.cacheFiles[name] {
			edits[branch.FilePath{Path: stateCachePrefix + name}] = id
		}
	}
	return nil
}
