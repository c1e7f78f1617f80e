package publish

import (
	"sync"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// claims detects two tasks of a run that publish to the same branch. Each would remove the other's Applications.
type claims struct {
	mu    sync.Mutex
	count map[claim]int
}

type claim struct {
	target *git.Repo
	ref    string
}

func (c *claims) add(p *publication) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count[claim{p.target, p.stateRef()}]++
}

// check must be called after all manifests have arrived. By then any other task that reads them has called add.
func (c *claims) check(p *publication) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.count[claim{p.target, p.stateRef()}] > 1 {
		return finding.Errorf(ruleTarget, "more than one task publishes to branch %s", p.layout.Branch+p.stagingSuffix).
			Fix("Give each its own branch, or list all the manifests in one task.")
	}
	return nil
}
