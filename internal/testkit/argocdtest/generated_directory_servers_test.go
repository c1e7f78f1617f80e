//go:build servers && linux

package argocdtest

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"

	model "github.com/sluice-run/sluice/internal/model/application"
)

// yamlScalar returns a value that YAML's versions or parsers read in different ways, as it stands after a key.
func (g *generator) yamlScalar() string {
	return oneOf(g, "text", "yes", "No", "on", "~", "null", "", "010", "0o17", "0x1F", "1_000", "1e3", "1.10", "-0.0", ".5", "1e21", "12:30:45",
		"9007199254740993", "18446744073709551615", "123456789012345678901234567890", "2001-02-03", "2001-02-03T04:05:06Z", "=", "!!str 5", "!!binary aGk=",
		`"yes"`, `'it''s'`, `"a: b #c"`, `" lead"`, `"\e[0m\0"`, `"\u00a0\u2028"`, `"\U0001F44B"`, `"a\r\nb"`, `"\ttab\n"`, `"---"`, `"a\n---\nb\n"`, `"\x2Bargocd:skip-file-rendering"`,
		"é漢字👋", "<a&b>", "[]", "{}", "[1, [a, ~], {b: no}]", "{1: a, true: b, 1.5: c}", "{<<: {a: 1}, b: 2}", "[&x {a: 1}, *x]")
}

// yamlValue adds block scalars to yamlScalar, for a key that is indented by two spaces.
func (g *generator) yamlValue() string {
	switch {
	case g.oneIn(5):
		return oneOf(g, "|", "|-", "|+", ">", ">+", "|2") + "\n    one" + oneOf(g, "", " ", "\n      two", "\n\n    # two") + oneOf(g, "", "\n", "\n\n")
	case g.oneIn(40):
		return oneOf(g, `"a\x85b"`, `"\x7f"`, `"\ufeff"`, `"\uffff"`)
	}
	return g.yamlScalar()
}

func (g *generator) jsonValue() string {
	return oneOf(g, `"text"`, `"yes"`, `"010"`, `"1e3"`, `"null"`, `""`, `null`, `true`, `1.0`, `1E3`, `-0`, `0.1`, `1e-7`, `9007199254740993`, `18446744073709551615`,
		`"\u007f\u0093"`, `"a\u0085b"`, "\"a\u0085b\u007f\"", `"\ud83d\udc4b"`, `"\ud83d"`, `"\/"`, `"\u0000\b\f"`, `"a\nb\n\n"`, `" a\n"`, `"\ufeff\u2029"`, `"a: b"`,
		`[]`, `{}`, `[null, [[]], {"": 1}]`, `{"<<": {"a": 1}, "1": 2, "y": 3, "~": 4}`, `{"a": 1, "a": 2}`)
}

// objectName returns a new name, or now and then the last one again.
func (g *generator) objectName() string {
	if !g.oneIn(15) {
		g.objects++
	}
	return fmt.Sprint("object-", g.objects)
}

func (g *generator) yamlObject() string {
	text := "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: " + g.objectName() + "\n" +
		oneOf(g, "", "", "  namespace: other\n", "  annotations:\n", "  labels: {a: b}\n", "  creationTimestamp: null\n") + "spec:\n"
	for i := range 1 + g.IntN(3) {
		text += fmt.Sprintf("  key%d: %s\n", i, g.yamlValue())
	}
	return text
}

func (g *generator) jsonObject() string {
	space := oneOf(g, "", " ", "\n\t")
	return fmt.Sprintf(`{%s"apiVersion": "example.com/v1",%[1]s"kind": "Thing", "metadata": {"name": %q},%[1]s"spec": {"a": %[3]s, "b": %s}}`, space, g.objectName(), g.jsonValue(), g.jsonValue())
}

