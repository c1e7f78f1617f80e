package plainjson

import (
	"math"
	"testing"
)

func TestEncodings(t *testing.T) {
	for name, c := range map[string]struct {
		encode func(any) ([]byte, error)
		want   string
	}{
		"Compact":  {Compact, `{"a":["<b> & c\n"]}`},
		"Indented": {Indented, "{\n  \"a\": [\n    \"<b> & c\\n\"\n  ]\n}\n"},
	} {
		if got, err := c.encode(map[string][]string{"a": {"<b> & c\n"}}); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
		if got, err := c.encode(math.NaN()); err == nil {
			t.Errorf("%s: encoded NaN as %q", name, got)
		}
	}
}
