package yamlfile

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/finding"
)

func utf16(text string) string {
	encoded := "\xff\xfe"
	for _, r := range text {
		encoded += string([]byte{byte(r), byte(r >> 8)})
	}
	return encoded
}

func TestEncodingsAndLineEndings(t *testing.T) {
	const clean = "# note\nbase: &base {size: 1}\n名前:\n  <<: *base\n  text: |\n    a\n    b\n"
	want := map[string]any{"base": map[string]any{"size": 1.0}, "名前": map[string]any{"size": 1.0, "text": "a\nb\n"}}
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\uFEFF" + clean, "UTF-16": utf16(clean), "end marker": clean + "...\n",
	} {
		got, err := Map("f.yaml", []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
		top := RootNode([]byte(text))
		if text, size := top.At("名前", "text").Line(), top.At("名前", "size").Line(); text != 5 || size != 2 {
			t.Errorf("%s: the keys are on lines %d and %d, want 5 and 2", name, text, size)
		}
	}
	for _, empty := range []string{"", "# only this\n", "---\n", "null"} {
		if got, err := Map("f.yaml", []byte(empty)); err != nil || got == nil || len(got) > 0 {
			t.Errorf("%q: got %v, %v", empty, got, err)
		}
	}
}

func TestErrorsHaveALineAndLeakNoValue(t *testing.T) {
	aliasBomb := "k0: &k0 {a: 1}\n"
	for i := 1; i < 40; i++ {
		aliasBomb += fmt.Sprintf("k%d: &k%[1]d {<<: [*k%d, *k%[2]d]}\n", i, i-1)
	}
	wide := "a: &a " + strings.Repeat("x", 1<<17) + "\nb: [" + strings.Repeat("*a,", 200) + "]"
	for _, c := range []struct {
		text, want string
		line       int
	}{
		{"a: 1\nb:\n\tc: hunter2", "cannot start any token", 3},
		{"a:\n  b: 1\n c: hunter2", "did not find expected key", 3},
		{"a:\n  - 1\n  c: hunter2", "did not find expected '-'", 3},
		{"\n- hunter2", "holds a list", 2},
		{"password:hunter2", "holds a string", 1},
		{"a: {{ hunter2 }}", "quote a value", 1},
		{"a: !!int hunter2", "cannot decode", 1},
		{"a: *hunter2", "has no anchor", 1},
		{"a: \xe9t\xe9", "UTF-8", 0},
		{"a: &a\n  <<: *a", "inside the value", 2},
		{"a: &a\n  b: [*a]", "inside the value", 2},
		{aliasBomb, "limit of 16 MiB", 18},
		{wide, "limit of 16 MiB", 2},
		{utf16(wide[:6]) + strings.Repeat("x\x00", 1<<17) + utf16(wide[6+1<<17:])[2:], "limit of 16 MiB", 2},
	} {
		_, err := Map("f.yaml", []byte(c.text))
		f := finding.From(err, "")
		if f.Rule != RuleSyntax || f.File != "f.yaml" || f.Line != c.line || !strings.Contains(f.Message, c.want) || strings.Contains(f.Message, "hunter2") {
			t.Errorf("%.30q: got %v, want %q at line %d", c.text, err, c.want, c.line)
		}
		// Following the merge keys would never end.
		if top := RootNode([]byte(c.text)); top.At("a", "absent").Exists() || top.At("k39", "absent").Exists() {
			t.Errorf("%.30q: found a key that doesn't exist", c.text)
		}
	}
}

// Each value is its own line number, so the decoded value tells which occurrence of the key must be found.
func TestNodeLineIsThatOfTheWinningKey(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var lines []string
		for m := range 4 {
			lines = append(lines, fmt.Sprintf("m%d: &m%[1]d", m))
			for range 1 + random.IntN(4) {
				switch choice := random.IntN(4); {
				case m > 0 && choice == 0:
					lines = append(lines, fmt.Sprintf("  <<: *m%d", random.IntN(m)))
				case m > 0 && choice == 1:
					lines = append(lines, fmt.Sprintf("  <<: [*m%d, *m%d]", random.IntN(m), random.IntN(m)))
				default:
					lines = append(lines, fmt.Sprintf("  %c: %d", 'a'+random.IntN(3), len(lines)+1))
				}
			}
		}
		text := []byte(strings.Join(lines, "\n"))
		decoded, err := Map("f.yaml", text)
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range []string{"a", "b", "c"} {
			want, _ := decoded["m3"].(map[string]any)[key].(float64)
			if got := RootNode(text).At("m3", key); got.Line() != int(want) || got.Exists() && got.Text() != strconv.Itoa(int(want)) {
				t.Fatalf("m3.%s is on line %d, want %v:\n%s", key, got.Line(), want, text)
			}
		}
	}
}

func TestTextIsAsWritten(t *testing.T) {
	top := RootNode([]byte("a: &v 1.10\nlist:\n- x\n- *v\n"))
	if item := top.At("list", "1"); item.Text() != "1.10" || item.Line() != 4 {
		t.Errorf("got %q on line %d", item.Text(), item.Line())
	}
	if top.At("list", "2").Exists() || top.At("a", "b").Exists() {
		t.Error("found a node that doesn't exist")
	}
}

func TestDuplicateKeys(t *testing.T) {
	got := RootNode([]byte("a: 1\nlist:\n- b: x\n  b: y\n  <<: {c: 1}\n  <<: {d: 1}\na: 1\n")).DuplicateKeys()
	want := []DuplicateKey{{Path: "list[0].b", Line: 4}, {Path: "a", Line: 7, SameValue: true}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
