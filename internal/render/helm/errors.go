package helm

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const ruleTemplate = "template-error"

// places maps the folders in Helm's template names, such as web/charts/db, to folders of the repository.
type places map[string]string

func (l *loaded) places(c *chart.Chart) places {
	found := places{}
	var visit func(*chart.Chart)
	visit = func(c *chart.Chart) {
		found[c.ChartFullPath()] = l.member(c).dir
		for _, subchart := range c.Dependencies() {
			visit(subchart)
		}
	}
	visit(c)
	return found
}

// file returns the path in the repository of one of Helm's template names, or "".
func (p places) file(name string) string {
	for folder := path.Dir(name); folder != "." && folder != "/"; folder = path.Dir(folder) {
		if dir, ok := p[folder]; ok {
			return path.Join(dir, name[len(folder):])
		}
	}
	return ""
}

var (
	templatePosition = regexp.MustCompile(`(?:template: |error at \()([^:\n]+):(\d+)(?::\d+)?\)?: (?:executing "[^"]*" )?`)
	// The text given to tpl comes from values, and may hold secrets.
	tplText = regexp.MustCompile(`(error during tpl function execution for|cannot parse template) "(?:[^"\\]|\\.)*": `)
)

// explain points an engine error at the innermost template that it names.
func (p places) explain(err error) finding.Finding {
	text := tplText.ReplaceAllString(err.Error(), "")
	f := finding.Errorf(ruleTemplate, "%s", text).Fix("Correct the template, or the values that it reads.")
	for _, match := range slices.Backward(templatePosition.FindAllStringSubmatchIndex(text, -1)) {
		if file := p.file(text[match[2]:match[3]]); file != "" {
			line, _ := strconv.Atoi(text[match[4]:match[5]])
			f.Message = text[match[1]:]
			f = f.At(file, line)
			break
		}
	}
	if strings.Contains(f.Message, "rendering template has a nested reference name") {
		// Helm repeats this a thousand times.
		f.Message = "a template includes itself without end"
	}
	return f
}

var typeMismatch = regexp.MustCompile(`^type mismatch on ([^:]+):`)

// explainValues rewords Helm's one error in merging values, which prints the value and names no file.
func (j *job) explainValues(err error) error {
	match := typeMismatch.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	name := match[1]
	f := finding.Errorf("values-type", "%s holds the values of a subchart, so it must be a map", name).
		Fix("Remove the key, or write %s: {}.", name)
	if set := origin(j.layers, []string{name}); set != nil && set.path != "" {
		f.Message += ", not " + yamlfile.Describe(set.values[name])
		f = f.At(set.path, set.line(name))
	}
	return f
}

// withoutValues cuts from an engine's message the strings that layers give, which may be secret.
// What a chart says itself, with required or fail, stays as its author wrote it.
func (j *job) withoutValues(f finding.Finding) finding.Finding {
	call, cause, isEngines := strings.Cut(f.Message, ">: ")
	if !isEngines {
		return f
	}
	const notIterable, shortest = "range can't iterate over ", 5
	if before, _, found := strings.Cut(cause, notIterable); found {
		cause = before + notIterable + "a value that is not a list or map"
	}
	var cut func(any)
	cut = func(value any) {
		switch v := value.(type) {
		case map[string]any:
			cut(slices.Collect(maps.Values(v)))
		case []any:
			for _, item := range v {
				cut(item)
			}
		case string:
			if len(v) >= shortest && strings.Contains(cause, strings.Trim(strconv.Quote(v), `"`)) {
				cause = regexp.MustCompile(`(^|[\s"'(\[:])`+regexp.QuoteMeta(strings.Trim(strconv.Quote(v), `"`))+`($|["')\]:,])`).ReplaceAllString(cause, "$1…$2")
			}
		}
	}
	for _, l := range j.layers {
		cut(l.values)
	}
	f.Message = call + ">: " + cause
	return f
}
