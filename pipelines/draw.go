package pipelines

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Text lists the tasks in an order that they can run in, each with what it waits for.
func (g *Graph) Text() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, n := range g.nodes {
		var notes []string
		if after := n.dependencies(); len(after) > 0 {
			notes = append(notes, "<- "+strings.Join(after, ", "))
		}
		if n.offReason != "" {
			notes = append(notes, "(off: "+n.offReason+")")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", n.name, n.kind, strings.Join(notes, "  "))
	}
	_ = table.Flush() // A strings.Builder never fails.
	var trimmed strings.Builder
	for line := range strings.Lines(out.String()) {
		fmt.Fprintln(&trimmed, strings.TrimSpace(line))
	}
	return trimmed.String()
}

// Mermaid draws the graph as a Mermaid flowchart.
func (g *Graph) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	escape := strings.NewReplacer(`"`, "#quot;", "#", "#35;", "&", "#38;", "<", "#60;", ">", "#62;", "`", "#96;")
	for i, n := range g.nodes {
		fmt.Fprintf(&out, "  t%d[\"%s\"]\n", i, escape.Replace(n.label()))
	}
	for i, n := range g.nodes {
		for _, from := range n.dependencies() {
			fmt.Fprintf(&out, "  t%d --> t%d\n", slices.IndexFunc(g.nodes, func(other *node) bool { return other.name == from }), i)
		}
	}
	return out.String()
}

// DOT draws the graph for Graphviz.
func (g *Graph) DOT() string {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph %s {\n  rankdir=LR;\n  node [shape=box];\n", strconv.Quote(g.Name))
	for _, n := range g.nodes {
		fmt.Fprintf(&out, "  %q [label=%q];\n", n.name, n.label())
		for _, from := range n.dependencies() {
			fmt.Fprintf(&out, "  %q -> %q;\n", from, n.name)
		}
	}
	out.WriteString("}\n")
	return out.String()
}

func (n *node) label() string {
	if n.offReason != "" {
		return fmt.Sprintf("%s (%s, off)", n.name, n.kind)
	}
	return fmt.Sprintf("%s (%s)", n.name, n.kind)
}

// dependencies returns the names of the tasks that n refers to. It is never nil.
func (n *node) dependencies() []string {
	names := []string{}
	for _, e := range n.edges {
		if !slices.Contains(names, e.from.name) {
			names = append(names, e.from.name)
		}
	}
	return names
}
