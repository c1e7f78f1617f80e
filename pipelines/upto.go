package pipelines

import (
	"slices"

	"github.com/sluice-run/sluice/internal/task"
)

// UpTo returns the plan less all that comes after the first tasks to give product.
func (p *Graph) UpTo(product task.OutputType) *Graph {
	trimmed, below := &Graph{Name: p.Name}, map[*node]bool{}
	for _, n := range p.nodes {
		below[n] = slices.ContainsFunc(n.edges, func(e edge) bool { return below[e.from] || e.from.gives == product && e.from.off == "" })
		if !below[n] {
			trimmed.nodes = append(trimmed.nodes, n)
		}
	}
	return trimmed
}
