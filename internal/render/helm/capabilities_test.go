package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
)

func TestOutputThatDependsOnAnUnknownAPI(t *testing.T) {
	const has, a, b = ".Capabilities.APIVersions.Has ", `"a.example/v1"`, `"b.example/v1/B"`
	when := func(condition string) string { return "{{ if " + condition + " }}x{{ end }}" }
	named := regexp.MustCompile(`\S+\.example/[^,]+|whole list`)
	for _, c := range []struct {
		name, template, want string
		absent               application.Globs
		waits                bool
	}{
		{name: "a direct call", template: when(has + a), want: "a.example/v1 a.yaml:5"},
		{name: "a pipe", template: when(a + " | $" + has), want: "a.example/v1 a.yaml:5"},
		{name: "a computed name", template: when(has + `(printf "%s/v1" "a.example")`), want: "a.example/v1 a.yaml:5"},
		{name: "parentheses", template: when("( ((.Capabilities).APIVersions).Has " + a + " )"), want: "a.example/v1 a.yaml:5"},
		{name: "a variable", template: "{{ $apis := .Capabilities.APIVersions }}" + when("$apis.Has "+a), want: "a.example/v1 a.yaml:5"},
		{name: "a copy of the context", template: "{{ with deepCopy .Capabilities }}" + when(".APIVersions.Has "+a) + "{{ end }}", want: "a.example/v1 a.yaml:5"},
		{name: "a subchart's helper", template: `{{ include "sub.has" . }}`, want: "c.example/v1 _h.tpl:2"},
		{name: "tpl", template: "{{ tpl .Values.text . }}", want: "d.example/v1 a.yaml:5"},
		{name: "has", template: when("has " + b + " .Capabilities.APIVersions"), want: "b.example/v1/B a.yaml:5"},
		{name: "a range", template: "{{ range .Capabilities.APIVersions }}" + when("eq . "+a) + "{{ end }}", want: "a.example/v1 a.yaml:5"},
		{name: "a search for a value", template: when(".Capabilities.APIVersions | has .Values.api"), want: "e.example/v1 a.yaml:5"},
		{name: "a search for a prefix", template: "{{ range .Capabilities.APIVersions }}" + when(`hasPrefix "a.example/" .`) + "{{ end }}", want: "whole list a.yaml:5"},
		{name: "the list itself", template: "{{ len .Capabilities.APIVersions }}", want: "whole list a.yaml:5"},
		{name: "two together", template: when("and (" + has + a + ") (" + has + b + ")"), want: "a.example/v1 a.yaml:5, b.example/v1/B a.yaml:5"},
		{name: "two without a third", template: when("and (" + has + a + ") (" + has + b + ") (not (" + has + `"c.example/v1"))`), want: "a.example/v1 a.yaml:5, b.example/v1/B a.yaml:5"},
		{name: "a search in JSON", template: when("contains " + a + " (toJson .Capabilities)"), want: "a.example/v1 a.yaml:5"},
		{name: "a search in YAML", template: when(`$.Capabilities | toYaml | contains "a.example"`), want: "whole list a.yaml:5"},
		{name: "a search for a value's group", template: "{{ range .Capabilities.APIVersions }}" + when(`eq (dir .) $.Values.group`) + "{{ end }}", want: "whole list a.yaml:5"},
		{name: "one of two", template: when(has+a) + when("and ("+has+b+") false"), want: "a.example/v1 a.yaml:5"},
		{name: "a failure without it", template: "{{ if not (" + has + a + `) }}{{ fail "install it" }}{{ end }}`, want: "a.example/v1 a.yaml:5"},
		{name: "a failure with it", template: "{{ if " + has + a + ` }}{{ fail "remove it" }}{{ end }}`, want: "a.example/v1 a.yaml:5"},
		{name: "beside random output", template: "{{ uuidv4 }}" + when(has+a), want: "a.example/v1 a.yaml:5"},

		{name: "no effect", template: when("and (" + has + a + ") false")},
		{name: "only random output", template: `{{ randAlpha 9 }}{{ now }}{{ encryptAES "k" "v" }}` + when("and ("+has+a+") false")},
		{name: "another failure", template: when(has+a) + `{{ fail "always" }}`},
		{name: "a listed API", template: when(has + `"listed.example/v1"`)},
		{name: "Kubernetes' own", template: when(has+`"policy/v1beta1/PodSecurityPolicy"`) + when(has+`"networking.k8s.io/v9"`)},
		{name: "no API at all", template: when(has+`"a.example"`) + when(has+`"Widget"`)},
		{name: "a search for one of Kubernetes' own", template: "{{ range .Capabilities.APIVersions }}" + when(`eq . "batch/v1/CronJob"`) + "{{ end }}", waits: true},
		{name: "an absent group", template: when(has + b), absent: application.Globs{"*.example"}, waits: true},
		{name: "together with an absent one", template: when("and (" + has + a + ") (" + has + b + ")"), absent: application.Globs{"b.example/v1"}, waits: true},
		{name: "a complete list", template: "{{ len .Capabilities.APIVersions }}", absent: application.Globs{"*"}, waits: true},
	} {
		for _, e := range []Engine{Helm3, Helm4} {
			request, files := requestFor(t, e, map[string]string{
				"templates/a.yaml":            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: '" + c.template + "'\n",
				"charts/sub/Chart.yaml":       "{apiVersion: v2, name: sub, version: 1.0.0}",
				"charts/sub/templates/_h.tpl": "{{ define \"sub.has\" -}}\n{{ " + has + `"c.example/v1" }}{{ end }}`,
			}, "api: e.example/v1\ngroup: g.example\ntext: '"+when(has+`"d.example/v1"`)+"'")
			request.APIVersions, request.OtherAPIs = []string{"listed.example/v1"}, OtherAPIs{MayExist: true, Absent: c.absent}
			result := render(t, request, files)
			var got []string
			for _, f := range result.APIs.Findings {
				got = append(got, fmt.Sprintf("%s %s:%d", named.FindString(f.Message), f.File[strings.LastIndex(f.File, "/")+1:], f.Line))
			}
			if waits := len(result.APIs.Asked) > 0; strings.Join(got, ", ") != c.want || waits != (c.waits || c.want != "") {
				t.Errorf("Helm %d, %s: got %q after asking about %q, want %q (%v)", e, c.name, got, result.APIs.Asked, c.want, result.Findings)
			}
		}
	}
}

func TestDecisiveAPIsOfALongList(t *testing.T) {
	var apis []string
	for i := range 1000 {
		apis = append(apis, fmt.Sprintf("g%d.example/v1", i))
	}
	renders := map[string]bool{}
	got := decisiveAPIs(apis, func(more []string) string {
		renders[strings.Join(more, " ")] = true
		return fmt.Sprint(slices.Contains(more, apis[7]), slices.Contains(more, apis[700]))
	})
	if !slices.Equal(got, []string{apis[7], apis[700]}) || len(renders) > 100 {
		t.Errorf("got %q after %d renders", got, len(renders))
	}
}
