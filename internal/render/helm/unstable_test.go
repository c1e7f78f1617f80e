package helm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// contents is a blob store in which a blob's id is its text.
type contents struct{}

func (contents) Blob(id string) ([]byte, error) { return []byte(id), nil }

func pack(t *testing.T, e Engine, files map[string]string) *Package {
	t.Helper()
	entries := []source.Entry{{Path: "chart/Chart.yaml", ID: "{apiVersion: v2, name: chart, version: 1.0.0}"}}
	for name, text := range files {
		entries = append(entries, source.Entry{Path: "chart/" + name, ID: text})
	}
	packer := NewPacker(cache.Folder{}, reuse.Empty())
	packer.Engine = e
	packed, err := packer.Pack(source.NewTree(entries, contents{}), "chart", 0)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func renderExpression(t *testing.T, e Engine, expression string, findUnstable bool) Result {
	t.Helper()
	chart := pack(t, e, map[string]string{
		"values.yaml":         "m: {b: 1, a: 2, c: 3}\none: {a: 1}\nsize: 4",
		"templates/NOTES.txt": `{{ define "noted" }}{{ uuidv4 }}{{ end }}{{ now }}`,
		"snippet.txt":         "{{ now | unixEpoch }}",
		"templates/a.yaml":    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  value: |\n    é" + expression,
	})
	request := Request{Chart: chart.ID, ReleaseName: "a", KubeVersion: "1.34.0", FindUnstable: findUnstable}
	result, err := NewRenderer().Render(t.Context(), request, worker.Files{chart.ID: chart.Data})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func withEachEngine(t *testing.T, test func(*testing.T, Engine)) {
	for _, e := range []Engine{Helm3, Helm4} {
		t.Run(e.Version(), func(t *testing.T) { test(t, e) })
	}
}

func TestProbeFindsEachUnstableFunction(t *testing.T) {
	withEachEngine(t, probeFindsEachUnstableFunction)
}

func probeFindsEachUnstableFunction(t *testing.T, e Engine) {
	for expression, function := range map[string]string{
		`{{ tpl "{{ randAlpha 8 }}" . }}`:                             "randAlpha",
		`{{ tpl (printf "{{ randAlpha %d }}" 8) . }}`:                 "",
		`{{ include "noted" . }}`:                                     "uuidv4",
		`{{ randNumeric 1 }}`:                                         "randNumeric",
		`{{ randAscii (int .Values.size) | b64enc }}`:                 "randAscii",
		`{{- randBytes 8 -}}`:                                         "randBytes",
		`{{ if lt (randInt 0 1000) 500 }}a{{ end }}`:                  "randInt",
		`{{ shuffle "ab" }}`:                                          "shuffle",
		`{{ print "id-" uuidv4 }}`:                                    "uuidv4",
		`{{ genPrivateKey "ecdsa" | b64enc }}`:                        "genPrivateKey",
		`{{ (genSelfSignedCert "a" nil (list "b") 1).Key | b64enc }}`: "genSelfSignedCert",
		`{{ htpasswd "user" "word" }}`:                                "htpasswd",
		`{{ encryptAES "key" "text" }}`:                               "encryptAES",
		`{{ now.Weekday }}`:                                           "now",
		`{{ (now).Month }}`:                                           "now",
		`{{ date "2006" .Values.absent }}`:                            "date",
		`{{ dateInZone "2006" "" "UTC" }}`:                            "dateInZone",
		`{{ htmlDate "" }}`:                                           "htmlDate",
		`{{ ago 0 }}`:                                                 "ago",
		`{{ tpl (.Files.Get "snippet.txt") . }}`:                      "now",
		`{{ range keys .Values.m }}{{ . }}{{ end }}`:                  "keys",
		`{{ .Values.m | values | first }}`:                            "values",
		`{{ define "x" }}{{ . }}{{ end }}{{ template "x" uuidv4 }}`:   "uuidv4",
	} {
		if testing.Short() && (function == "genSelfSignedCert" || function == "htpasswd") {
			continue // RSA keys and bcrypt hashes are slow.
		}
		result := renderExpression(t, e, expression, true)
		if !slices.ContainsFunc(result.Unstable, func(u Unstable) bool { return u.Site.Function == function && u.Field.PathString() == "data.value" }) {
			t.Errorf("%s: want %s to be named, got %+v %v", expression, function, result.Unstable, result.Findings)
		}
	}
}

func TestProbeLeavesStableOutputUnchanged(t *testing.T) {
	withEachEngine(t, probeLeavesStableOutputUnchanged)
}

func probeLeavesStableOutputUnchanged(t *testing.T, e Engine) {
	for _, expression := range []string{
		`now, keys and randAlpha 3 are only text {{/* now */}}{{ "now" }}`,
		`{{ keys .Values.m | sortAlpha }} {{ sortAlpha (keys .Values.m .Values.one) }} {{ keys .Values.one }} {{ values .Values.m | len }}`,
		`{{ keys .Values.absent | len }}`,
		`{{ randAlpha (int64 3) | len }}`,
		`{{ $unused := randAlpha 8 }}{{ default now "given" }}`,
		`{{ "{{ now }}" }} {{ tpl "{{ 1 }}" . }}`,
		`{{ if false }}{{ uuidv4 }}{{ end }}`,
		`{{ date "2006" 86400 }} {{ toDate "2006" "1999" | date "06" }}`,
		`{{ lookup "v1" "Secret" "" "a" | toJson }} {{ (lookup "v1" "Pod" "" "").items | default "none" }} {{ tpl (print "{{ look" "up \"v1\" \"Pod\" \"\" \"\" }}") . }}`,
		`{{ .Files.Get "snippet.txt" }}{{ tpl "a" . }}`,
		`{{ keys "not a map" }}`,
	} {
		probed, plain := renderExpression(t, e, expression, true), renderExpression(t, e, expression, false)
		describe := func(r Result) string {
			if len(r.Objects) == 0 {
				return fmt.Sprint(r.Findings)
			}
			return string(r.Objects[0].YAML)
		}
		if len(probed.Unstable) > 0 || describe(probed) != describe(plain) {
			t.Errorf("%s: found %+v in\n%s\nwant nothing in\n%s", expression, probed.Unstable, describe(probed), describe(plain))
		}
	}
}
