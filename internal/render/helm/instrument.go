package helm

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
)

// Helm's engine can't be given custom functions, but its caller can answer lookup. So a call such as `randAlphaNum 16` is rewritten to get
// its function from a probe, through a lookup with this API version.
const probeAPI = "sluice.probe"

// assembledPrefix marks the name of a function in the lookup for a Site that IsAssembled.
const assembledPrefix = "assembled "

// probeCall returns the start of a command that calls one of the probe's functions.
func probeCall(function, name string) string {
	return fmt.Sprintf(`call (lookup %q %q "" %q).function`, probeAPI, function, name)
}

// mentionsUnstable avoids parsing most strings. It may have false positives, but no false negatives.
var mentionsUnstable = regexp.MustCompile(`\b(rand[A-Z]|gen[A-Z]|(shuffle|uuidv4|encryptAES|bcrypt|htpasswd|now|ago|durationRound|keys|values|lookup)\b|date|htmlDate)`)

// rewriter hands the unstable calls in template text to the probe. Line numbers don't change.
type rewriter struct {
	// The text starts at firstLine of file.
	file      string
	firstLine int
	// literals is true to also rewrite the calls inside string literals.
	literals bool
	// runs is true for text that is certain to run as a template. The probe then gets to see all that it passes to tpl, and the APIs
	// that it asks about.
	runs bool
	// caller is the call of tpl that is about to run the text, if any.
	caller *Site
}

func (r rewriter) rewrite(text string) string {
	rewritten, _ := r.rewriteAndTell(text)
	return rewritten
}

func (r rewriter) rewriteAndTell(text string) (rewritten string, changedLiteral bool) {
	var edits []edit
	lineOf := func(node parse.Node) int { return r.firstLine + strings.Count(text[:node.Position()], "\n") }
	replace := func(node parse.Node, with string) {
		edits = append(edits, edit{span{int(node.Position()), int(node.Position()) + len(node.String())}, with})
	}
	callAt := func(function string, node parse.Node) string {
		if r.caller != nil {
			return probeCall(assembledPrefix+function, fmt.Sprintf("%d:%d:%s", r.caller.Offset+int(node.Position()), r.caller.Line, r.caller.File))
		}
		return probeCall(function, fmt.Sprintf("%d:%d:%s", node.Position(), lineOf(node), r.file))
	}
	call := func(name *parse.IdentifierNode) string { return callAt(name.Ident, name) }
	eachCommand(text, r.file, func(c command) {
		if r.runs {
			edits = append(edits, c.watchAPIs(text, callAt)...)
		}
		for i, argument := range c.Args {
			chain, isChain := argument.(*parse.ChainNode)
			if isChain {
				argument = chain.Node
			}
			switch n := argument.(type) {
			case *parse.StringNode:
				if !r.literals || !strings.Contains(n.Text, "{{") || !mentionsUnstable.MatchString(n.Text) {
					continue
				}
				if inner := (rewriter{file: r.file, firstLine: lineOf(n), literals: true}).rewrite(n.Text); inner != n.Text {
					replace(n, strconv.Quote(inner))
					changedLiteral = true
				}
			case *parse.IdentifierNode:
				switch startsCommand := i == 0 && !isChain; {
				case startsCommand && n.Ident == "tpl" && r.runs && len(c.Args) > 1:
					edits = append(edits, passThrough(c.arguments(text)[0], call(n))...)
				case startsCommand && c.needsProbe():
					replace(n, call(n))
				case !startsCommand && instabilityOf(n.Ident) != stable:
					replace(n, "("+call(n)+")")
				}
			}
		}
	})
	return applyEdits(text, edits), changedLiteral
}

func (c command) needsProbe() bool {
	switch instabilityOf(c.function()) {
	case stable:
		return false
	case unordered:
		return c.next == nil || c.next.String() != "sortAlpha"
	case clusterLookup:
		// Text that reaches tpl may have been rewritten already.
		return len(c.Args) < 2 || c.Args[1].String() != strconv.Quote(probeAPI)
	}
	return true
}

