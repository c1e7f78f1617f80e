package pipelines

import (
	"slices"

	"github.com/sluice-run/sluice/internal/task"
)

// Instead returns a plan that publishes nothing, and in which sink takes the manifests of the first task that would have.
// The checks still run, but sink doesn't hear them. It returns nil if no task gives manifests.
func (p *Graph) Instead(name string, sink task.Task) *Graph {
	first := slices.IndexFunc(p.nodes, func(n *node) bool { return n.gives == task.Publication && n.off == "" })
	end := &node{name: name, task: sink}
	if first >= 0 {
		end.edges = slices.DeleteFunc(slices.Clone(p.nodes[first].edges), func(e edge) bool { return !e.required })
	} else if into := p.Into(task.Manifests, name, sink); into != nil {
		// Into made copies of the nodes.
		for _, e := range into.nodes[len(into.nodes)-1].edges {
			e.from = p.nodes[slices.IndexFunc(p.nodes, func(n *node) bool { return n.name == e.from.name })]
			end.edges = append(end.edges, e)
		}
	} else {
		return nil
	}
	whole := &Graph{Name: p.Name, nodes: append(slices.Clone(p.nodes), end)}
	return whole.Without(task.Publication)
}
