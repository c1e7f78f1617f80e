package fetch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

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