// instrumentation says how much of a chart to rewrite, besides the calls in its templates.
type instrumentation struct {
	// data is true to rewrite the calls in files, values and string literals where they are written, so that a finding can name that place.
	// Otherwise they are found only when they reach tpl.
	data bool
	// decisions is true to watch the calls that compare or select, and uses to watch all that look at a value. At most one is true.
	decisions, uses bool
}

func (how instrumentation) watch(text, file string) string {
	switch {
	case how.decisions:
		return watchDecisions(text, file)
	case how.uses:
		return watchUses(text, file)
	}
	return text
}

// instrumented holds a chart's files with their unstable calls rewritten. A list is nil if nothing in it was rewritten.
type instrumented struct {
	templates      map[instrumentation]func() []*chart.File
	files          []*chart.File
	usesTpl        bool
	changedLiteral bool
}

// rewriteFiles returns nil if rewrite changes none of the files.
func rewriteFiles(files []*chart.File, dir string, rewrite func(text, file string) string) (rewritten []*chart.File) {
	for i, file := range files {
		if strings.HasPrefix(file.Name, "README") {
			continue
		}
		if text := rewrite(string(file.Data), path.Join(dir, file.Name)); len(text) != len(file.Data) {
			if rewritten == nil {
				rewritten = slices.Clone(files)
			}
			rewritten[i] = &chart.File{Name: file.Name, Data: []byte(text)}
		}
	}
	return rewritten
}

func instrumentChart(c *chart.Chart, dir string) instrumented {
	all := instrumented{templates: map[instrumentation]func() []*chart.File{}}
	all.usesTpl = slices.ContainsFunc(c.Templates, func(file *chart.File) bool {
		return slices.ContainsFunc([]string{"tpl ", "tpl\t", "tpl\r", "tpl\n"}, func(call string) bool { return bytes.Contains(file.Data, []byte(call)) })
	})
	all.files = rewriteFiles(c.Files, dir, func(text, file string) string {
		return rewriter{file: file, firstLine: 1, literals: true}.rewrite(text)
	})
	usual := rewriteFiles(c.Templates, dir, func(text, file string) string {
		text, changedLiteral := rewriter{file: file, firstLine: 1, literals: true, runs: true}.rewriteAndTell(text)
		all.changedLiteral = all.changedLiteral || changedLiteral
		return text
	})
	all.templates[instrumentation{data: true}] = func() []*chart.File { return usual }
	for _, how := range []instrumentation{{}, {decisions: true}, {data: true, decisions: true}, {uses: true}, {data: true, uses: true}} {
		all.templates[how] = sync.OnceValue(func() []*chart.File {
			return rewriteFiles(c.Templates, dir, func(text, file string) string {
				return how.watch(rewriter{file: file, firstLine: 1, literals: how.data, runs: true}.rewrite(text), file)
			})
		})
	}
	return all
}

// rewrites records what instrumenting changed.
type rewrites struct {
	templates bool
	// data is true if a file, value or string literal was rewritten. tpl may run such text, but a template may also just print it.
	data bool
}

// instrumentAll rewrites a chart, its subcharts and its values in place, so they must be private copies.
func (j *job) instrumentAll(c *chart.Chart, values map[string]any, how instrumentation) (changed rewrites) {
	charts := []*chart.Chart{c}
	usesTpl := false
	for i := 0; i < len(charts); i++ {
		charts = append(charts, charts[i].Dependencies()...)
		usesTpl = usesTpl || j.chart.chartInfo(charts[i]).instrumented().usesTpl
	}
	for _, each := range charts {
		rewritten := j.chart.chartInfo(each).instrumented()
		changed.data = changed.data || how.data && rewritten.changedLiteral
		if templates := rewritten.templates[how](); templates != nil {
			each.Templates, changed.templates = templates, true
		}
		if how.data && usesTpl && rewritten.files != nil {
			each.Files, changed.data = rewritten.files, true
		}
	}
	if how.data && usesTpl {
		j.instrumentValues(values, nil, &changed.data)
	}
	return changed
}

func (j *job) instrumentValues(value any, key []string, changed *bool) any {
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
		text := rewriter{file: file, firstLine: line, literals: true}.rewrite(v)
		*changed = *changed || text != v
		return text
	}
	return value
}
