package pipelines

import (
	"slices"

	"github.com/sluice-run/sluice/internal/task"
)

// Tasks returns the tasks that will run and give product.
func (p *Graph) Tasks(product task.OutputType) []task.Task {
	var tasks []task.Task
	for _, n := range p.nodes {
		if n.gives == product && n.off == "" {
			tasks = append(tasks, n.task)
		}
	}
	return tasks
}

// Without returns the plan less the tasks that give product. A task that took
// Items from one of them takes that task's own input instead.
func (p *Graph) Without(product task.OutputType) *Graph {
	trimmed := &Graph{Name: p.Name}
	copies := map[*node]*node{}
	for _, original := range p.nodes {
		n := *original
		n.edges = nil
		for _, e := range original.edges {
			e.from = copies[e.from]
			if e.from.gives != product {
				n.edges = append(n.edges, e)
				continue
			}
			for _, through := range e.from.edges {
				if e.required && through.required {
					e.from = through.from
					n.edges = append(n.edges, e)
				}
			}
		}
		copies[original] = &n
		if n.gives != product {
			trimmed.nodes = append(trimmed.nodes, &n)
		}
	}
	return trimmed
}

// Into returns a plan of just what it takes to hand the final stream of product to sink.
// It publishes nothing, whatever depends on what, and returns nil if no task gives product.
func (p *Graph) Into(product task.OutputType, name string, sink task.Task) *Graph {
	p = p.Without(task.Publication)
	end := &node{name: name, task: sink}
	for _, n := range p.nodes {
		if n.gives != product || n.off != "" {
			continue
		}
		// What a later task of the same product takes is not final.
		end.edges = slices.DeleteFunc(end.edges, func(e edge) bool { return n.takes(e.from) })
		end.edges = append(end.edges, edge{from: n, setting: name, required: true, streams: true})
	}
	if len(end.edges) == 0 {
		return nil
	}
	needed := end.ancestors()
	nodes := slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return !slices.Contains(needed, n) })
	return &Graph{Name: p.Name, nodes: append(nodes, end)}
}

// takes reports whether the Items of above reach n, checked on the way or not.
func (n *node) takes(above *node) bool {
	return slices.ContainsFunc(n.edges, func(input edge) bool { return input.streams && (input.from == above || input.from.takes(above)) })
}
