package postrender

import (
	"fmt"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/reuse"
)

const (
	secretHead = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
)

var web = application.ID{Cluster: "east", Name: "web"}

func webApp() *application.Application {
	return &application.Application{Name: web.Name, Cluster: &application.Cluster{Name: web.Cluster}}
}

func parse(t *testing.T, text string) (objects []manifest.Object) {
	documents, err := manifest.ParseStream([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range documents {
		objects = append(objects, manifest.Object{Document: document})
	}
	return objects
}

func omitting(label string) waiver.Set {
	return waiver.Set{{Rule: waiver.RuleSecret, Objects: waiver.Compile(label), Omit: true}}
}

func TestApply(t *testing.T) {
	checking, token := Stage{Checking: true}, map[string]string{"token": "hunter2-hunter2"}
	for name, test := range map[string]struct {
		stage Stage
		text  string
		want  string
	}{
		"an ordinary object":       {checking, configMap, "1 kept, 0 omitted, cached true, []"},
		"a Secret with data":       {checking, secretHead + "stringData: {a: b}", "1 kept, 0 omitted, cached true, [error secret-data]"},
		"a Secret without data":    {checking, secretHead + `data: {a: ""}`, "1 kept, 0 omitted, cached true, []"},
		"data of the wrong type":   {checking, secretHead + "data: text", "1 kept, 0 omitted, cached true, [error secret-data]"},
		"a Secret, unchecked":      {Stage{}, secretHead + "stringData: {a: b}", "1 kept, 0 omitted, cached true, []"},
		"an omitted Secret":        {Stage{Waivers: omitting("Secret/s")}, secretHead + "stringData: {a: b}", "0 kept, 1 omitted, cached true, []"},
		"a sensitive value":        {Stage{Checking: true, Sensitive: token}, configMap + "data: {a: hunter2-hunter2}", "1 kept, 0 omitted, cached false, [error sensitive-value]"},
		"the same, unchecked":      {Stage{Sensitive: token}, configMap + "data: {a: hunter2-hunter2}", "1 kept, 0 omitted, cached false, []"},
		"no kind":                  {checking, "a: b", "1 kept, 0 omitted, cached true, [error manifest-kind]"},
		"no kind, unchecked":       {Stage{}, "a: b", "1 kept, 0 omitted, cached true, [warning manifest-kind]"},
		"a key set twice":          {checking, configMap + "data: {a: b, a: c}", "1 kept, 0 omitted, cached true, [error duplicate-key]"},
		"a key twice, unchecked":   {Stage{}, configMap + "data: {a: b, a: c}", "1 kept, 0 omitted, cached true, []"},
		"a lost ---, unchecked":    {Stage{}, secretHead + configMap, "1 kept, 0 omitted, cached true, [warning duplicate-key error duplicate-key error duplicate-key]"},
		"a value of SOPS":          {checking, configMap + "data: {a: 'ENC[AES256_GCM,data:YQ==]'}", "1 kept, 0 omitted, cached true, [error source-encrypted]"},
		"a whole file of SOPS":     {checking, configMap + `data: {f: '{"a":"ENC[AES256_GCM,data:YQ==]"}'}`, "1 kept, 0 omitted, cached true, []"},
		"twice, to the same value": {checking, configMap + "data: {a: b, a: b}", "1 kept, 0 omitted, cached true, [warning duplicate-key]"},
	} {
		out := test.stage.Apply(Input{App: &application.Application{Name: web.Name, Cluster: &application.Cluster{Name: web.Cluster}}, Objects: parse(t, test.text), Digest: "digest"})
		var rules []string
		for _, f := range test.stage.Findings(out.Record, Subject{App: webApp()}) {
			rules = append(rules, string(f.Severity), f.Rule)
		}
		if got := fmt.Sprintf("%d kept, %d omitted, cached %t, %s", len(out.Objects), len(out.Omitted), out.Record.Digest != "", rules); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

// published is a Backend that has every Application's files.
type published map[string][]byte

func (p published) RecordFile(name string) []byte { return p[name] }

func (published) Manifests(application.ID, string) func() ([][]byte, error) {
	return func() ([][]byte, error) { return nil, nil }
}

func TestAChangeToWhatIsOmittedIsAMiss(t *testing.T) {
	stages := []Stage{{}, {Waivers: omitting("Secret/s")}}
	for i, earlier := range stages {
		first, key := reuse.Empty(), reuse.RenderKey{App: web}
		first.PutRender(key, earlier.Apply(Input{App: &application.Application{Name: web.Name, Cluster: &application.Cluster{Name: web.Cluster}}, Objects: parse(t, secretHead+"stringData: {a: b}"), Digest: "digest"}).Record)
		files, err := first.Changed()
		if err != nil {
			t.Fatal(err)
		}
		for j, later := range stages {
			second := reuse.New(reuse.Options{Backend: func() reuse.Backend { return published(files) }})
			if _, isHit := later.Cached(second, key, "digest"); isHit != (i == j) {
				t.Errorf("after stage %d, stage %d hit: %t", i, j, isHit)
			}
		}
	}
}
