package runtimes

import (
	"fmt"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Pool implements Workers with long-lived workers.
type Pool struct {
	*worker.Pool
	// Digest is what Image returns.
	Digest string
}

var _ SlowToStart = (*Pool)(nil)

// Image implements Workers.
func (p *Pool) Image() string { return p.Digest }

// Pools keeps one Pool for each distinct Container. The zero value is ready to use.
type Pools struct {
	byContainer memo.Map[string, *Pool]

	mu  sync.Mutex
	all []*Pool
}

// Get returns the Pool for c. It calls open only the first time.
func (p *Pools) Get(c Container, open func() (*Pool, error)) (Workers, error) {
	// Secrets are sent with each unit, so Containers that differ only in Secrets can share workers.
	c.Secrets = nil
	pool, err := p.byContainer.Get(fmt.Sprintf("%#v", c), func() (*Pool, error) {
		pool, err := open()
		if err == nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.all = append(p.all, pool)
		}
		return pool, err
	})
	if err != nil {
		return nil, err
	}
	return pool, nil
}

// Close closes every Pool.
func (p *Pools) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, pool := range p.all {
		closing.Go(pool.Close)
	}
	closing.Wait()
}
