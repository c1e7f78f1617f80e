package redact

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"
)

func TestSecretsAreFoundInEveryEncoding(t *testing.T) {
	const secret = `pa"ss <word>/42`
	values := NewValues(secret, "pa", "")
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, text := range []string{
		secret, url.QueryEscape(secret), `pa\"ss <word>/42`, `pa\"ss \u003cword\u003e/42`,
		encoded(secret), encoded("a" + secret + "\n"), encoded("me" + secret), encoded("me:" + secret + "!"),
	} {
		if hidden := values.Hide(text); !values.In([]byte(text)) || len(strings.Replace(hidden, Mask, "", 1)) > 8 {
			t.Errorf("%s is shown as %s", text, hidden)
		}
	}
	if values.In([]byte("a path")) || values.Hide("other") != "other" {
		t.Error("a short or empty secret matched unrelated text")
	}
}
