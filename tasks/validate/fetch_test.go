package validate

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/base/redact"
)

func TestCatalogWithAQuery(t *testing.T) {
	for text, want := range map[string]string{
		"https://h.example/c/?token=x":                       "https://h.example/c/a.example/thing_v1.json?token=x",
		"https://h.example/c#readme":                         "https://h.example/c/a.example/thing_v1.json",
		"https://h.example/{{.ResourceKind}}.json?a&token=x": "https://h.example/thing.json?a&token=x",
		"https://h.example/{{.Group}}?token=x":               "",
	} {
		catalog, err := ParseCatalog(text)
		got := ""
		if err == nil {
			got, _ = catalog.Address("a.example/v1/Thing", "1.34.0")
		}
		// The lock file has the redacted address.
		if got != want || strings.Contains(redact.URLs(got), "token") {
			t.Errorf("%s gives %q (%v), want %q", text, got, err, want)
		}
	}
}
