package validate

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Helm doesn't map its output back to its input. So a template is read by its indentation, and a value is looked for by its text.

var templateKey = regexp.MustCompile(`^([\s-]*)["']?([\w./-]+)["']?:(?:\s+(.*?))?(?:\s+#.*)?\s*$`)

// templateLine is a line of a template that has a key.
type templateLine struct {
	number, indent int
	// keys lead to this line from the top of its document, whose kind is kind.
	keys []string
	kind *string
	// rest is the text after the key. actions are the lines of template actions that follow.
	rest, actions string
}

func templateLines(text []byte) (lines []*templateLine) {
	var open []*templateLine
	kind := new(string)
	for i, line := range strings.Split(string(text), "\n") {
		match := templateKey.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "---"):
			open, kind = nil, new(string)
		case match != nil:
			l := &templateLine{number: i + 1, indent: len(match[1]), kind: kind, rest: match[3]}
			open = append(slices.DeleteFunc(open, func(parent *templateLine) bool { return parent.indent >= l.indent }), l)
			if l.keys = []string{match[2]}; len(open) > 1 {
				l.keys = slices.Concat(open[len(open)-2].keys, l.keys)
			} else if match[2] == "kind" && !strings.Contains(l.rest, "{{") {
				*kind = strings.Trim(l.rest, `"'`)
			}
			lines = append(lines, l)
		case len(open) > 0 && strings.Contains(line, "{{") && open[len(open)-1].rest == "":
			open[len(open)-1].actions += line
		}
	}
	return lines
}

// inTemplate returns the line that has a field or its nearest parent, if only one can, and the template actions that may produce the value.
func inTemplate(lines []*templateLine, field objectField) (at origin, expression string) {
	var deepest, literal []*templateLine
	for _, l := range lines {
		if *l.kind != "" && *l.kind != field.Kind || !hasPrefix(field.keys, l.keys) {
			continue
		}
		if len(l.keys) == len(field.keys) && !field.isParent && l.rest != "" && !strings.Contains(l.rest, "{{") {
			if hasValue(yamlfile.RootNode([]byte(l.rest)), field.value) {
				literal = append(literal, l)
			}
			continue
		}
		if len(deepest) > 0 && len(l.keys) > len(deepest[0].keys) {
			deepest = nil
		}
		if len(deepest) == 0 || len(l.keys) == len(deepest[0].keys) {
			deepest = append(deepest, l)
		}
	}
	if len(literal) > 0 {
		deepest, at.hasValue = literal, true
	}
	for _, l := range deepest {
		expression += l.rest + l.actions + " "
	}
	if len(deepest) == 1 {
		at.file, at.line = field.File, deepest[0].number
	}
	return at, expression
}

// chartValues are the values of an Application that no later layer replaces.
type chartValues struct {
	settings []setting
	// secrets are those under a name such as password.
	secrets []string
	// replaced has the paths of the scalars and lists in the layers that were added.
	replaced map[string]bool
}

// setting is a key or a list item of a layer of values.
type setting struct {
	origin
	node yamlfile.Node
	// keys has no list indexes.
	keys []string
}

// chartValues returns the values of the chart that has a template.
func (t *fieldTracer) chartValues(template string) *chartValues {
	chart := path.Clean("./" + template[:strings.LastIndex("/"+template, "/templates/")])
	if t.values[chart] != nil {
		return t.values[chart]
	}
	v, app := &chartValues{replaced: map[string]bool{}}, t.result.App
	addFile := func(name string, section ...string) {
		for _, d := range t.file(name).documents {
			v.add(name, document{d.At(section...), d.linesBefore})
		}
		values, _ := yamlfile.Map(name, t.file(name).text) // An unreadable file has failed the render, or is encrypted.
		v.secrets = append(v.secrets, secret.InValues(values)...)
	}
	isLocal := func(s application.Source) bool {
		return s.Path != "" && hasPrefix(strings.Split(chart, "/"), strings.Split(path.Clean(s.Path), "/"))
	}
	hasLocal := slices.ContainsFunc(app.Sources, isLocal)
	for i, s := range app.Sources {
		if s.Helm == nil || hasLocal && !isLocal(s) {
			continue
		}
		t.addInline(v, i)
		if p := s.Helm.Provenance; p != nil {
			for _, layer := range slices.Backward(p.Layers) {
				addFile(layer.Path, p.Section...)
			}
		}
		// These have no line, but hide the layers below.
		v.add("", document{Node: yamlfile.RootNode(s.Helm.ValuesObject)})
		v.add("", document{Node: yamlfile.RootNode([]byte(s.Helm.Values))})
		for _, entry := range slices.Backward(s.Helm.ValueFiles) {
			if strings.HasPrefix(entry, "$") || path.IsAbs(entry) {
				_, entry, _ = strings.Cut(entry, "/")
				addFile(path.Clean(entry))
			} else if s.Chart == "" {
				addFile(path.Join(s.Path, entry))
			}
		}
		for _, layer := range slices.Backward(s.Helm.Layers) {
			addFile(layer.Path)
		}
		v.add("", document{Node: yamlfile.RootNode(s.Helm.Defaults)})
	}
	// A chart's values replace those of its subcharts.
	dir := ""
	for part := range strings.SplitAfterSeq(chart, "/charts/") {
		dir += part
		addFile(path.Join(strings.TrimSuffix(dir, "/charts/"), "values.yaml"))
	}
	if t.values == nil {
		t.values = map[string]*chartValues{}
	}
	t.values[chart] = v
	return v
}

