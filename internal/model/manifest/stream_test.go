package manifest

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestJSONStringsSurviveTheBranch(t *testing.T) {
	for written, want := range map[string]string{
		`\u007f\u0093\u001b\u0000`: "\x7f\u0093\x1b\x00",
		"a\u0085b\x7f\\n":          "a\u0085b\x7f\n",
		`\ud83d\udc4b \/`:          "\U0001F44B /",
		`\ufeff\u2028\uffff\r\n`:   "\ufeff\u2028\uffff\r\n",
	} {
		text := `{"kind": "A", "data": "` + written + `"}`
		parsed, err := Parse([]byte(text))
		documents, streamErr := ParseStream([]byte(text + "\n---\nkind: B\n"))
		if err != nil || streamErr != nil || len(documents) != 2 {
			t.Fatalf("%s: got %v and %v", text, err, streamErr)
		}
		for _, document := range []*Document{parsed.Documents[0], documents[0]} {
			var got struct{ Data string }
			if err := yaml.Unmarshal(document.YAML, &got); err != nil || got.Data != want {
				t.Errorf("%s: got %q (%v), want %q", text, got.Data, err, want)
			}
		}
	}
}

func TestParts(t *testing.T) {
	for stream, want := range map[string]string{
		"a: 1\r\n---\r\n\r\n---\nb: 2":  "1 false, 3 false, 5 false, ",
		"\n{\n}\n\n{} null":             "2 true, 5 true, 5 true, ",
		"{}\n---\n{}":                   "1 true, 1 false, 3 false, ",
		"{a: 1}\n---\n{}":               "1 false, 3 false, ",
		"{}\n{}\n---\n{}":               "1 true, 2 true, error",
		"# JSON?\n{}":                   "1 false, ",
		"a: 1\n---\nb: 2\n--- {c: 3}\n": "1 false, error",
	} {
		parts, err := Parts([]byte(stream))
		got := ""
		for _, part := range parts {
			got += fmt.Sprint(part.Line, part.IsJSON, ", ")
		}
		if err != nil {
			got += "error"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", stream, got, want)
		}
	}
}

func TestPrintedOutputIsReadTwice(t *testing.T) {
	for text, want := range map[string]string{
		`{kind: A, data: "a\x85b"}`: `{"data":"a b","kind":"A"}`,
		`{kind: A, data: "\e\xa0"}`: `{"data":"\u001b` + "\u00a0" + `","kind":"A"}`,
		`{kind: A, data: "\x7f"}`:   "",
		`{items: [{kind: A}]}`:      "",
		`{}`:                        "",
	} {
		parsed, err := ParsePrinted([]byte(text))
		if (err != nil) != (want == "") || err == nil && string(parsed.Documents[0].JSON) != want {
			t.Errorf("%s: got %+v and %v, want %s", text, parsed, err, want)
		}
	}
}
