// Package pipelines is the scheduler. It compiles a pipeline's task blocks into a graph, and runs the tasks in parallel.
// It knows the task kinds only through package task. It also has the stock pipelines.
package pipelines

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/task"
)

// Graph is a pipeline that is ready to run. Each node comes after those it depends on.
type Graph struct {
	Name  string
	nodes []*node
}

type node struct {
	// name is the task's address without the prefix "task.".
	name, kind string
	hasOps     bool
	output     task.OutputType
	task       task.Task
	edges      []edge
	// offReason says why the task doesn't run. It is empty if the task is on.
	offReason string

	timeout        time.Duration
	retries        int
	container      runtimes.Container
	usesGitRemotes bool
}

type edge struct {
	from    *node
	setting string
	// required is true for an input. The task is turned off if all the tasks in this setting are off.
	required bool
	// streams is true if Applications pass along the edge. Otherwise the task starts only after from has finished.
	streams bool
	// takesRequests is true for an input that accepts Applications. On any other edge a Request arrives as a Result.
	takesRequests bool
}

const maxRetries = 10

// Compile decodes every pipeline. Mistakes go to config's Findings. The graphs must not be run if there are any.
func Compile(config *hcl.Config, kinds []task.Kind) map[string]*Graph {
	graphs := map[string]*Graph{}
	for _, name := range slices.Sorted(maps.Keys(config.Pipelines)) {
		c := &compiler{graph: &Graph{Name: name}, kinds: kinds, nodes: map[*hcl.Task]*node{}}
		for _, block := range config.Pipelines[name] {
			c.compile(block)
		}
		graphs[name] = c.graph
	}
	return graphs
}

type compiler struct {
	graph *Graph
	kinds []task.Kind
	nodes map[*hcl.Task]*node
}

// compile recurses into references. Package hcl has already reported and removed any cycle.
func (c *compiler) compile(block *hcl.Task) *node {
	if n := c.nodes[block]; n != nil {
		return n
	}
	n := &node{name: strings.TrimPrefix(block.Address, "task."), kind: block.Kind, offReason: block.OffReason}
	c.nodes[block] = n
	s := block.Settings

	if kind, ok := c.kind(block); ok {
		n.output, n.hasOps = kind.Output, len(kind.Ops) > 0
		n.usesGitRemotes = kind.UsesGitRemotes
		n.task = kind.Decode(task.Settings{
			Settings:  s,
			Address:   block.Address,
			SetOutput: func(output task.OutputType) { n.output = output },
			Input:     func(name string, accepts task.OutputType) { c.connectInput(n, s, name, accepts) },
			OptionalInput: func(name string) {
				for _, from := range c.referenced(s, name) {
					n.edges = append(n.edges, edge{from: from, setting: name, streams: from.output.Streams()})
				}
			},
		})
		for _, from := range c.referenced(s, "depends_on") {
			n.edges = append(n.edges, edge{from: from, setting: "depends_on"})
		}
		n.decodeCommonSettings(s)
		s.Finish()
	}
	n.turnOffWithoutInput()
	n.inheritEdgesOfOffTasks()
	c.graph.nodes = append(c.graph.nodes, n)
	return n
}

func (c *compiler) kind(block *hcl.Task) (task.Kind, bool) {
	var names []string
	for _, kind := range c.kinds {
		if kind.Name == block.Kind {
			return kind, true
		}
		names = append(names, kind.Name)
	}
	block.Settings.Invalid("", "There is no kind of task named %q.%s The kinds are %s.",
		block.Kind, suggest.Hint(block.Kind, names), strings.Join(names, ", "))
	return task.Kind{}, false
}

func (c *compiler) referenced(s *hcl.Settings, name string) []*node {
	var nodes []*node
	for _, block := range s.Tasks(name) {
		nodes = append(nodes, c.compile(block))
	}
	return nodes
}

func (c *compiler) connectInput(n *node, s *hcl.Settings, name string, accepts task.OutputType) {
	s.Require(name)
	inputs := c.referenced(s, name)
	if len(inputs) == 0 && n.offReason == "" {
		n.offReason = name + " names no task"
	}
	if accepts == task.Source && len(inputs) > 1 {
		s.Invalid(name, "it takes one task, not %d.", len(inputs))
	}
	for _, from := range inputs {
		unknownKind := from.output == ""
		if fits := from.output == accepts || accepts == task.Manifests && from.output == task.CheckedManifests; !fits && !unknownKind {
			s.Invalid(name, "it takes %s, but task.%s is a %s task, which gives %s.", accepts, from.name, from.kind, from.output)
		}
		n.edges = append(n.edges, edge{from: from, setting: name, required: true, streams: accepts.Streams(), takesRequests: accepts == task.Applications})
	}
}

func (n *node) decodeCommonSettings(s *hcl.Settings) {
	if written := hcl.Get(s, "timeout", ""); written != "" {
		var err error
		if n.timeout, err = time.ParseDuration(written); err != nil || n.timeout <= 0 {
			s.Invalid("timeout", `%q is not a duration such as "30s" or "5m".`, written)
		}
	}
	if n.retries = hcl.Get(s, "retry", 0); n.retries < 0 || n.retries > maxRetries {
		s.Invalid("retry", "it must be from 0 to %d.", maxRetries)
	}
	n.container = decodeContainer(s)
}

// turnOffWithoutInput turns n off if every task in one of its required settings is off.
func (n *node) turnOffWithoutInput() {
	for _, e := range n.edges {
		hasInput := slices.ContainsFunc(n.edges, func(other edge) bool { return other.setting == e.setting && other.from.offReason == "" })
		if e.required && !hasInput && n.offReason == "" {
			n.offReason = "task." + e.from.name + " is off"
		}
	}
}

// inheritEdgesOfOffTasks makes n wait for whatever a task that is off would have waited for.
// Otherwise turning off the last check of a chain would also drop the earlier checks from publish's require.
func (n *node) inheritEdgesOfOffTasks() {
	// The loop also visits the edges that it adds, since those may come from tasks that are off too.
	for i := 0; i < len(n.edges); i++ {
		e := n.edges[i]
		if e.required || e.from.offReason == "" {
			continue
		}
		for _, earlier := range e.from.edges {
			inherited := edge{from: earlier.from, setting: e.setting, streams: e.streams && earlier.streams}
			if inherited.streams && earlier.from.output != task.CheckedManifests {
				// An optional input wants only the verdicts of checks, and this task is not a check.
				continue
			}
			if !slices.Contains(n.edges, inherited) {
				n.edges = append(n.edges, inherited)
			}
		}
	}
}

// upstream lists the tasks that n depends on and that are on. Those that it gets data from come first, nearest first.
func (n *node) upstream() []*node {
	found := []*node{n}
	for _, dataOnly := range []bool{true, false} {
		for i := 0; i < len(found); i++ {
			for _, e := range found[i].edges {
				if e.from.offReason == "" && (e.required || !dataOnly) && !slices.Contains(found, e.from) {
					found = append(found, e.from)
				}
			}
		}
	}
	return found[1:]
}