func (g *generator) jsonDocument() string {
	if g.oneIn(5) {
		return `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(upTo(g, 2, g.jsonObject), ",") + "]}"
	}
	return g.jsonObject()
}

func (g *generator) yamlDocument() string {
	switch g.IntN(12) {
	case 0:
		return oneOf(g, "", "# Nothing.\n", "null\n", "apiVersion: v1\nkind: List\nitems: []\n", "apiVersion: v1\nkind: ConfigMapList\nitems:\n")
	case 1:
		item := func() string { return "- " + strings.ReplaceAll(g.yamlObject(), "\n", "\n  ") + "\n" }
		return "apiVersion: v1\nkind: " + oneOf(g, "List", "ThingList") + "\nitems:\n" + item() + strings.Join(upTo(g, 2, item), "")
	case 2:
		return "{apiVersion: example.com/v1, kind: Thing, metadata: {name: " + g.objectName() + "}, spec: {a: " + g.yamlScalar() + " }}\n"
	}
	return g.yamlObject()
}

// invalidDocument returns what no manifest may have after a valid object.
func (g *generator) invalidDocument() string {
	return oneOf(g, "a: [b\n", "a: b\n\tc: d\n", "text\n", "- a\n", "{}\n", "a: *missing\n", "apiVersion: v1\nmetadata: {name: a}\n", "items: []\n", "kind: 5\n",
		"kind: List\nitems: [text]\n", "kind: List\nitems: [null]\n", "--- text\n", g.yamlObject()+"  bad: .inf\n", g.yamlObject()+"  ~: a\n", g.yamlObject()+"  bad: \"\x01\"\n")
}

func (g *generator) yamlStream() string {
	text := oneOf(g, "", "", "---\n", "# A comment.\n", "\n---\n") + g.yamlDocument()
	for g.oneIn(2) {
		text += oneOf(g, "---\n", "---\n", "--- # next\n", "---  \n", "---\n---\n") + g.yamlDocument()
	}
	if g.oneIn(30) {
		text += "---\n" + g.yamlObject() + "---\n" + g.invalidDocument()
	}
	return text
}

// jsonInYAML returns a .yaml file that starts as JSON.
func (g *generator) jsonInYAML() string {
	text := oneOf(g, "", "\n ") + g.jsonDocument()
	switch g.IntN(8) {
	case 0, 1:
		return text + oneOf(g, "", "\n") + g.jsonDocument() + oneOf(g, "", "\n", "\nnull\n")
	case 2, 3:
		return text + "\n---\n" + g.yamlStream()
	case 4:
		return text + "\n---\n" + strings.ReplaceAll(g.jsonDocument(), `{"a": 1, "a": 2}`, "0")
	case 5:
		return text + oneOf(g, "\n# A comment.\n", "\n---\n", " # A comment.\n", "\n"+g.jsonObject()+"\n---\n"+g.yamlObject())
	}
	return text
}

func (g *generator) jsonnetFile() string {
	value := func() string {
		return oneOf(g, g.jsonValue(), "std.char(133) + std.char(127)", "1 / 3", "std.pow(2, 70)", "std.extVar('text')", "std.extVar('code')", "argument", "import 'lib.libsonnet'",
			"importstr 'lib.libsonnet'", "std.manifestYamlDoc({a: ['b']})", "|||\n  one\n|||", "'%05.1f' % 2.25")
	}
	object := func() string {
		return fmt.Sprintf("{apiVersion: 'example.com/v1', kind: 'Thing', metadata: {name: %q}, hidden:: 1, spec: {a: %s}}", g.objectName(), value())
	}
	body := oneOf(g, object(), object(), "["+object()+", if false then 1, "+object()+"]", "{apiVersion: 'v1', kind: 'List', items: ["+object()+"]}", "[]", "null")
	if g.oneIn(12) {
		body = oneOf(g, "'text'", "[["+object()+"]]", "{a: "+object()+"}", "error 'no'", "import 'missing.libsonnet'", "[{}]", "{")
	}
	return "function(argument='default') " + body + "\n"
}

// saved returns text as some editor might save it.
func (g *generator) saved(text string) string {
	if g.oneIn(8) {
		text = strings.TrimSuffix(text, "\n")
	}
	if g.oneIn(6) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	switch g.IntN(16) {
	case 0:
		text = "\ufeff" + text
	case 1:
		text, _ = unicode.UTF16(oneOf(g, unicode.LittleEndian, unicode.BigEndian), unicode.UseBOM).NewEncoder().String(text)
	case 2:
		text = strings.NewReplacer("é", "\xe9", "A comment", "Caf\xe9").Replace(text)
	}
	return text
}

func (g *generator) directorySource() model.Source {
	options := &model.Directory{Recurse: !g.oneIn(4)}
	g.put("app/README.md", "kind: Text\n")
	for i := range 2 + g.IntN(4) {
		name := fmt.Sprint("app/", oneOf(g, "", "", "", "sub/", "sub/deep/", ".hidden/"), oneOf(g, "a", "B", "a b", "ü", ".c", "_d"), i)
		switch g.IntN(12) {
		case 0, 1:
			text := g.jsonDocument() + "\n"
			if g.oneIn(8) {
				text = oneOf(g, "", "["+text+"]", text+text, text[:len(text)/2], `{"a": 1}`, "// A comment.\n"+text, strings.Replace(text, `"b"`, `"c": 1e999, "b"`, 1))
			}
			g.put(name+".json", g.saved(text))
		case 2, 3:
			g.put(name+".yaml", g.saved(g.jsonInYAML()))
		case 4, 5:
			g.put(name+".jsonnet", g.jsonnetFile())
			options.Jsonnet = g.jsonnetOptions()
		case 6:
			g.put(name+oneOf(g, ".yaml", ".YAML", ".yaml.bak", ".libsonnet"), oneOf(g, "", "replicas: 2\n", "- a\n", "a: [b\n", "# +argocd:skip-file-rendering\n"+g.yamlObject()))
		case 7:
			g.put(fmt.Sprint("linked", i, ".txt"), g.yamlStream())
			g.put(name+".yaml", fmt.Sprint("-> ", strings.Repeat("../", strings.Count(name, "/")), "linked", i, ".txt"))
		default:
			g.put(name+oneOf(g, ".yaml", ".yml"), g.saved(g.yamlStream()))
		}
	}
	glob := func() string {
		if !g.oneIn(5) {
			return ""
		}
		return oneOf(g, "*.yaml", "*.{yaml,json}", "sub/*", "**/a*", "{a*,sub/deep/*}", "a?.*", "*[0-2].*", "[!a]*", "./*", "sub", "*1.*")
	}
	options.Include, options.Exclude = glob(), glob()
	if g.oneIn(12) {
		g.put("app/.argocd-source"+oneOf(g, "", "-"+g.name, "-other")+".yaml", "directory: "+oneOf(g, "{recurse: true}", "{recurse: false}", "{exclude: '*.json'}", "{include: null}")+"\n")
	}
	return model.Source{Path: g.dir + oneOf(g, "/app", "/app", "/app/", "/./app"), Directory: options}
}

func (g *generator) jsonnetOptions() (options model.Jsonnet) {
	text := func() string {
		return oneOf(g, "a", "", "1", "it's \"x\"\n", "$ARGOCD_APP_NAME/${ARGOCD_APP_NAMESPACE}", "$$a $UNSET", "$ARGOCD_APP_SOURCE_PATH")
	}
	options.ExtVars = []model.JsonnetVar{{Name: "text", Value: text()}, {Name: "code", Value: oneOf(g, "1 + 1", "{a: [null]}", "'$ARGOCD_APP_NAME'"), Code: true}}
	options.TLAs = upTo(g, 2, func() model.JsonnetVar {
		return oneOf(g, model.JsonnetVar{Name: "argument", Value: text()}, model.JsonnetVar{Name: "argument", Value: "[1.5]", Code: true})
	})
	for _, folder := range []string{"app", "app/sub", "one", "two"} {
		if !g.oneIn(3) {
			g.put(folder+"/lib.libsonnet", "'"+folder+"'\n")
		}
	}
	options.Libs = upTo(g, 3, func() string { return oneOf(g, "", "/") + path.Join(g.dir, oneOf(g, "one", "two", "absent")) })
	return options
}
