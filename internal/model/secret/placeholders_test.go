package secret_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

func withAnnotations(t *testing.T, kind, annotations, rest string) *manifest.Document {
	t.Helper()
	documents, err := manifest.ParseStream([]byte("apiVersion: v1\nkind: " + kind + "\nmetadata: {name: a, annotations: {" + annotations + "}}\n" + rest))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0]
}

func TestPlaceholderFields(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("x=<path:kv/a#b>"))
	for name, test := range map[string]struct{ kind, annotations, rest, want string }{
		"with a version and modifiers": {"ConfigMap", "", "data: {a: '<path:kv/a#b#2 | jsonPath {.x} | indent 2>', b: c}", "data.a"},
		"in a list":                    {"Pod", "", "spec: {args: [a, '--x=<path:kv/a#b>']}", "spec.args.1"},
		"base64 in a Secret":           {"Secret", "", "data: {a: " + encoded + "}", "data.a"},
		"base64 elsewhere":             {"ConfigMap", "", "data: {a: " + encoded + "}", ""},
		"short":                        {"ConfigMap", "avp.kubernetes.io/path: kv/a", "data: {a: <b>}", "data.a"},
		"short without a path":         {"Secret", "", "stringData: {a: <b>}", ""},
		"ignored":                      {"ConfigMap", "avp.kubernetes.io/ignore: 'True'", "data: {a: '<path:kv/a#b>'}", ""},
		"not ignored":                  {"ConfigMap", "avp.kubernetes.io/ignore: 'yes'", "data: {a: '<path:kv/a#b>'}", "data.a"},
		"a key":                        {"ConfigMap", "", "data: {'<path:kv/a#b>': a}", ""},
		"a route":                      {"ConfigMap", "", `data: {a: "/<path:file>\n# a -> b"}`, ""},
		"the discovery command":        {"ConfigMap", "", `data: {a: 'grep "<path\|avp\.kubernetes\.io" # <x>'}`, ""},
	} {
		var got []string
		for _, path := range secret.PlaceholderFields(withAnnotations(t, test.kind, test.annotations, test.rest)) {
			got = append(got, keypath.Format(path))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestPlaceholdersCover(t *testing.T) {
	placeholders := secret.PlaceholdersOf(withAnnotations(t, "Secret", "", ""))
	for value, want := range map[string]bool{
		"§":                                   true,
		"literal":                             false,
		"postgres://shop:§@db:5432/shop":      true,
		"postgres://§:§@§/shop?sslmode=on":    true,
		"postgres://shop:literal@§/shop":      false,
		"redis://:literal@§":                  false,
		"shop:literal@tcp(§)/shop":            false,
		"Server=db;User=shop;Password=§;":     true,
		"Server=§;User=shop;Password=literal": false,
		"user: shop\npassword: '§'\nport: 1":  true,
		"user: §\ndb_password: literal":       false,
		"user: §\npassword: |\n  literal":     false,
		"auth:\n  token: §\nuse_token: true":  true,
		`{"auths":{"r":{"auth":"§"}}}`:        true,
		`{"user":"§","apiKey":"literal"}`:     false,
		"Bearer §":                            true,
		"host: §\nheader: Bearer literal":     false,
		"§ " + strings.Repeat("a1", 12):       false,
		"§ kube_pod_container_status_k8s":     true,
	} {
		value = strings.ReplaceAll(value, "§", "<path:kv/a#b>")
		for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
			if got := placeholders.Cover(form); got != want {
				t.Errorf("Cover(%q) = %v, for %q", form, got, value)
			}
		}
	}
}

func TestSecretOfPlaceholdersHasNoData(t *testing.T) {
	const short = "avp.kubernetes.io/path: kv/a"
	for _, test := range []struct {
		annotations, rest string
		want              bool
	}{
		{"", "stringData: {a: '<path:kv/a#b>', url: 'redis://:<path:kv/a#b>@db', empty: ''}", false},
		{"", "data: {a: '<path:kv/a#b | base64encode>'}", false},
		{"", "data: '<path:kv/a#b | jsonParse>'", false},
		{short, "stringData: {a: <password>}", false},
		{short, "data: {a: " + base64.StdEncoding.EncodeToString([]byte("<password>")) + ", b: <other>}", false},
		{"", "stringData: {password: '<path:kv/a#b>', username: admin, DB_HOST: db-1.shop.svc, port: '5432'}", false},
		{"", "stringData: {password: '<path:kv/a#b>', url: 'https://git.example.com/ops.git', type: git}", false},
		{"", "data: {password: '<path:kv/a#b | base64encode>', username: YWRtaW4=}", false},
		{"", "stringData: {username: admin}", true},
		{"", "stringData: {username: '<path:kv/a#b>', password: admin}", true},
		{"", "stringData: {password: '<path:kv/a#b>', username: Xk29fLq0}", true},
		{"", "stringData: {password: '<path:kv/a#b>', url: 'https://shop:literal@db'}", true},
		{"", "stringData: {password: '<path:kv/a#b>', url: 'https://example.com/hook/3f2a9c41d07be6'}", true},
		{"", "stringData: {a: <password>}", true},
		{"", "stringData: {a: '<path:kv/a#b>', b: literal}", true},
		{"", "stringData: {a: '<path:kv/a#b>', b: 12345678}", true},
		{"", "stringData: {a: 'redis://:literal@<path:kv/a#b>'}", true},
		{short, "stringData: {a: '<config><password>literal</password></config>'}", true},
	} {
		d := withAnnotations(t, "Secret", test.annotations, test.rest)
		if hasData, values := secret.HasData(d), secret.Values(d); hasData != test.want || len(values) > 0 != test.want {
			t.Errorf("%s: HasData is %v, with the values %q", test.rest, hasData, values)
		}
	}
}
