package manifest

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

func parseOne(t *testing.T, text string) *Document {
	t.Helper()
	documents, err := ParseStream([]byte(text))
	if err != nil || len(documents) != 1 {
		t.Fatalf("got %d documents and error %v from:\n%s", len(documents), err, text)
	}
	return documents[0]
}

func TestScalarsKeepTheValueThatKubernetesReads(t *testing.T) {
	for written, want := range map[string]string{
		`9007199254740993`:     `9007199254740993`,
		`18446744073709551615`: `18446744073709551615`,
		`1.0`:                  `1.0`,
		`1e+06`:                `1000000.0`,
		`1234e56`:              `1.234e+59`,
		`0755`:                 `493`,
		`NO`:                   `false`,
		`'NO'`:                 `"NO"`,
		`'1.10'`:               `"1.10"`,
		`'0o17'`:               `"0o17"`,
		`12:30:45`:             `"12:30:45"`,
		`2026-01-02`:           `"2026-01-02"`,
		`'='`:                  `"="`,
		`"a --- b"`:            `a --- b`,
		`128Mi`:                `128Mi`,
		`--flag=x`:             `--flag=x`,
		`東京`:                   `東京`,
	} {
		if got := string(parseOne(t, "v: "+written).YAML); got != "v: "+want+"\n" {
			t.Errorf("%s became %s", written, got)
		}
	}
}

func TestArgoCDSkipMarkerIsEscaped(t *testing.T) {
	document := parseOne(t, "a: x "+skipMarker+"\nb: |\n  # "+skipMarker+"\n")
	if bytes.Contains(document.YAML, []byte(skipMarker)) {
		t.Errorf("Argo CD would ignore this file:\n%s", document.YAML)
	}
	if again := parseOne(t, string(document.YAML)); !bytes.Equal(again.JSON, document.JSON) {
		t.Errorf("%s became %s", document.JSON, again.JSON)
	}
}

func TestListsAreFlattened(t *testing.T) {
	documents, err := ParseStream([]byte(`# only a comment
---
kind: List
items:
- {kind: Pod, metadata: {name: a}}
- {kind: List, items: [{kind: Pod, metadata: {name: b}}]}
---
{kind: List, items: null}
---
{kind: AllowList, metadata: {name: c}, spec: {items: [x]}}
`))
	if err != nil {
		t.Fatal(err)
	}
	var labels []string
	for _, document := range documents {
		labels = append(labels, document.Label())
	}
	if diff := cmp.Diff([]string{"Pod/a", "Pod/b", "AllowList/c"}, labels); diff != "" {
		t.Error(diff)
	}
}

func TestDuplicateKeysAreRecorded(t *testing.T) {
	document := parseOne(t, "base: &b {x: 1}\nmerged: {<<: *b, x: 2}\nl:\n- {a: 1, a: 1}\nm: 1\nm: 2\n")
	want := []yamlfile.DuplicateKey{{Path: "l[0].a", Line: 4, SameValue: true}, {Path: "m", Line: 6}}
	if diff := cmp.Diff(want, document.DuplicateKeys); diff != "" {
		t.Error(diff)
	}
	if want := `{"base":{"x":1},"l":[{"a":1}],"m":2,"merged":{"x":2}}`; string(document.JSON) != want {
		t.Errorf("got %s", document.JSON)
	}
}

func TestEncodingSurvivesBothYAMLVersions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rounds := 5000
	if testing.Short() {
		rounds = 500
	}
	for range rounds {
		fields := map[string]any{randomText(random): randomValue(random, 3), "z": randomValue(random, 1)}
		document, err := New(fields)
		if err != nil {
			t.Fatal(err)
		}
		asKubernetes, err := document.Fields()
		if diff := cmp.Diff(fields, asKubernetes); err != nil || diff != "" {
			t.Fatalf("YAML 1.1: %v\n%s\n%s", err, diff, document.YAML)
		}
		var asYAML12 map[string]any
		err = yamlv3.Unmarshal(document.YAML, &asYAML12)
		if diff := cmp.Diff(fields, asYAML12); err != nil || diff != "" {
			t.Fatalf("YAML 1.2: %v\n%s\n%s", err, diff, document.YAML)
		}
		if texts, err := Split(document.YAML); err != nil || len(texts) != 1 || !bytes.Equal(texts[0], document.YAML) {
			t.Fatalf("splitting changed it (%v):\n%s", err, document.YAML)
		}
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch choice := random.IntN(8); {
	case choice == 0 && depth > 0:
		items := []any{}
		for range random.IntN(4) {
			items = append(items, randomValue(random, depth-1))
		}
		return items
	case choice <= 2 && depth > 0:
		fields := map[string]any{}
		for range random.IntN(4) {
			fields[randomText(random)] = randomValue(random, depth-1)
		}
		return fields
	case choice == 3:
		scalars := []any{nil, true, -3, math.MaxInt64, uint64(math.MaxUint64), 2.0, 1e21, 1e-9, random.NormFloat64()}
		return scalars[random.IntN(len(scalars))]
	}
	return randomText(random)
}

func randomText(random *rand.Rand) string {
	pieces := []string{
		"\n", "\n", " ", " ", "\t", "\r", "a", "y", "No", "null", "~", "<<", "0", "1", "0x", "0b", "_", "e", ".", "-", "+", ":",
		"#", "'", `"`, `\`, "|", ">", "---", "...", "?", ",", "[", "{", "*", "&", "!", "%", "@", ".inf", "2026-01-02", "T10:00:00Z",
		"é", "\u0085", "\u00a0", "\u2028", "\ufeff", "\x00", "\x7f", "🙂", skipMarker, strings.Repeat("k", 1100),
	}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}
