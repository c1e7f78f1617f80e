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

// Helm's engine can't be given custom functions, but its caller can answer lookup. So a call such as `randAlphaNum 16` is rewritten to get
// its function from a probe, through a lookup with this API version.
const probeAPI = "sluice.probe"

// mentionsUnstable avoids parsing most strings. It may have false positives, but no false negatives.
var mentionsUnstable = regexp.MustCompile(`\b(rand[A-Z]|gen[A-Z]|(shuffle|uuidv4|encryptAES|bcrypt|htpasswd|now|ago|keys|values|lookup)\b|date|htmlDate)`)

// parseTemplates returns the parse trees of a template file. ok is false if the file doesn't parse.
func parseTemplates(text string) (trees []*parse.Tree, ok bool) {
	tree, defined := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", defined); err != nil {
		return nil, false
	}
	return slices.Collect(maps.Values(defined)), true
}

// rewrites records what instrumenting changed.
type rewrites struct {
	templates bool
	// data is true if a file, value or string literal was rewritten. tpl may run such text, but a template may also just print it.
	data bool
	// incomplete is true if a string literal seems to contain part of an unstable call, which printf may complete.
	incomplete bool
}

// instrument rewrites the unstable calls in template text that starts at firstLine of file. Line numbers don't change.
func (r *rewrites) instrument(text, file string, firstLine int) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	trees, _ := parseTemplates(text)
	var calls []call
	for _, tree := range trees {
		// NOTES.txt is not part of the output, but the templates that it defines may be.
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
		} else if !c.startsCommand {
			replacement = "(" + replacement + ")"
		}
		text = text[:at] + replacement + text[at+len(written):]
	}
	return text
}

// call is a use of an unstable function, or a string literal that may contain one.
type call struct {
	parse.Node
	startsCommand bool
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

// instrumented holds a chart's files with their unstable calls rewritten. A list is nil if nothing in it was rewritten.
type instrumented struct {
	templates, files []*chart.File
	usesTpl          bool
	// literals records what was changed in the templates' string literals.
	literals rewrites
}

func instrumentChart(c *chart.Chart, dir string) instrumented {
	var literals rewrites
	rewrite := func(files []*chart.File, r *rewrites) (rewritten []*chart.File) {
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
	return instrumented{templates, rewrite(c.Files, &rewrites{}), usesTpl, literals}
}

// instrumentAll rewrites a chart, its subcharts and its values in place, so they must be private copies.
func (j *job) instrumentAll(c *chart.Chart, values map[string]any) (changed rewrites) {
	charts := []*chart.Chart{c}
	usesTpl := false
	for i := 0; i < len(charts); i++ {
		charts = append(charts, charts[i].Dependencies()...)
		usesTpl = usesTpl || j.chart.chartInfo(charts[i]).instrumented().usesTpl
	}
	for _, each := range charts {
		rewritten := j.chart.chartInfo(each).instrumented()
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

func (j *job) instrumentValues(value any, key []string, changed *rewrites) any {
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
		// Subcharts share the maps under global, so a string may be visited twice.
		if !strings.Contains(v, "{{") || !mentionsUnstable.MatchString(v) || strings.Contains(v, probeAPI) {
			break
		}
		file, line := path.Join(j.chart.chartInfo(j.chart.root).dir, "values.yaml"), 0
		if set := layerThatSets(j.layers, key); set != nil && set.path != "" {
			file, line = set.path, set.line(key...)
		}
		text := changed.instrument(v, file, line)
		changed.data = changed.data || text != v
		return text
	}
	return value
}