// addInline adds the parameters and values that an Application's manifest has for one of its sources.
func (t *fieldTracer) addInline(v *chartValues, source int) {
	app := t.result.App
	helm := t.writtenSource(source, "helm")
	for _, parameter := range items(helm.At("parameters")) {
		keys, _ := keypath.Parse(parameter.At("name").Text()) // Helm has accepted it.
		value := parameter.At("value")
		v.settings = append(v.settings, setting{origin{app.File, helm.linesBefore + value.Line(), true}, value, keys})
	}
	for _, parameter := range app.Sources[source].Helm.Parameters {
		v.replaced[parameter.Name] = true
	}
	if object, text := helm.At("valuesObject"), helm.At("values"); object.Exists() {
		v.add(app.File, document{object, helm.linesBefore})
	} else {
		v.add(app.File, document{yamlfile.RootNode([]byte(text.Text())), helm.linesBefore + text.Line()})
	}
}

// add adds a layer below those that were added before.
func (v *chartValues) add(file string, layer document) {
	var visit func(node yamlfile.Node, keys []string, inList bool)
	visit = func(node yamlfile.Node, keys []string, inList bool) {
		if name := keypath.Format(keys); !inList && len(keys) > 0 {
			if v.replaced[name] {
				return
			}
			v.replaced[name] = node.IsList() || node.IsEmpty() || node.Text() != ""
		}
		if len(keys) > 0 {
			v.settings = append(v.settings, setting{origin{file, layer.linesBefore + node.Line(), true}, node, keys})
		}
		for key, child := range node.Entries() {
			visit(child, append(slices.Clip(keys), key), inList)
		}
		for _, item := range items(node) {
			visit(item, keys, true)
		}
	}
	visit(layer.Node, nil, false)
}

var usedKey = regexp.MustCompile(`[."]([\w-]+)`)

// find returns the setting that has a field's value, under keys that the field has too or that the template's expression uses. Failing
// that, any key will do for a value that is unlikely to recur by chance. It returns no line if two settings fit equally well.
func (v *chartValues) find(field objectField, expression string) (best origin) {
	if field.isParent {
		return best
	}
	used := map[string]bool{}
	for _, match := range usedKey.FindAllStringSubmatch(expression, -1) {
		used[match[1]] = true
	}
	text, isScalar := scalarText(field.value)
	isDistinctive := len(text) > 4 && text != "false"
	var bestScore int
	var bestKeys []string
	for _, s := range v.settings {
		score := fit(s.keys, field.keys, used)
		if score == 0 && !isDistinctive || score < bestScore || !hasValue(s.node, field.value) {
			continue
		}
		// An empty map or list is a chart's usual default, and not what made a field wrong.
		if !isScalar && len(s.node.Keys())+len(items(s.node)) == 0 {
			continue
		}
		if score > bestScore || bestKeys == nil {
			best, bestScore, bestKeys = s.origin, score, s.keys
		} else if !slices.Equal(s.keys, bestKeys) || s.file == best.file {
			best.line = 0
		}
	}
	if best.file == "" {
		return origin{}
	}
	return best
}

// fit counts the keys of a setting that end a field's keys too, or that are used. It is 0 unless the last one does.
func fit(keys, fieldKeys []string, used map[string]bool) (score int) {
	isSuffix := true
	for i := 1; i <= len(keys); i++ {
		key := keys[len(keys)-i]
		isSuffix = isSuffix && i <= len(fieldKeys) && fieldKeys[len(fieldKeys)-i] == key
		switch {
		case used[key]:
			score += 2
		case isSuffix:
			score++
		case i == 1:
			return 0
		}
	}
	return score
}
