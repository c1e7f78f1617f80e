package helm

import (
	"fmt"
	"reflect"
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

func packExpression(t *testing.T, e Engine, expression string) *Package {
	t.Helper()
	return pack(t, e, map[string]string{
		"values.yaml":                 "m: {b: 1, a: 2, c: 3}\none: {a: 1}\nsize: 4\nnone: 0\nhalf: Alpha\nnested: '{{ tpl (print \"{{ uu\" \"idv4 }}\") . }}'\ncoin: ['{{ randInt 0 2 }}']",
		"charts/sub/Chart.yaml":       "{apiVersion: v2, name: sub, version: 1.0.0}",
		"charts/sub/templates/_a.tpl": `{{ define "die" }}{{ randInt 0 1000 }}{{ end }}{{ define "is7" }}{{ if eq . 7 }}a{{ end }}{{ end }}`,
		"templates/NOTES.txt":         `{{ define "noted" }}{{ uuidv4 }}{{ end }}{{ now }}`,
		"snippet.txt":                 "{{ now | unixEpoch }}",
		"templates/a.yaml":            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  value: |\n    é" + expression,
	})
}

func renderExpression(t *testing.T, e Engine, expression string, findUnstable bool) Result {
	t.Helper()
	chart := packExpression(t, e, expression)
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
		`{{ tpl (printf "{{ randAlpha %d }}" 8) . }}`:                 "randAlpha",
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
		`{{ randInt 3 3 }}`,
		`{{ tpl .Values.absent . }}`,
		`{{ if eq (randAlphaNum 32) "changeme" }}a{{ end }}{{ uuidv4 | ne .Values.half }}`,
		`{{ if gt (now | unixEpoch | int) 0 }}a{{ end }}{{ lt now.Unix 5 }}`,
		`{{ without (list 1 2 3) (randInt 4 50) }}{{ omit .Values.m (randNumeric 1) }}{{ len (splitList "-" (randAlpha 9)) }}`,
		`{{ randInt 3 4 }} {{ randAlpha 0 }} {{ shuffle "aaa" }} {{ durationRound "2h" }}`,
		`{{ if lt (randInt 0 100) (int .Values.none) }}a{{ end }} {{ max 100 (randInt 0 50) }}`,
		`{{ $p := .Values.half | default (randAlphaNum 16) }}{{ if eq $p "Alpha" }}{{ $p | trunc 3 }}{{ end }}`,
		`{{ $p := randAlphaNum 16 }}{{ if ne $p "" }}a{{ end }}{{ if $p }}b{{ end }}{{ if gt (len $p) 8 }}c{{ end }}`,
		`{{ $p := randAlphaNum 16 }}{{ if not (regexMatch "^[a-zA-Z0-9]+$" $p) }}{{ fail "bad" }}{{ end }}`,
		`{{ $d := dict "a" (randAlpha 8) "b" "c" }}{{ index $d "b" }}{{ get $d "b" }}{{ hasKey $d "a" }}`,
		`{{ $key := genPrivateKey "ecdsa" }}{{ if contains "BEGIN" $key }}{{ $key = "given" }}{{ end }}{{ $key }}`,
		`{{ print "long-name-" (randAlpha 5) | trunc 6 }} {{ encryptAES "a" "b" | decryptAES "a" }}`,
		`{{ $unused := eq (randInt 0 5000) 7 }}{{ include "is7" 7 }}{{ $unused = include "is7" (randInt 0 5000) }}`,
		`{{ $d := dict }}{{ range keys .Values.m }}{{ if ne . "b" }}{{ $_ := set $d . now.IsZero }}{{ end }}{{ end }}{{ toJson $d }}`,
		"{{ tpl (print `)\"` \"}} \\\")\" ')') $ }}{{tpl\n(.Values).half\t.}}{{ $ | tpl .Values.half|upper }}{{ $ | tpl `{{ 1 }}`}}",
		"\n---\n{apiVersion: v1, kind: Pod, metadata: {name: test-{{ randAlpha 5 }}{{ eq (randInt 0 9) 3 }}, annotations: {helm.sh/hook: test}}}",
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

// randomExpressions maps expressions whose output seldom differs, or whose call is hard to see, to the function that is the cause.
func randomExpressions() map[string]string {
	return map[string]string{
		`{{ index (list "a" "b") (mod (randInt 0 100) 2) }}`:                                                 "randInt",
		`{{ if eq (randInt 0 1000) 7 }}a{{ end }}`:                                                           "randInt",
		`{{ if ne (randInt 0 1000000000) 7 }}a{{ end }}`:                                                     "randInt",
		`{{ randInt 0 100000 | eq 7 | ternary "a" "b" }}`:                                                    "randInt",
		`{{ if mod (randInt 1 100000) 1000 }}a{{ end }}`:                                                     "randInt",
		`{{ if randInt 0 100000 }}a{{ end }}`:                                                                "randInt",
		`{{ div (mod (randInt 0 100000) 1001) 1000 }}`:                                                       "randInt",
		`{{ $n := randInt 0 100000 }}{{ if and (gt $n 700) (lt $n 703) }}a{{ end }}`:                         "randInt",
		`{{ $n := randInt 0 100 }}{{ if eq (mod $n 10) 3 }}{{ if eq $n 53 }}a{{ end }}{{ end }}`:             "randInt",
		`{{ if and (eq (randInt 0 50) 3) (eq (randInt 0 50) 4) }}a{{ end }}`:                                 "randInt",
		`{{ $a := eq (randInt 0 50) 3 }}{{ $b := eq (randInt 0 50) 4 }}{{ and $a $b }}`:                      "randInt",
		`{{ eq (add (randInt 0 50) (randInt 0 50)) 97 }}`:                                                    "randInt",
		`{{ eq (include "die" .) (include "die" .) }}`:                                                       "randInt",
		`{{ eq (include "die" .) "7" }}`:                                                                     "randInt",
		`{{ include "is7" 7 }}{{ include "is7" (randInt 0 5000) }}`:                                          "randInt",
		`{{ $d := dict }}{{ $_ := set $d "n" (randInt 0 5000) }}{{ eq $d.n 7 }}`:                             "randInt",
		`{{ tpl "{{ if eq (randInt 0 5000) 7 }}a{{ end }}" . }}`:                                             "randInt",
		`{{ tpl (toJson .Values.coin) . }}`:                                                                  "randInt",
		`{{ if eq (randNumeric 3) "007" }}a{{ end }}`:                                                        "randNumeric",
		`{{ if hasPrefix "abc" (randAlpha 8) }}a{{ end }}`:                                                   "randAlpha",
		`{{ get .Values.m (randAlpha 1) }}`:                                                                  "randAlpha",
		`{{ regexFind "^000" (randAlphaNum 8) }}`:                                                            "randAlphaNum",
		`{{ regexReplaceAll "[^0-9]" (randAlphaNum 8) "" }}`:                                                 "randAlphaNum",
		`{{ if contains "~~" (randAscii 8) }}a{{ end }}`:                                                     "randAscii",
		`{{ if uuidv4 | sha256sum | hasSuffix "000" }}a{{ end }}`:                                            "uuidv4",
		`{{ if regexMatch "^AAA" (randBytes 8) }}a{{ end }}`:                                                 "randBytes",
		`{{ if contains "AAAAAA" (encryptAES "a" "b") }}a{{ end }}`:                                          "encryptAES",
		`{{ if contains "sluice" (genPrivateKey "ecdsa") }}a{{ end }}`:                                       "genPrivateKey",
		`{{ shuffle "aba" }}`:                                                                                "shuffle",
		`{{ shuffle "aaaabaaaaaaa" | trunc 1 }}`:                                                             "shuffle",
		`{{ eq (shuffle "abcdefgh") "badcfehg" }}`:                                                           "shuffle",
		`{{ if eq (now | date "01-02") "12-25" }}a{{ end }}`:                                                 "now",
		`{{ if eq now.Weekday.String "Sunday" }}a{{ end }}`:                                                  "now",
		`{{ now.After (toDate "2006" "2090") }}`:                                                             "now",
		`{{ now | date "2006" | trunc 3 }}`:                                                                  "now",
		`{{ toDate "2006" "1999" | durationRound }}`:                                                         "durationRound",
		`{{ index (keys .Values.m) 1 }}`:                                                                     "keys",
		`{{ eq (first (keys .Values.m)) "b" }}`:                                                              "keys",
		`{{ tpl (printf "{{ rand%s 24 }}" .Values.half) . }}`:                                                "randAlpha",
		`{{ . | tpl (print "{" "{ eq (rand" "Int 0 5000) 7 }}") }}`:                                          "randInt",
		`{{ tpl (b64dec "e3sgbm93IH19") . }}{{ lookup "v1" "Pod" "" "" }}`:                                   "now",
		`{{ plural "a" "b" (randInt 0 10) }}`:                                                                "randInt",
		`{{ plural "a" "b" (randInt 0 100000) }}`:                                                            "randInt",
		`{{ without (list 1 2 3) (randInt 0 50) }}`:                                                          "randInt",
		`{{ empty (add (randInt 0 10) -4) }}`:                                                                "randInt",
		`{{ if randInt -5000 5000 }}a{{ end }}`:                                                              "randInt",
		`{{ has 777 (list (randInt 0 1000)) }}`:                                                              "randInt",
		`{{ len (uniq (list (randInt 0 20) (randInt 0 20))) }}`:                                              "randInt",
		`{{ $l := list }}{{ range until 2 }}{{ $l = append $l (randInt 0 30) }}{{ end }}{{ len (uniq $l) }}`: "randInt",
		`{{ range until 3 }}{{ empty (add (randInt 0 500) -77) }}{{ end }}`:                                  "randInt",
		`{{ and (empty (add (randInt 0 10) -4)) (empty (add (randInt 0 10) -5)) }}`:                          "randInt",
		`{{ .Files.Get (printf "snippe%c.txt" (randInt 97 123)) }}`:                                          "randInt",
		`{{ omit .Values.m (randAlpha 1) }}`:                                                                 "randAlpha",
		`{{ pluck (randAlpha 1) .Values.m }}`:                                                                "randAlpha",
		`{{ len (splitList "e" (randAlpha 5)) }}`:                                                            "randAlpha",
		`{{ randAlphaNum 32 | trimPrefix "0" | len }}`:                                                       "randAlphaNum",
		`{{ tpl "{{ randAlphaNum 32 | lower | trimSuffix \"0\" | len }}" . }}`:                               "randAlphaNum",
		`{{ eq (randAlphaNum 8) "changeme" }}`:                                                               "randAlphaNum",
		`{{ len (nospace (randAscii 5)) }}`:                                                                  "randAscii",
		`{{ first (sortAlpha (list (randNumeric 1) "1")) }}`:                                                 "randNumeric",
		`{{ regexSplit "7" (randNumeric 1) -1 | len }}`:                                                      "randNumeric",
		`{{ without (list "Bw==") (randBytes 1) }}`:                                                          "randBytes",
		`{{ without (list "badce") (shuffle "abcde") }}`:                                                     "shuffle",
		`{{ without (list "Fri") (now | date "Mon") }}`:                                                      "now",
		`{{ $t := now.Unix }}{{ and (gt $t 1900000000) (lt $t 1900000060) }}`:                                "now",
		`{{ tpl .Values.nested . }}`:                                                                         "uuidv4",
	}
}

func TestProbeFindsRareAndHiddenDrawsEveryTime(t *testing.T) {
	if testing.Short() {
		t.Skip("renders thousands of times")
	}
	withEachEngine(t, func(t *testing.T, e Engine) {
		for expression, function := range randomExpressions() {
			result := renderExpression(t, e, expression, true)
			if result.Varies == (function == "keys") || !slices.ContainsFunc(result.Unstable, func(u Unstable) bool { return u.Site.Function == function && u.Field.PathString() == "data.value" }) {
				t.Errorf("%s: want %s to be named, got %+v %v", expression, function, result.Unstable, result.Findings)
			}
			if again := renderExpression(t, e, expression, true); !reflect.DeepEqual(again.Unstable, result.Unstable) {
				t.Errorf("%s: got %+v, and then %+v", expression, result.Unstable, again.Unstable)
			}
		}
	})
}

func TestProbeFindsARareObject(t *testing.T) {
	const extra = "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}\n{{ end }}"
	for expression, want := range map[string][]string{
		`{{ if eq (randInt 0 100000) 7 }}` + extra:                         {"ConfigMap/extra "},
		`{{ $n := randInt 0 100 }}{{ $n }}{{ if eq $n 7 }}` + extra:        {"ConfigMap/a data.value", "ConfigMap/extra "},
		`{{ $n := randInt 0 100 }}{{ $n }}{{ if eq $n 700 }}` + extra:      {"ConfigMap/a data.value"},
		`{{ $p := randAlpha 16 }}{{ $p }}{{ if contains ":" $p }}` + extra: {"ConfigMap/a data.value"},
	} {
		got := mapSlice(renderExpression(t, Helm3, expression, true).Unstable, func(u Unstable) string { return u.Field.Label() + " " + u.Field.PathString() })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

// The seed of a draw depends on its place, so moving a call tries other draws.
func TestTheVerdictDoesNotDependOnTheDraws(t *testing.T) {
	if testing.Short() {
		t.Skip("renders thousands of times")
	}
	for expression := range randomExpressions() {
		for shift := range 3 {
			moved := fmt.Sprintf("{{/*%*s*/}}%s", shift, "", expression)
			if result := renderExpression(t, Helm3, moved, true); len(result.Unstable) == 0 {
				t.Errorf("%s: found nothing: %v", moved, result.Findings)
			}
		}
	}
}

func TestOnlyADrawThatIsLookedAtIsSampled(t *testing.T) {
	for expression, wantSamples := range map[string]bool{
		`{{ .Values.half | default (randAlphaNum 32 | b64enc) | trunc 9 | quote }}`:        false,
		`{{ $p := printf "a-%s" uuidv4 }}{{ if ne $p "" }}{{ toJson .Values.m }}{{ end }}`: false,
		`{{ default (now | date "2006") "given" }}{{ toYaml .Values.absent }}`:             false,
		`{{ $unused := randAlphaNum 32 | trimPrefix "a" }}`:                                true,
		`{{ $unused := list (randAlphaNum 32) }}`:                                          true,
		`{{ $unused := randAlpha 1 }}`:                                                     true,
	} {
		withEachEngine(t, func(t *testing.T, e Engine) {
			chart, r := packExpression(t, e, expression), NewRenderer()
			j, _ := r.prepare(Request{Chart: chart.ID, ReleaseName: "a", KubeVersion: "1.34.0"}, worker.Files{chart.ID: chart.Data})
			p := r.newProbe(nil, instrumentation{data: true}, 0)
			s := search{job: j, probe: p, first: r.executeAgain(j, p)}
			if len(p.reached) != 1 {
				t.Fatalf("%s: reached %v, want one call", expression, p.reached)
			}
			if got := len(s.withoutDiscarded(p.reached)) > 0; got != wantSamples {
				t.Errorf("%s: sampled is %v, want %v", expression, got, wantSamples)
			}
		})
	}
}
