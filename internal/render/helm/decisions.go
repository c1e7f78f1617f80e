package helm

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template/parse"
)

// A draw with too many results to try may change the output so seldom that no sample shows it, as in `eq (randInt 0 1000000) 7`. A call
// of a function that compares or selects is a decision, and the probe can make it go the other way.

func isDecision(function string) bool {
	switch function {
	case "eq", "ne", "lt", "le", "gt", "ge", "deepEqual", "semverCompare", "has", "mustHas", "hasKey", "index", "get", "dig",
		"contains", "hasPrefix", "hasSuffix", "regexMatch", "mustRegexMatch", "regexFind", "mustRegexFind",
		"mod", "div", "sub", "max", "min", "biggest", "maxf", "minf", "floor", "ceil", "round", "atoi", "int", "int64":
		return true
	}
	return false
}

// testsForEmpty is true for a comparison with "". No draw is empty only sometimes, and charts often test for a password in this way.
func (c command) testsForEmpty() bool {
	return (c.function() == "eq" || c.function() == "ne") && len(c.Args) <= 3 && slices.ContainsFunc(c.Args, func(n parse.Node) bool { return n.String() == `""` })
}

// The probe's functions that watch a call. Each returns the value that it is given.
const (
	watchArgument = "argument"
	watchResult   = "result"
	watchUse      = "use"
)

// watchDecisions passes the arguments and the result of each decision in template text through the probe.
func watchDecisions(text, file string) string {
	var edits []edit
	eachCommand(text, file, func(c command) {
		if function := c.function(); isDecision(function) && !c.testsForEmpty() {
			id := fmt.Sprintf("%s %s:%d", function, file, c.Args[0].Position())
			arguments, end := c.watchArguments(text, probeCall(watchArgument, id))
			edits = append(append(edits, arguments...), insert(end, " | "+probeCall(watchResult, id)))
		}
	})
	return applyEdits(text, edits)
}

// watchArguments passes a function's arguments through a watcher. It also returns where the command ends.
func (c command) watchArguments(text, watcher string) (edits []edit, end int) {
	at := int(c.Args[0].Position())
	if end = at + len(c.function()); c.isPiped {
		edits = append(edits, insert(at, watcher+" | "))
	}
	for i, argument := range c.arguments(text) {
		switch end = argument.end; c.Args[i+1].(type) {
		case *parse.NumberNode, *parse.BoolNode, *parse.NilNode:
		case *parse.StringNode:
			// A draw is known to differ from text of another length.
			if c.function() == "eq" || c.function() == "ne" {
				edits = append(edits, passThrough(argument, watcher)...)
			}
		default:
			edits = append(edits, passThrough(argument, watcher)...)
		}
	}
	return edits, end
}

// trace has the calls that each decision made in one render. A decision's id is its function, a space, and its place.
type trace map[string]*decisionCalls

type decisionCalls struct {
	arguments []string
	results   []any
	// pending has the arguments of the call in progress.
	pending string
}

func (t trace) callsOf(id string) *decisionCalls {
	if t[id] == nil {
		t[id] = &decisionCalls{}
	}
	return t[id]
}

// addArgument leaves out maps and lists, because a decision about one entry doesn't depend on the others.
func (t trace) addArgument(id string, value any) {
	if isScalar(value) {
		t.callsOf(id).pending += fmt.Sprint(value) + "\x00"
	}
}

func isScalar(value any) bool {
	return !slices.Contains([]reflect.Kind{reflect.Map, reflect.Slice, reflect.Struct, reflect.Pointer}, reflect.ValueOf(value).Kind())
}

// addResult ends a call, and returns the result that the template gets.
func (t trace) addResult(id string, result any, overrides []override) any {
	calls := t.callsOf(id)
	arguments := calls.pending
	calls.arguments, calls.results, calls.pending = append(calls.arguments, arguments), append(calls.results, result), ""
	for _, o := range overrides {
		if o.id == id && !o.fixedArguments[arguments] {
			return o.result
		}
	}
	return result
}

// override makes a decision that depends on a draw go another way.
type override struct {
	id string
	// usual is the result that the decision had, and result is the one that it gets.
	usual, result any
	// fixedArguments are those of the decision's calls that don't depend on the draw, and keep their results.
	fixedArguments map[string]bool
}

// overridesFor returns an override for each decision of t that had other arguments in a render with other draws.
func (t trace) overridesFor(varied trace) (overrides []override) {
	for _, id := range slices.Sorted(maps.Keys(t)) {
		calls, others := t[id], varied[id]
		// If the number of calls differs, an earlier decision went another way, and that one is the cause.
		if others == nil || len(others.arguments) != len(calls.arguments) || slices.Equal(calls.arguments, others.arguments) {
			continue
		}
		fixed := map[string]bool{}
		for _, arguments := range calls.arguments {
			fixed[arguments] = slices.Contains(others.arguments, arguments)
		}
		if i := slices.IndexFunc(calls.arguments, func(arguments string) bool { return !fixed[arguments] }); i >= 0 {
			function, _, _ := strings.Cut(id, " ")
			// Text that is found beside two different draws is part of neither.
			if calls.results[i] != any(true) || !slices.Contains([]string{"contains", "hasPrefix", "hasSuffix"}, function) {
				overrides = append(overrides, override{id, calls.results[i], otherResult(function, calls.results[i]), fixed})
			}
		}
	}
	return overrides
}

// skips reports whether a decision of t ran less often in another render.
func (t trace) skips(other trace) bool {
	for id, calls := range t {
		if other[id] == nil || len(other[id].results) < len(calls.results) {
			return true
		}
	}
	return false
}

// otherResult returns a result of the same type that a template is likely to treat differently.
func otherResult(function string, result any) any {
	value := reflect.ValueOf(result)
	text, isText := result.(string)
	switch {
	case result == nil || isText && (text == "" || !strings.HasSuffix(function, "Find")):
		return text + "x"
	case !value.IsZero():
		return reflect.Zero(value.Type()).Interface()
	case value.Kind() == reflect.Bool:
		return true
	case value.CanInt() || value.CanFloat():
		return reflect.ValueOf(1).Convert(value.Type()).Interface()
	}
	return result
}
