package helm

import (
	"reflect"
	"slices"
	"strings"
	"text/template/parse"
)

// The probe's functions that watch .Capabilities.APIVersions. Each returns the value that it is given.
const (
	// watchAPI gets the API that a template asks about.
	watchAPI = "api"
	// watchAPIList gets the list, when a template does anything else with it.
	watchAPIList = "api list"
)

// watchAPIs passes a command's uses of .Capabilities.APIVersions through the probe. call returns the start of a command that calls it.
func (c command) watchAPIs(text string, call func(function string, at parse.Node) string) (edits []edit) {
	const list = "APIVersions"
	switch {
	// Nothing else in a chart's data has a method of this name, so the list may be in any variable.
	case lastField(c.Args[0]) == "Has" && len(c.Args) == 2:
		edits = passThrough(c.argumentsFrom(text, spanOfFields(text, c.Args[0]).end)[0], call(watchAPI, c))
	case lastField(c.Args[0]) == "Has" && c.isPiped:
		edits = []edit{insert(int(c.Position()), call(watchAPI, c)+" | ")}
	case (c.function() == "has" || c.function() == "mustHas") && len(c.Args) == 3 && lastField(c.Args[2]) == list:
		return passThrough(c.arguments(text)[0], call(watchAPI, c))
	}
	prints := printsArguments(c.Args[0]) || len(c.Args) == 1 && c.next != nil && printsArguments(c.next.Args[0])
	for _, argument := range c.Args {
		if field := lastField(argument); field == list || field == "Capabilities" && prints {
			edits = append(edits, passThrough(spanOfFields(text, argument), call(watchAPIList, argument))...)
		}
	}
	return edits
}

// printsArguments reports whether a node is a function that makes text of all that is in its arguments.
func printsArguments(node parse.Node) bool {
	function, isFunction := node.(*parse.IdentifierNode)
	return isFunction && slices.Contains([]string{
		"toJson", "mustToJson", "toRawJson", "mustToRawJson", "toPrettyJson", "mustToPrettyJson", "toYaml", "mustToYaml", "toYamlPretty",
		"toToml", "mustToToml", "toString", "quote", "squote", "cat", "print", "printf", "println",
	}, function.Ident)
}

// lastField returns "b" for .a.b, $a.b or (a).b, and "" for any other node.
func lastField(node parse.Node) string {
	switch n := node.(type) {
	case *parse.FieldNode:
		return n.Ident[len(n.Ident)-1]
	case *parse.VariableNode:
		return n.Ident[len(n.Ident)-1]
	case *parse.ChainNode:
		return n.Field[len(n.Field)-1]
	}
	return ""
}

// spanOfFields returns where a node with a lastField is. The parser's position is that of one of its fields, and not always the first.
func spanOfFields(text string, node parse.Node) span {
	end := int(node.Position())
	end += strings.IndexAny(text[end:], " \t\r\n|)}")
	chain, isChain := node.(*parse.ChainNode)
	if !isChain {
		return span{end - len(node.String()), end}
	}
	start := int(chain.Node.Position())
	if _, isPipe := chain.Node.(*parse.PipeNode); isPipe {
		start = strings.LastIndexByte(text[:start], '(')
	}
	return span{start, end}
}

// apiUses is what the renders of a probe did with .Capabilities.APIVersions.
type apiUses struct {
	// asked has each API that a template asked about, and where it first did.
	asked map[string]Site
	// lists are the places that read the whole list.
	lists []Site
}

// watcher returns the function that watchAPIs calls at a site.
func (u *apiUses) watcher(site Site) func(any) any {
	return func(value any) any {
		api, isText := value.(string)
		_, wasAsked := u.asked[api]
		switch {
		case site.Function == watchAPI && isText && !wasAsked:
			u.asked[api] = site
		case site.Function == watchAPIList && hasAPIList(value) && !slices.Contains(u.lists, site):
			u.lists = append(u.lists, site)
		}
		return value
	}
}

// hasAPIList reports whether a value is .Capabilities or its APIVersions, in either major version of Helm.
func hasAPIList(value any) bool {
	v := reflect.Indirect(reflect.ValueOf(value))
	return v.IsValid() && (v.Type().Name() == "VersionSet" || v.Type().Name() == "Capabilities")
}
