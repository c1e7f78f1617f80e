package helm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// parseTemplates returns the parse trees of a template file. ok is false if the file doesn't parse.
func parseTemplates(text string) (trees []*parse.Tree, ok bool) {
	tree, defined := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", defined); err != nil {
		return nil, false
	}
	return slices.Collect(maps.Values(defined)), true
}

// command is one stage of a template's pipeline.
type command struct {
	*parse.CommandNode
	// isPiped is true if the stage before gives it its last argument. next is the stage after it, or nil.
	isPiped bool
	next    *parse.CommandNode
}

// function returns the name of the function that the command calls, or "".
func (c command) function() string {
	if name, ok := c.Args[0].(*parse.IdentifierNode); ok {
		return name.Ident
	}
	return ""
}

// span is a range of bytes in a template's text.
type span struct{ start, end int }

// arguments returns where a function's arguments are in text. The parser doesn't record where a node ends.
func (c command) arguments(text string) []span {
	return c.argumentsFrom(text, int(c.Args[0].Position())+len(c.function()))
}

// argumentsFrom is like arguments, for a command whose first word ends at a given place.
func (c command) argumentsFrom(text string, at int) (spans []span) {
	const space = " \t\r\n"
	for range c.Args[1:] {
		start, depth := len(text)-len(strings.TrimLeft(text[at:], space)), 0
		for at = start; at < len(text) && (depth > 0 || !strings.ContainsRune(space+"|)}", rune(text[at]))); at++ {
			switch text[at] {
			case '(':
				depth++
			case ')':
				depth--
			case '"', '`', '\'':
				literal, _ := strconv.QuotedPrefix(text[at:]) // The parser has accepted it.
				at += max(len(literal)-1, 0)
			}
		}
		spans = append(spans, span{start, at})
	}
	return spans
}

// eachCommand visits the commands of a template file, each before those in its arguments. A file that doesn't parse has none.
func eachCommand(text, file string, visit func(command)) {
	if !strings.Contains(text, "{{") {
		return
	}
	trees, _ := parseTemplates(text)
	for _, tree := range trees {
		// NOTES.txt is not part of the output, but the templates that it defines may be.
		if tree.Name != "" || path.Base(file) != "NOTES.txt" {
			visitCommands(visit, tree.Root)
		}
	}
}

func visitCommands(visit func(command), nodes ...parse.Node) {
	branch := func(b parse.BranchNode) {
		if visitCommands(visit, b.Pipe, b.List); b.ElseList != nil {
			visitCommands(visit, b.ElseList)
		}
	}
	for _, node := range nodes {
		switch n := node.(type) {
		case *parse.ListNode:
			visitCommands(visit, n.Nodes...)
		case *parse.ActionNode:
			visitCommands(visit, n.Pipe)
		case *parse.IfNode:
			branch(n.BranchNode)
		case *parse.RangeNode:
			branch(n.BranchNode)
		case *parse.WithNode:
			branch(n.BranchNode)
		case *parse.TemplateNode:
			if n.Pipe != nil {
				visitCommands(visit, n.Pipe)
			}
		case *parse.ChainNode:
			visitCommands(visit, n.Node)
		case *parse.PipeNode:
			for i, stage := range n.Cmds {
				c := command{CommandNode: stage, isPiped: i > 0}
				if i+1 < len(n.Cmds) {
					c.next = n.Cmds[i+1]
				}
				visit(c)
				visitCommands(visit, stage.Args...)
			}
		}
	}
}

// edit replaces a span of text. An empty span inserts.
type edit struct {
	span
	text string
}

func insert(at int, text string) edit { return edit{span{at, at}, text} }

// passThrough makes an argument go through a function, which is given as the start of a command.
func passThrough(argument span, function string) []edit {
	return []edit{insert(argument.start, "("+function+" "), insert(argument.end, ")")}
}

// applyEdits applies edits that don't overlap. Those that start at one place keep their order.
func applyEdits(text string, edits []edit) string {
	if len(edits) == 0 {
		return text
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var edited strings.Builder
	done := 0
	for _, e := range edits {
		edited.WriteString(text[done:e.start])
		edited.WriteString(e.text)
		done = e.end
	}
	edited.WriteString(text[done:])
	return edited.String()
}
