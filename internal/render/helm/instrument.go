package helm

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
)

// Helm's engine has no hook for functions, but it lets its caller answer lookup. So a call
// such as `randAlphaNum 16` is rewritten to fetch its function from a probe by way of lookup.
const probeAPI = "sluice.probe"

// mentionsUnstable spares most strings a parse. It may match too much, and never too little.
var mentionsUnstable = regexp.MustCompile(`\b(rand[A-Z]|gen[A-Z]|(shuffle|uuidv4|encryptAES|bcrypt|htpasswd|now|ago|keys|values|lookup)\b|date|htmlDate)`)

// parseTemplates returns the trees of a template file, or none if it doesn't parse.
func parseTemplates(text string) (trees []*parse.Tree, ok bool) {
	tree, defined := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", defined); err != nil {
		return nil, false
	}
	return slices.Collect(maps.Values(defined)), true
}

// rewriting says what instrumenting changed.
type rewriting struct {
	templates bool
	// data is files, values and string literals, which tpl may run and anything may print.
	data bool
	// incomplete is whether a literal has what looks like part of an unstable call, which printf may complete.
	incomplete bool
}

// instrument rewrites the unstable calls in a template, which starts at a line of a file. It adds no line.
func (r *rewriting) instrument(text, file string, firstLine int) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	trees, _ := parseTemplates(text)
	var calls []call
	for _, tree := range trees {
		// The notes are no part of the output, but what they define may be.
		if tree.Name != "" || path.Base(file) != "NOTES.txt" {
			calls = appendCalls(calls, tree.Root)
		}
	}
	slices.SortFunc(calls, func(a, b call) int { return int(b.Position() - a.Position()) })
	for _, c := range calls {
		at := int(c.Position())
		line, written := firstLine+strings.Count(text[:at], "\n"), c.String()
		replacement := fmt.Sprintf(`call (lookup %q %q "" %q).function`, probeAPI, written, fmt.Sprintf("%d:%d:%s", at, line, file))
		if literal, ok := c.Node.(*parse.StringNode); ok {
			inner := r.instrument(literal.Text, file, line)
			if _, parses := parseTemplates(literal.Text); inner == literal.Text {
				r.incomplete = r.incomplete || !parses
				continue
			}
			replacement, r.data = strconv.Quote(inner), true
		} else if !c.leads {
			replacement = "(" + replacement + ")"
		}
		text = text[:at] + replacement + text[at+len(written):]
	}
	return text
}

// call is a mention of an unstable function, or a literal that may hold one. It leads if it is the first word of its command.
type call struct {
	parse.Node
	leads bool
}

func appendCalls(calls []call, nodes ...parse.Node) []call {
	branch := func(b parse.BranchNode) {
		if calls = appendCalls(calls, b.Pipe, b.List); b.ElseList != nil {
			calls = appendCalls(calls, b.ElseList)
		}
	}
	for _, node := range nodes {
		switch n := node.(type) {
		case *parse.ListNode:
			calls = appendCalls(calls, n.Nodes...)
		case *parse.ActionNode:
			calls = appendCalls(calls, n.Pipe)
		case *parse.IfNode:
			branch(n.BranchNode)
		case *parse.RangeNode:
			branch(n.BranchNode)
		case *parse.WithNode:
			branch(n.BranchNode)
		case *parse.TemplateNode:
			if n.Pipe != nil {
				calls = appendCalls(calls, n.Pipe)
			}
		case *parse.ChainNode:
			calls = appendCalls(calls, n.Node)
		case *parse.StringNode:
			if strings.Contains(n.Text, "{{") && mentionsUnstable.MatchString(n.Text) {
				calls = append(calls, call{n, false})
			}
		case *parse.IdentifierNode:
			if instabilityOf(n.Ident) != stable {
				calls = append(calls, call{n, false})
			}
		case *parse.PipeNode:
			for i, command := range n.Cmds {
				first, isName := command.Args[0].(*parse.IdentifierNode)
				sortedNext := i+1 < len(n.Cmds) && n.Cmds[i+1].String() == "sortAlpha"
				if !isName {
					calls = appendCalls(calls, command.Args[0])
				} else if kind := instabilityOf(first.Ident); kind != stable && (kind != unordered || !sortedNext) {
					calls = append(calls, call{first, true})
				}
				calls = appendCalls(calls, command.Args[1:]...)
			}
		}
	}
	return calls
}

// instrumented holds a chart's files with their unstable calls rewritten. A list is nil if it has none.
type instrumented struct {
	templates, files []*chart.File
	usesTpl          bool
	// literals is what was changed in the templates' string literals.
	literals rewriting
}

func instrumentChart(c *chart.Chart, dir string) instrumented {
	var literals rewriting
	rewrite := func(files []*chart.File, r *rewriting) (rewritten []*chart.File) {
		for i, file := range files {
			if strings.HasPrefix(file.Name, "README") {
				continue
			}
			if text := r.instrument(string(file.Data), path.Join(dir, file.Name), 1); len(text) != len(file.Data) {
				if rewritten == nil {
					rewritten = slices.Clone(files)
				}
				rewritten[i] = &chart.File{Name: file.Name, Data: []byte(text)}
			}
		}
		return rewritten
	}
	usesTpl := slices.ContainsFunc(c.Templates, func(file *chart.File) bool {
		return slices.ContainsFunc([]string{"tpl ", "tpl\t", "tpl\r", "tpl\n"}, func(call string) bool { return bytes.Contains(file.Data, []byte(call)) })
	})
	templates := rewrite(c.Templates, &literals)
	return instrumented{templates, rewrite(c.Files, &rewriting{}), usesTpl, literals}
}

// instrumentAll rewrites a private copy of a chart, and its values.
func (j *job) instrumentAll(c *chart.Chart, values map[string]any) (changed rewriting) {
	charts := []*chart.Chart{c}
	usesTpl := false
	for i := 0; i < len(charts); i++ {
		charts = append(charts, charts[i].Dependencies()...)
		usesTpl = usesTpl || j.chart.member(charts[i]).instrumented().usesTpl
	}
	for _, each := range charts {
		rewritten := j.chart.member(each).instrumented()
		changed.data = changed.data || rewritten.literals.data
		changed.incomplete = changed.incomplete || rewritten.literals.incomplete && usesTpl
		if rewritten.templates != nil {
			each.Templates, changed.templates = rewritten.templates, true
		}
		if rewritten.files != nil && usesTpl {
			each.Files, changed.data = rewritten.files, true
		}
	}
	if usesTpl {
		j.instrumentValues(values, nil, &changed)
	}
	return changed
}

func (j *job) instrumentValues(value any, key []string, changed *rewriting) any {
	switch v := value.(type) {
	case map[string]any:
		for name, item := range v {
			v[name] = j.instrumentValues(item, append(key, name), changed)
		}
	case []any:
		for i, item := range v {
			v[i] = j.instrumentValues(item, append(key, strconv.Itoa(i)), changed)
		}
	case string:
		// Subcharts share the maps under global, so a string may be met twice.
		if !strings.Contains(v, "{{") || !mentionsUnstable.MatchString(v) || strings.Contains(v, probeAPI) {
			break
		}
		file, line := path.Join(j.chart.member(j.chart.root).dir, "values.yaml"), 0
		if set := origin(j.layers, key); set != nil && set.path != "" {
			file, line = set.path, set.line(key...)
		}
		text := changed.instrument(v, file, line)
		changed.data = changed.data || text != v
		return text
	}
	return value
}
