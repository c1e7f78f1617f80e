package render

import (
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func jsonMap(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func TestDirectoryChoosesFiles(t *testing.T) {
	folder := files{
		"d/.dot.yaml": configMap("dot"), "d/a.yml": configMap("a"), "d/b.json": jsonMap("b"), "d/sub/c.yaml": configMap("c"), "d/z.yaml": configMap("z"),
		"d/LOUD.YAML": configMap("loud"), "d/notes.txt": configMap("notes"), "elsewhere/e.yaml": configMap("e"),
	}
	marked := files{"d/z.yaml": "# +argocd:skip-file-rendering\n" + configMap("z")}
	expect(t, folder, []testCase{
		{name: "top level only", sources: "path: d", names: "dot a b z"},
		{name: "recurse", sources: "path: d, directory: {recurse: true}", names: "dot a b c z"},
		{name: "the root", sources: "path: ., directory: {recurse: true, include: 'elsewhere/*'}", names: "e"},
		{name: "a star crosses folders", sources: "path: d, directory: {recurse: true, include: '*.yaml'}", names: "dot c z"},
		{name: "exclude wins", sources: "path: d, directory: {include: '{a.yml,z.yaml}', exclude: 'z*'}", names: "a"},
		{name: "a malformed glob", sources: "path: d, directory: {include: '[a'}", fails: "directory-pattern"},
		{name: "links", sources: "path: d, directory: {recurse: true}", extraFiles: files{"d/l.yaml": "-> ../elsewhere/e.yaml", "d/m": "-> ../elsewhere"}, names: "dot a b e c z"},
		{name: "a broken link", sources: "path: d", extraFiles: files{"d/n.yaml": "-> gone"}, fails: "source-unreadable d/n.yaml"},
		{name: "the marker", sources: "path: d", extraFiles: marked, names: "dot a b"},
		{name: "no marker in 3.0", argoCD: "3.0", sources: "path: d", extraFiles: marked, names: "dot a b z"},
		{name: "disableExtensionFilter in 3.6", argoCD: "3.6", sources: "path: d, directory: {disableExtensionFilter: true}", names: "dot loud a b notes z"},
		{name: "no disableExtensionFilter before 3.6", sources: "path: d, directory: {disableExtensionFilter: true}", names: "dot a b z"},
	})
}

func TestDirectoryReadsFiles(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(configMap("wide"))
	if err != nil {
		t.Fatal(err)
	}
	row := func(name, file, content, names, fails string) testCase {
		return testCase{name: name, sources: "path: d", extraFiles: files{"d/" + file: content}, names: names, fails: fails}
	}
	expect(t, files{}, []testCase{
		row("documents", "x.yaml", "---\n"+configMap("a")+"---\n# nothing\n---\n"+configMap("b"), "a b", ""),
		row("from Windows", "x.yaml", "\ufeffapiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: a\r\n---\r\n"+configMap("b"), "a b", ""),
		row("UTF-16", "x.yaml", utf16, "wide", ""),
		row("only comments", "x.yaml", "# nothing\n", "", ""),
		row("a list", "x.yaml", "apiVersion: v1\nkind: List\nitems: ["+jsonMap("a")+", "+jsonMap("b")+"]", "a b", ""),
		row("a null list", "x.yaml", "apiVersion: v1\nkind: ConfigMapList\nitems: null", "", ""),
		row("values", "values.yaml", "replicas: 2\n", "", ""),
		row("a bad document after a good one", "x.yaml", configMap("a")+"---\nreplicas: 2\n", "", "manifest-syntax d/x.yaml:6"),
		row("a bad manifest", "x.yaml", configMap("a")+"\tdata: {}\n", "", "manifest-syntax d/x.yaml:"),
		row("stray JSON", "x.json", `{"name": "x"}`, "", "manifest-syntax d/x.json"),
		row("empty JSON", "x.json", "", "", "manifest-syntax d/x.json"),
		row("two in JSON", "x.json", jsonMap("a")+jsonMap("b"), "", "manifest-syntax d/x.json"),
	})
}

func TestJsonnet(t *testing.T) {
	const library = "function(name) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}"
	main := func(text string) files { return files{"j/main.jsonnet": "local cm = import 'cm.libsonnet';\n" + text} }
	expect(t, files{"j/cm.libsonnet": library, "one/n.libsonnet": "'one'", "two/n.libsonnet": "'two'"}, []testCase{
		{name: "an object", sources: "path: j", extraFiles: main("cm('a')"), names: "a"},
		{name: "a list", sources: "path: j", extraFiles: main("[cm('a'), cm('b')]"), names: "a b"},
		{name: "a null in a list", sources: "path: j", extraFiles: main("[if false then cm('a'), cm('b')]"), names: "b"},
		{name: "variables are replaced again for each file", sources: "path: j, directory: {jsonnet: {extVars: [{name: s, value: $$$$a}]}}", names: "a3 b2", extraFiles: files{
			"j/a.jsonnet": "(import 'cm.libsonnet')('a' + std.length(std.extVar('s')))", "j/b.jsonnet": "(import 'cm.libsonnet')('b' + std.length(std.extVar('s')))",
		}},
		{name: "variables", sources: "path: j, directory: {jsonnet: {extVars: [{name: s, value: $ARGOCD_APP_NAME}, {name: c, value: 1+1, code: true}]}}", extraFiles: main("cm(std.extVar('s') + std.extVar('c'))"), names: "app2"},
		{name: "arguments", sources: "path: j, directory: {jsonnet: {tlas: [{name: s, value: x}, {name: c, value: '[3]', code: true}]}}", extraFiles: main("function(s, c) cm(s + c[0])"), names: "x3"},
		{name: "the last library wins", sources: "path: j, directory: {jsonnet: {libs: [one, two]}}", extraFiles: main("cm(import 'n.libsonnet')"), names: "two"},
		{name: "an error", sources: "path: j", extraFiles: main("error 'no'"), fails: "jsonnet-error j/main.jsonnet:2: no"},
		{name: "bad syntax", sources: "path: j", extraFiles: main("cm(,"), fails: "jsonnet-error j/main.jsonnet:2"},
		{name: "a missing import", sources: "path: j", extraFiles: main("import 'gone'"), fails: "jsonnet-error j/main.jsonnet:2"},
		{name: "endless recursion", sources: "path: j", extraFiles: main("local f(x) = [f(x)][0] + 1; f(1)"), fails: "jsonnet-error"},
		{name: "no object", sources: "path: j", extraFiles: main("{a: 1}"), fails: "manifest-syntax j/main.jsonnet"},
	})
}
