package appset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/valyala/fasttemplate"

	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	// maxTemplateBytes limits the output of one template. Kubernetes can't store an object of this size.
	maxTemplateBytes = 4 << 20
	// maxSetBytes limits the total output of a set's templates, and the total size of its Applications.
	maxSetBytes = 256 << 20
	noValue     = "<no value>"
)

// engine renders the strings of one ApplicationSet, either as Go templates or by plain {{key}} replacement.
type engine struct {
	ctx context.Context
	// functions is nil for plain replacement.
	functions template.FuncMap
	options   []string
	parsed    map[string]*template.Template
	written   int
	// depth counts the calls of tpl in progress.
	depth int
}

func newEngine(ctx context.Context, goTemplate bool, options []string, version argoversion.Version) (*engine, error) {
	e := &engine{ctx: ctx, options: options, parsed: map[string]*template.Template{}}
	if !goTemplate {
		return e, nil
	}
	for _, option := range options {
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return nil, finding.Errorf(ruleInvalid, "goTemplateOptions has the unknown option %q", option).Fix("Write missingkey=error, missingkey=zero or missingkey=default.")
		}
	}
	e.functions = functions()
	if version.AtLeast(3, 6) {
		e.functions["tpl"] = e.tpl
	}
	return e, nil
}

// value renders each string and key, and drops the keys whose value is null.
func (e *engine) value(at string, value any, p parameters) (any, error) {
	switch value := value.(type) {
	case string:
		return e.text(at, value, p)
	case object:
		return e.object(at, value, p)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = e.value(fmt.Sprintf("%s[%d]", at, i), item, p); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return value, nil
}

func (e *engine) object(at string, fields object, p parameters) (object, error) {
	rendered := make(object, len(fields))
	for _, key := range sortedKeys(fields) {
		if fields[key] == nil {
			continue
		}
		name, err := e.text(at+"."+key, key, p)
		if err != nil {
			return nil, err
		}
		if rendered[name], err = e.value(at+"."+key, fields[key], p); err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

func (e *engine) text(at, text string, p parameters) (string, error) {
	rendered, err := e.render(text, p, false)
	return rendered, templateError(at, err, p)
}

// textIfKnown is like text, but returns the text unchanged if it reads a key that is not in p.
func (e *engine) textIfKnown(at, text string, p parameters) (string, error) {
	rendered, err := e.render(text, p, true)
	if err != nil && missingKey.MatchString(err.Error()) {
		return text, nil
	}
	return rendered, templateError(at, err, p)
}

var (
	missingKey       = regexp.MustCompile(`map has no entry for key|can't evaluate field`)
	templatePosition = regexp.MustCompile(`^template: :(\d+)(?::\d+)?: (?:executing "" )?`)
	// Plain replacement leaves a string unchanged unless one of its lines has a complete tag.
	wholeTag = regexp.MustCompile(`{{.*}}`)
)

func templateError(at string, err error, p parameters) error {
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[finding.Finding](err); ok {
		f.Message = at + ": " + f.Message
		return f
	}
	cause := secret.Hide(yamlfile.WithoutValues(err.Error()), secret.InValues(p))
	if match := templatePosition.FindStringSubmatch(cause); match != nil {
		if cause = cause[len(match[0]):]; match[1] != "1" {
			at += ", line " + match[1]
		}
	}
	return finding.Errorf(ruleTemplate, "%s: %s", at, cause).Fix("Correct the template. With goTemplate, a parameter is written with a dot, as in {{.name}}.")
}

func (e *engine) render(text string, data any, strict bool) (string, error) {
	if err := e.ctx.Err(); err != nil || !strings.Contains(text, "{{") {
		return text, err
	}
	out := &limitedWriter{engine: e}
	var err error
	if e.functions == nil {
		p, _ := data.(parameters)
		err = replace(out, text, p)
	} else {
		err = e.execute(out, text, data, strict)
	}
	return out.text.String(), err
}

func (e *engine) execute(out io.Writer, text string, data any, strict bool) error {
	t := e.parsed[text]
	if t == nil {
		var err error
		if t, err = template.New("").Funcs(e.functions).Parse(text); err != nil {
			return err
		}
		e.parsed[text] = t
	}
	if t.Option("missingkey=default").Option(e.options...); strict {
		t.Option("missingkey=error")
	}
	return t.Execute(out, data)
}

func replace(out io.Writer, text string, p parameters) error {
	if !wholeTag.MatchString(text) {
		_, err := io.WriteString(out, text)
		return err
	}
	t, err := fasttemplate.NewTemplate(text, "{{", "}}")
	if err != nil {
		// The library's message quotes the whole text, which may contain secrets.
		return finding.Errorf(ruleTemplate, "a {{ has no }}").Fix("Add the closing }}.")
	}
	_, err = t.ExecuteFunc(out, func(w io.Writer, tag string) (int, error) {
		key := strings.TrimSpace(tag)
		if value, isString := p[key].(string); isString && key != "" {
			return io.WriteString(w, value)
		}
		return io.WriteString(w, "{{"+tag+"}}")
	})
	return err
}

func (e *engine) tpl(text string, data any) (string, error) {
	const maxDepth = 3
	if e.depth == maxDepth {
		return "", fmt.Errorf("tpl is nested more than %d deep", maxDepth)
	}
	e.depth++
	defer func() { e.depth-- }()
	rendered, err := e.render(text, data, false)
	return strings.ReplaceAll(rendered, noValue, ""), err
}

// limitedWriter stops a template that writes too much, or that is still writing after its context is cancelled.
type limitedWriter struct {
	engine *engine
	text   strings.Builder
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	w.engine.written += len(p)
	switch {
	case w.text.Len()+len(p) > maxTemplateBytes:
		return 0, templateTooLarge()
	case w.engine.written > maxSetBytes:
		return 0, setTooLarge()
	case w.engine.ctx.Err() != nil:
		return 0, w.engine.ctx.Err()
	}
	return w.text.Write(p)
}

func templateTooLarge() error {
	return finding.Errorf(ruleLimit, "the template's output is larger than %d MiB", maxTemplateBytes>>20).Fix("Look for a loop that doesn't end, and move large values into a file.")
}

func setTooLarge() error {
	return finding.Errorf(ruleLimit, "the ApplicationSet's output is larger than %d MiB", maxSetBytes>>20).Fix("Split the ApplicationSet, and move large values into a file.")
}
