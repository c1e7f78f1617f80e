package pipelines

import "github.com/sluice-run/sluice/internal/task"

// Swap replaces each task that will run and give product with what swap makes of it.
func (p *Graph) Swap(product task.OutputType, swap func(kind string, original task.Task) task.Task) {
	for _, n := range p.nodes {
		if n.gives == product && n.off == "" {
			n.task = swap(n.kind, n.task)
		}
	}
}
