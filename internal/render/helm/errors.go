package helm

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const ruleTemplate = "template-error"

// chartDirs maps the folders in Helm's template names, such as web/charts/db, to folders of the repository.
type chartDirs map[string]string

func (l *loadedChart) chartDirs(c *chart.Chart) chartDirs {
	found := chartDirs{}
	var visit func(*chart.Chart)
	visit = func(c *chart.Chart) {
		found[c.ChartFullPath()] = l.chartInfo(c).dir
		for _, subchart := range c.Dependencies() {
			visit(subchart)
		}
	}
	visit(c)
	return found
}

// file returns the repository path for one of Helm's template names, or "" if there is none.
func (dirs chartDirs) file(name string) string {
	for folder := path.Dir(name); folder != "." && folder != "/"; folder = path.Dir(folder) {
		if dir, ok := dirs[folder]; ok {
			return path.Join(dir, name[len(folder):])
		}
	}
	return ""
}

var (
	templatePosition = regexp.MustCompile(`(?:template: |error at \()([^:\n]+):(\d+)(?::\d+)?\)?: (?:executing "[^"]*" )?`)
	// The text passed to tpl comes from values, and may contain secrets.
	tplText = regexp.MustCompile(`(error during tpl function execution for|cannot parse template) "(?:[^"\\]|\\.)*": `)
)

// templateFinding turns a template error into a finding at the innermost template that the error names.
func (dirs chartDirs) templateFinding(err error) finding.Finding {
	text := tplText.ReplaceAllString(err.Error(), "")
	f := finding.Errorf(ruleTemplate, "%s", text).Fix("Correct the template, or the values that it reads.")
	for _, match := range slices.Backward(templatePosition.FindAllStringSubmatchIndex(text, -1)) {
		if file := dirs.file(text[match[2]:match[3]]); file != "" {
			line, _ := strconv.Atoi(text[match[4]:match[5]])
			f.Message = text[match[1]:]
			f = f.At(file, line)
			break
		}
	}
	if strings.Contains(f.Message, "rendering template has a nested reference name") {
		// Helm repeats this a thousand times.
		f.Message = "a template includes itself in an endless loop"
	}
	return f
}

var typeMismatch = regexp.MustCompile(`^type mismatch on ([^:]+):`)

// valuesFinding rewords the only error that Helm returns when merging values, because it prints the value and names no file.
func (j *job) valuesFinding(err error) error {
	match := typeMismatch.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	name := match[1]
	f := finding.Errorf("values-type", "%s holds the values of a subchart, so it must be a map", name).
		Fix("Remove the key, or write %s: {}.", name)
	if set := layerThatSets(j.layers, []string{name}); set != nil && set.path != "" {
		f.Message += ", not " + yamlfile.Describe(set.values[name])
		f = f.At(set.path, set.line(name))
	}
	return f
}

// redactValues removes what may be secret from a template error. An error of Helm's engine loses every string that comes from a values layer.
// A message that the chart raises with required or fail loses only the values that look secret, or that the chart puts in a Secret.
func (j *job) redactValues(f finding.Finding, c *chart.Chart, values map[string]any) finding.Finding {
	if call, cause, fromEngine := strings.Cut(f.Message, ">: "); fromEngine {
		f.Message = call + ">: " + j.withoutLayerValues(cause)
	}
	secrets := secret.InValues(values)
	var texts []string
	for _, template := range templatesOf(c) {
		if texts = append(texts, string(template.Data)); strings.HasSuffix(f.File, template.Name) {
			secrets = append(secrets, secret.InFile(template.Name, template.Data)...)
		}
	}
	f.Message = secret.Hide(secret.KeysIn(values).Hide(f.Message), append(secrets, secret.UsesInTemplates(texts).InValues(values)...))
	return f
}

func (j *job) withoutLayerValues(cause string) string {
	const notIterable, minLength = "range can't iterate over ", 5
	if before, _, found := strings.Cut(cause, notIterable); found {
		cause = before + notIterable + "a value that is not a list or map"
	}
	for _, l := range j.layers {
		eachString(l.values, func(value string) {
			if escaped := strings.Trim(strconv.Quote(value), `"`); len(value) >= minLength && strings.Contains(cause, escaped) {
				cause = regexp.MustCompile(`(^|[\s"'(\[:])`+regexp.QuoteMeta(escaped)+`($|["')\]:,])`).ReplaceAllString(cause, "$1…$2")
			}
		})
	}
	return yamlfile.WithoutValues(cause)
}

// templatesOf returns the templates of a chart and its subcharts.
func templatesOf(c *chart.Chart) []*chart.File {
	templates := slices.Clone(c.Templates)
	for _, subchart := range c.Dependencies() {
		templates = append(templates, templatesOf(subchart)...)
	}
	return templates
}
