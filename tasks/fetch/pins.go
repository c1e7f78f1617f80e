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

// pins resolves each revision once a run, under the fetch task's timeout and retries.
type pins struct {
	run      task.Run
	resolver *resolver
	own      *source.Tree
	branch   string

	mu       sync.Mutex
	resolved map[string]source.Pin
}

func (p *pins) get(ctx context.Context, revisions []string) map[string]source.Pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	var wanted []string
	for _, revision := range revisions {
		if revision == "" || revision == "HEAD" || revision == p.branch || revision == heads+p.branch {
			p.resolved[revision] = source.Pin{Tree: p.own}
		} else if _, done := p.resolved[revision]; !done && !slices.Contains(wanted, revision) {
			wanted = append(wanted, revision)
		}
	}
	if len(wanted) == 0 {
		return maps.Clone(p.resolved)
	}

	err := p.run.Do(ctx, func(ctx context.Context, _ worker.Attempt) error {
		maps.Copy(p.resolved, p.resolver.resolve(ctx, wanted))
		wanted = slices.DeleteFunc(wanted, func(revision string) bool { return isFinal(p.resolved[revision].Err) })
		if len(wanted) > 0 {
			return p.resolved[wanted[0]].Err
		}
		return nil
	})
	for _, revision := range wanted {
		if _, tried := p.resolved[revision]; !tried {
			p.resolved[revision] = source.Pin{Err: err}
		}
	}
	return maps.Clone(p.resolved)
}

// isFinal is whether another try would give the same answer.
func isFinal(err error) bool {
	failure, ok := errors.AsType[finding.Finding](err)
	return err == nil || ok && failure.Rule == ruleUnknown
}
