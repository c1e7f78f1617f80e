package keypath

import (
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	for path, want := range map[string][]string{
		"image.tag":                  {"image", "tag"},
		".Values.image.tag":          {"image", "tag"},
		"ports[0].name":              {"ports", "0", "name"},
		`labels["example.com/tier"]`: {"labels", "example.com/tier"},
		`labels."example.com/tier"`:  {"labels", "example.com/tier"},
		`labels.example\.com/tier`:   {"labels", "example.com/tier"},
		"größe.値":                    {"größe", "値"},
		"":                           nil,
		"a..b":                       nil,
		"a[":                         nil,
		"a.":                         nil,
	} {
		got, err := Parse(path)
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
}

func TestParseUndoesFormat(t *testing.T) {
	keys := []string{"a.b", "plain", "", `quote"\`, "[0]", "two\nlines"}
	if got, err := Parse(Format(keys)); err != nil || !slices.Equal(got, keys) {
		t.Errorf("%s: got %q, %v", Format(keys), got, err)
	}
}
