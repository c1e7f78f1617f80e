// Package pipelines turns a pipeline's tasks into a graph and runs it. It knows
// no task kind. It also holds the stock pipelines.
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
	// name is the address without its "task.".
	name, kind string
	hasOps     bool
	gives      task.OutputType
	task       task.Task
	edges      []edge
	// off says why it doesn't run, and is empty if it does.
	off string

	timeout   time.Duration
	retries   int
	container runtimes.Container
	reaches   bool
}

type edge struct {
	from    *node
	setting string
	// required is whether the task is off when all tasks in this setting are.
	required bool
	// streams is whether Items cross. Otherwise the task waits for from to finish.
	streams bool
	// takesRequests is true for an input that accepts Applications. On any other edge a Request arrives as a Result.
	takesRequests bool
}

const maxRetries = 10

// Compile decodes every pipeline. Mistakes go to config's Findings, and plans are of use only if there are none.
func Compile(config *hcl.Config, kinds []task.Kind) map[string]*Graph {
	plans := map[string]*Graph{}
	for _, name := range slices.Sorted(maps.Keys(config.Pipelines)) {
		c := &compiler{plan: &Graph{Name: name}, kinds: kinds, nodes: map[*hcl.Task]*node{}}
		for _, block := range config.Pipelines[name] {
			c.compile(block)
		}
		plans[name] = c.plan
	}
	return plans
}

type compiler struct {
	plan  *Graph
	kinds []task.Kind
	nodes map[*hcl.Task]*node
}

// compile recurses into references, which can't cycle: the language has cut those.
func (c *compiler) compile(block *hcl.Task) *node {
	if n := c.nodes[block]; n != nil {
		return n
	}
	n := &node{name: strings.TrimPrefix(block.Address, "task."), kind: block.Kind, off: block.Off}
	c.nodes[block] = n
	s := block.Settings

	if kind, ok := c.kind(block); ok {
		n.gives, n.hasOps = kind.Output, len(kind.Ops) > 0
		n.reaches = kind.UsesGitRemotes
		n.task = kind.Decode(task.Settings{
			Settings: s,
			Address:  block.Address,
			SetOutput:   func(product task.OutputType) { n.gives = product },
			Input:    func(name string, wants task.OutputType) { c.connectInput(n, s, name, wants) },
			Gate: func(name string) {
				for _, from := range c.referenced(s, name) {
					n.edges = append(n.edges, edge{from: from, setting: name, streams: from.gives.Streams()})
				}
			},
		})
		for _, from := range c.referenced(s, "depends_on") {
			n.edges = append(n.edges, edge{from: from, setting: "depends_on"})
		}
		n.decodeLimits(s)
		s.Finish()
	}
	n.followInputsOff()
	n.reachPastOff()
	c.plan.nodes = append(c.plan.nodes, n)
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

func (c *compiler) connectInput(n *node, s *hcl.Settings, name string, wants task.OutputType) {
	s.Require(name)
	inputs := c.referenced(s, name)
	if len(inputs) == 0 && n.off == "" {
		n.off = name + " names no task"
	}
	if wants == task.Source && len(inputs) > 1 {
		s.Invalid(name, "it takes one task, not %d.", len(inputs))
	}
	for _, from := range inputs {
		unknownKind := from.gives == ""
		if fits := from.gives == wants || wants == task.Manifests && from.gives == task.CheckedManifests; !fits && !unknownKind {
			s.Invalid(name, "it takes %s, but task.%s is a %s task, which gives %s.", wants, from.name, from.kind, from.gives)
		}
		n.edges = append(n.edges, edge{from: from, setting: name, required: true, streams: wants.Streams(), takesRequests: wants == task.Applications})
	}
}

func (n *node) decodeLimits(s *hcl.Settings) {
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

// followInputsOff turns n off if every task in one of its required settings is off.
func (n *node) followInputsOff() {
	for _, e := range n.edges {
		supplied := slices.ContainsFunc(n.edges, func(other edge) bool { return other.setting == e.setting && other.from.off == "" })
		if e.required && !supplied && n.off == "" {
			n.off = "task." + e.from.name + " is off"
		}
	}
}

// reachPastOff keeps what stands above a task that is off. Without it, turning
// off the last check of a chain would drop the earlier ones from a gate.
func (n *node) reachPastOff() {
	// The loop takes in the edges that it adds, which may lead to tasks that are off too.
	for i := 0; i < len(n.edges); i++ {
		e := n.edges[i]
		if e.required || e.from.off == "" {
			continue
		}
		for _, above := range e.from.edges {
			inherited := edge{from: above.from, setting: e.setting, streams: e.streams && above.streams}
			if inherited.streams && above.from.gives != task.CheckedManifests {
				// A gate passed nothing but verdicts on these Items, and there are none.
				continue
			}
			if !slices.Contains(n.edges, inherited) {
				n.edges = append(n.edges, inherited)
			}
		}
	}
}

// ancestors lists the running nodes above n, nearest first, and those that give it data before the rest.
func (n *node) ancestors() []*node {
	found := []*node{n}
	for _, dataOnly := range []bool{true, false} {
		for i := 0; i < len(found); i++ {
			for _, e := range found[i].edges {
				if e.from.off == "" && (e.required || !dataOnly) && !slices.Contains(found, e.from) {
					found = append(found, e.from)
				}
			}
		}
	}
	return found[1:]
}
