package pipelines

import (
	"slices"

	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/task"
)

// Commands other than `run` use only a part of a pipeline. These methods select that part.

// Tasks returns the tasks that are on and have the given output type.
func (g *Graph) Tasks(output task.OutputType) (tasks []task.Task) {
	for _, n := range g.nodes {
		if n.runsFor(output) {
			tasks = append(tasks, n.task)
		}
	}
	return tasks
}

// Step describes a task that is on.
type Step struct {
	Name, Kind     string
	Task           task.Task
	Output         task.OutputType
	Container      runtimes.Container
	UsesGitRemotes bool
}

// Steps returns the tasks that are on.
func (g *Graph) Steps() (steps []Step) {
	for _, n := range g.nodes {
		if n.offReason == "" {
			steps = append(steps, Step{n.name, n.kind, n.task, n.output, n.container, n.usesGitRemotes})
		}
	}
	return steps
}

func (n *node) runsFor(output task.OutputType) bool { return n.output == output && n.offReason == "" }

// Swap replaces each of the Tasks that have the given output type with what swap returns for it.
func (g *Graph) Swap(output task.OutputType, swap func(kind string, original task.Task) task.Task) {
	for _, n := range g.nodes {
		if n.runsFor(output) {
			n.task = swap(n.kind, n.task)
		}
	}
}

// Without returns a copy of the graph without the tasks that have the given output type.
// A task that took its input from one of them takes that task's own input instead.
func (g *Graph) Without(output task.OutputType) *Graph {
	selected, copies := &Graph{Name: g.Name}, map[*node]*node{}
	for _, original := range g.nodes {
		n := *original
		n.edges = nil
		for _, e := range original.edges {
			if e.from = copies[e.from]; e.from.output != output {
				n.edges = append(n.edges, e)
				continue
			}
			for _, bypass := range e.from.edges {
				if e.required && bypass.required {
					e.from = bypass.from
					n.edges = append(n.edges, e)
				}
			}
		}
		if copies[original] = &n; n.output != output {
			selected.nodes = append(selected.nodes, &n)
		}
	}
	return selected
}

// UpTo returns the graph without all that is downstream of the first tasks to have the given output type.
func (g *Graph) UpTo(output task.OutputType) *Graph {
	isDownstream := map[*node]bool{}
	for _, n := range g.nodes {
		isDownstream[n] = slices.ContainsFunc(n.edges, func(e edge) bool { return isDownstream[e.from] || e.from.runsFor(output) })
	}
	return &Graph{g.Name, slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return isDownstream[n] })}
}

// Into returns the smallest graph that sends the pipeline's final output of the given type to sink.
// It never publishes. It returns nil if no task has that output type.
func (g *Graph) Into(output task.OutputType, name string, sink task.Task) *Graph {
	g = g.Without(task.Publication)
	return g.endingIn(&node{name: name, task: sink, edges: g.finalEdges(output, name)})
}

// InsteadOfChecksAndPublish is like InsteadOfPublish, but runs only the tasks that make the manifests.
func (g *Graph) InsteadOfChecksAndPublish(name string, sink task.Task) *Graph {
	if g = g.Without(task.CheckedManifests).InsteadOfPublish(name, sink); g == nil {
		return nil
	}
	return g.endingIn(g.nodes[len(g.nodes)-1])
}

// endingIn returns a graph of last and the tasks upstream of it, or nil if it has no input.
func (g *Graph) endingIn(last *node) *Graph {
	if len(last.edges) == 0 {
		return nil
	}
	needed := last.upstream()
	nodes := slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return n == last || !slices.Contains(needed, n) })
	return &Graph{g.Name, append(nodes, last)}
}

// InsteadOfPublish returns a graph in which sink takes the place of the first publish task, and which never publishes.
// The checks still run, but sink gets the output only of those whose kind is listed. It returns nil if no task renders.
func (g *Graph) InsteadOfPublish(name string, sink task.Task, checkKinds ...string) *Graph {
	last := &node{name: name, task: sink}
	if first := slices.IndexFunc(g.nodes, func(n *node) bool { return n.runsFor(task.Publication) }); first >= 0 {
		last.edges = slices.DeleteFunc(slices.Clone(g.nodes[first].edges), func(e edge) bool {
			return !e.required && (!e.streams || !slices.Contains(checkKinds, e.from.kind))
		})
	} else if last.edges = g.finalEdges(task.Manifests, name); len(last.edges) == 0 {
		return nil
	}
	extended := Graph{g.Name, append(slices.Clone(g.nodes), last)}
	return extended.Without(task.Publication)
}

// InsteadOfPublishIn returns g with sink added, which gets the inputs that the first publish task has in other, as far as g has them.
// It returns nil if there is no such task, or if g doesn't make the manifests with tasks of the same names.
func (g *Graph) InsteadOfPublishIn(other *Graph, name string, sink task.Task) *Graph {
	first := slices.IndexFunc(other.nodes, func(n *node) bool { return n.runsFor(task.Publication) })
	if first < 0 {
		return nil
	}
	last := &node{name: name, task: sink}
	for _, e := range other.nodes[first].edges {
		i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.name == e.from.name && n.kind == e.from.kind })
		if e.required && e.from.offReason == "" && (i < 0 || !slices.Equal(g.nodes[i].sources(), e.from.sources())) {
			return nil
		}
		if i >= 0 {
			e.from = g.nodes[i]
			last.edges = append(last.edges, e)
		}
	}
	return &Graph{g.Name, append(slices.Clone(g.nodes), last)}
}

// sources names n and the tasks upstream of it, in order, without those that are off or only check.
func (n *node) sources() (names []string) {
	for _, from := range append(n.upstream(), n) {
		if from.offReason == "" && from.output != task.CheckedManifests {
			names = append(names, from.name)
		}
	}
	slices.Sort(names)
	return names
}

// finalEdges returns an edge from each task of the given output type, unless a later task of that type takes its output.
func (g *Graph) finalEdges(output task.OutputType, setting string) (edges []edge) {
	for _, n := range g.nodes {
		if n.runsFor(output) {
			edges = slices.DeleteFunc(edges, func(e edge) bool { return n.receivesFrom(e.from) })
			edges = append(edges, edge{from: n, setting: setting, required: true, streams: true})
		}
	}
	return edges
}

// receivesFrom reports whether the Applications that other emits reach n, directly or through other tasks.
func (n *node) receivesFrom(other *node) bool {
	return slices.ContainsFunc(n.edges, func(e edge) bool { return e.streams && (e.from == other || e.from.receivesFrom(other)) })
}
