package volatile

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

func objects(t *testing.T, stream string) (parsed []manifest.Object) {
	t.Helper()
	documents, err := manifest.ParseStream([]byte(stream))
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range documents {
		parsed = append(parsed, manifest.Object{Document: document, File: "template.yaml"})
	}
	return parsed
}

// fieldsOf finds random fields as the Helm renderer does, by rendering with different random strings.
func fieldsOf(render func(random string) []manifest.Object) (fields []Field) {
	for _, f := range Compare(render("first"), render("second")) {
		fields = append(fields, f.WithLineDigests(render("standin")))
	}
	return fields
}

func TestKeepPublished(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {%s}}"
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {%s}}"
	const pem = `-----BEGIN KEY-----\n@\n-----END KEY-----\n`
	for name, c := range map[string]struct {
		shape, before, after, want string
		renewed                    int
	}{
		"a whole value":                {configMap, `a: "@", b: old`, `a: "@", b: new`, "a: keptvalue, b: new", 0},
		"a new field":                  {configMap, `b: "old"`, `a: "@"`, "a: fresh1234", 0},
		"one line of many":             {configMap, `a: "@\nx=1\n"`, `a: "x=2\n@\ny=1"`, `a: "x=2\nkeptvalue\ny=1"`, 0},
		"a PEM block":                  {configMap, `a: "` + pem + `x=1"`, `a: "` + pem + `x=2"`, `a: "` + strings.Replace(pem, "@", "keptvalue", 1) + `x=2"`, 0},
		"an edit in the line":          {configMap, `a: "old/@"`, `a: "new/@"`, `a: "new/fresh1234"`, 1},
		"one secret in several fields": {configMap, `a: "@", b: "db://u:@/old"`, `a: "@", b: "db://u:@/new", c: "@"`, `a: keptvalue, b: "db://u:keptvalue/new", c: keptvalue`, 0},
		"a named item":                 {pod, `env: [{name: id, value: "@"}]`, `env: [{name: new}, {name: id, value: "@"}]`, "env: [{name: new}, {name: id, value: keptvalue}]", 0},
		"an unnamed item":              {pod, `args: ["-t=@"]`, `args: [-v, "-t=@"]`, "args: [-v, -t=keptvalue]", 0},
		"a random key":                 {configMap, `"@": a`, `"@": a`, "keptvalue: a", 0},
		"a random name":                {"{apiVersion: batch/v1, kind: Job, metadata: {%s}}", `name: "job-@", x: a`, `name: "job-@", x: b`, "name: job-keptvalue, x: b", 0},
	} {
		template := func(content string) func(string) []manifest.Object {
			return func(random string) []manifest.Object {
				return objects(t, fmt.Sprintf(c.shape, strings.ReplaceAll(content, "@", random)))
			}
		}
		before, after := template(c.before), template(c.after)
		got, renewed := KeepPublished(fieldsOf(after), after("fresh1234"), before("keptvalue"), Fingerprints(fieldsOf(before)))
		if want := template(c.want)(""); got[0].Digest != want[0].Digest || len(renewed) != c.renewed {
			t.Errorf("%s: renewed %d, and got\n%swant\n%s", name, len(renewed), got[0].YAML, want[0].YAML)
		}
	}
}

// A second run must never rotate a secret, whatever the random text is and whether or not fingerprints were stored.
func TestSecretsAreNeverRotated(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anyBytes := func() string {
		text := make([]byte, 1+random.IntN(12))
		for i := range text {
			text[i] = byte(random.IntN(1 << (7 + len(text)%2)))
		}
		return string(text)
	}
	for i := range 500 {
		layout := []string{"%s", "%s\n", "a = 1\npassword = %s\nb = 2\n", "db://u:%s@host/db"}[random.IntN(4)]
		render := func(text string) []manifest.Object {
			return objects(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: '"+base64.StdEncoding.EncodeToString(fmt.Appendf(nil, layout, text))+"'}}")
		}
		text := anyBytes()
		if i%2 == 0 {
			text = base64.StdEncoding.EncodeToString([]byte(text))
		}
		fields, published := fieldsOf(render), render(text)
		if got, renewed := KeepPublished(fields, render(base64.StdEncoding.EncodeToString([]byte(anyBytes()))), published, Fingerprints(fields)[:i%2]); got[0].Digest != published[0].Digest || renewed != nil {
			t.Fatalf("%q rotated: got\n%swant\n%s", layout, got[0].YAML, published[0].YAML)
		}
	}
}

func TestCompareIgnoresTheOrderOfObjects(t *testing.T) {
	const a, b = "{apiVersion: v1, kind: Pod, metadata: {name: a}}", "{apiVersion: v1, kind: Pod, metadata: {name: b}}"
	if fields := Compare(objects(t, a+"\n---\n"+b), objects(t, b+"\n---\n"+a)); len(fields) > 0 {
		t.Errorf("found %v", fields)
	}
	if fields := Compare(objects(t, a), objects(t, b+"\n---\n"+a)); len(fields) != 1 || fields[0].Label() != "Pod/b" || fields[0].PathString() != "" {
		t.Errorf("found %v, want only the whole object Pod/b", fields)
	}
}

func TestEditsArePublishedWithoutStoredFingerprints(t *testing.T) {
	render := func(layout string) func(string) []manifest.Object {
		return func(random string) []manifest.Object {
			return objects(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: "`+strings.ReplaceAll(layout, "@", random)+`"}}`)
		}
	}
	published := render(`level=info\nid=@\n`)("keptvalue")
	for _, edited := range []string{`level=debug\nid=@\n`, `more=1\nlevel=info\nid=@\n`} {
		after := render(edited)
		if got, renewed := KeepPublished(fieldsOf(after), after("fresh1234"), published, nil); got[0].Digest != after("keptvalue")[0].Digest || renewed != nil {
			t.Errorf("%s: got\n%s", edited, got[0].YAML)
		}
	}
}

func TestAFingerprintWithoutDigestsKeepsTheValueAndPublishesEdits(t *testing.T) {
	render := func(level string) func(string) []manifest.Object {
		return func(random string) []manifest.Object {
			return objects(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: "level=`+level+`\nid=`+random+`"}}`)
		}
	}
	stored := Fingerprints(fieldsOf(render("info")))
	stored[0].LineDigests = ""
	for _, level := range []string{"info", "debug"} {
		got, renewed := KeepPublished(fieldsOf(render(level)), render(level)("fresh1234"), render("info")("keptvalue"), stored)
		if want := render(level)("keptvalue"); got[0].Digest != want[0].Digest || renewed != nil {
			t.Errorf("got\n%swant\n%s", got[0].YAML, want[0].YAML)
		}
	}
}
