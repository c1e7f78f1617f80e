package hcl

import (
	"strings"
	"testing"
)

func TestErrorsQuoteNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"locals { password = plum-1 }":                            "locals { password = *** }\n                    ^^^",
		"locals {\na = { token = \"plum\", b = nope }\n}":         "a = { token = \"***\", b = nope }\n                         ^^^^",
		"locals {\ntoken = \"a${plum}b\"\n}":                      "token = \"***\"\n         ^^^",
		"variable \"a\" {\nsensitive = true\ndefault = \"plum\n}": "default = \"***\n",
		"locals { token = var.nope }":                             "locals { token = var.nope }\n",
	} {
		findings := load(text, Input{}).Findings()
		if len(findings) == 0 || !strings.HasPrefix(findings[0].Excerpt, want) || strings.Contains(findings[0].Message, "plum") {
			t.Errorf("%s: got %#v", text, findings)
		}
	}
}
