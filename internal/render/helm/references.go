package helm

import (
	"maps"
	"slices"
	"text/template/parse"
)

// tracer follows values through one template without running it. A nil *KeyNode means a value that can't be traced. Anything with a field
// named Values is assumed to be the top-level context, which avoids having to follow include and dict.
type tracer struct {
	keys   *Keys
	values *KeyNode
	// prints is true if whatever the template prints is certain to be in the output.
	prints bool

	dot       *KeyNode
	variables map[string]*KeyNode
}

// addReferences records the keys that a template refers to, and reports whether it parses.
func (k *Keys) addReferences(text string, values *KeyNode, prints bool) bool {
	trees, ok := parseTemplates(text)
	for _, tree := range trees {
		tracer{keys: k, values: values, prints: prints}.list(tree.Root)
	}
	return ok
}

// scoped returns a copy whose new variables don't outlive it.
func (t tracer) scoped() tracer {
	outer := t.variables
	t.variables = map[string]*KeyNode{}
	maps.Copy(t.variables, outer)
	return t
}

func (t tracer) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	t = t.scoped()
	for _, node := range list.Nodes {
		inner := t
		switch n := node.(type) {
		case *parse.ActionNode:
			t.pipe(n.Pipe)
		case *parse.TemplateNode:
			if n.Pipe != nil {
				markPassedOn(t.pipe(n.Pipe))
			}
		case *parse.IfNode:
			inner = t.scoped()
			inner.pipe(n.Pipe)
			inner.list(n.List)
			inner.list(n.ElseList)
		case *parse.WithNode:
			inner = t.scoped()
			inner.dot = inner.pipe(n.Pipe)
			inner.list(n.List)
			t.list(n.ElseList)
		case *parse.RangeNode:
			inner.rangeNode(n)
			t.list(n.ElseList)
		}
	}
}

func (t tracer) rangeNode(n *parse.RangeNode) {
	t = t.scoped()
	over := t.pipe(n.Pipe)
	t.dot = nil
	if over != nil {
		over.AllKeysRead, t.dot = true, over.others()
	}
	for i, variable := range n.Pipe.Decl {
		t.variables[variable.Ident[0]] = nil
		if i == len(n.Pipe.Decl)-1 {
			t.variables[variable.Ident[0]] = t.dot
		}
	}
	t.list(n.List)
}

func (t tracer) pipe(pipe *parse.PipeNode) (result *KeyNode) {
	for i, command := range pipe.Cmds {
		var args []argument
		for _, node := range command.Args[1:] {
			args = append(args, t.argument(node))
		}
		if i > 0 {
			args = append(args, argument{node: result})
		}
		function, isCall := command.Args[0].(*parse.IdentifierNode)
		if !isCall {
			result = t.argument(command.Args[0]).node
			continue
		}
		// A value that is serialized only to be hashed or parsed again doesn't count as read key by key.
		notPrinted := slices.ContainsFunc(pipe.Cmds[i+1:], func(later *parse.CommandNode) bool {
			return slices.Contains([]string{"sha256sum", "sha1sum", "adler32sum", "fromYaml", "fromJson"}, later.Args[0].String())
		})
		result = t.call(function.Ident, args, t.prints && !notPrinted)
	}
	for _, variable := range pipe.Decl {
		if pipe.IsAssign {
			// From here on, the variable may hold the old or the new value.
			markPassedOn(result)
		} else {
			t.variables[variable.Ident[0]] = result
		}
	}
	return result
}

// argument is a key in the values, a string literal, or neither.
type argument struct {
	node    *KeyNode
	literal string
}

func (t tracer) argument(node parse.Node) argument {
	switch n := node.(type) {
	case *parse.StringNode:
		return argument{literal: n.Text}
	case *parse.DotNode:
		return argument{node: t.dot}
	case *parse.FieldNode:
		return argument{node: t.fields(t.dot, n.Ident...)}
	case *parse.VariableNode:
		return argument{node: t.fields(t.variables[n.Ident[0]], n.Ident[1:]...)}
	case *parse.ChainNode:
		return argument{node: t.fields(t.argument(n.Node).node, n.Field...)}
	case *parse.PipeNode:
		return argument{node: t.pipe(n)}
	}
	return argument{}
}

func (t tracer) fields(from *KeyNode, names ...string) *KeyNode {
	for _, name := range names {
		switch {
		case name == "Values":
			from = t.values
		case name == "AsMap":
		case from != nil:
			from = from.child(name)
			from.Read = true
		default:
			t.keys.Untraced[name] = true
		}
	}
	return from
}

func (t tracer) index(from argument, keys ...argument) *KeyNode {
	node := from.node
	for _, key := range keys {
		if key.literal != "" {
			node = t.fields(node, key.literal)
		} else if node != nil {
			node.PassedOn = true
			node = node.others()
		}
	}
	return node
}

func (t tracer) call(function string, args []argument, prints bool) *KeyNode {
	if len(args) == 0 {
		return nil
	}
	last := len(args) - 1
	switch function {
	case "dict":
		// A value stored under the key Values can still be traced.
		for i := 1; i < len(args); i += 2 {
			if args[i-1].literal != "Values" || args[i].node != t.values {
				markPassedOn(args[i].node)
			}
		}
		return nil
	case "index", "get", "hasKey":
		return t.index(args[0], args[1:]...)
	case "dig":
		return t.index(args[last], args[:max(0, last-1)]...)
	case "pick":
		for _, key := range args[1:] {
			t.index(args[0], key)
		}
		return nil
	case "omit":
		return args[0].node
	case "default", "required", "deepCopy", "mustDeepCopy":
		if last > 0 {
			markPassedOn(args[0].node)
		}
		return args[last].node
	case "not", "and", "empty", "len", "eq", "ne", "kindIs", "typeIs":
		return nil
	case "toYaml", "toYamlPretty", "toJson", "toPrettyJson", "toRawJson", "mustToJson", "toToml", "keys", "values":
		if args[0].node != nil && prints {
			args[0].node.AllKeysRead = true
		}
	}
	for _, arg := range args {
		markPassedOn(arg.node)
		if arg.literal != "" {
			t.keys.Untraced[arg.literal] = true
		}
	}
	return nil
}

func markPassedOn(node *KeyNode) {
	if node != nil {
		node.PassedOn = true
	}
}
