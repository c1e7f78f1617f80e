package yamlfile

import (
	"errors"
	"strings"
	"testing"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

func TestNoParserErrorQuotesAValue(t *testing.T) {
	parsers := []func([]byte, any) error{yamlv2.UnmarshalStrict, yamlv3.Unmarshal, func(text []byte, into any) error { return yaml.UnmarshalStrict(text, into) }}
	for _, text := range []string{
		"a: *plum", "a: &plum [*plum]", "a: !!int plum", "a: plum-and-more", "a: !plum plum", "a: {{ plum }}", "a: {~: plum}", "a: {b:plum, b:plum}", "a: 4711",
	} {
		failures := 0
		for _, parse := range parsers {
			for _, into := range []any{new(any), new(map[string]map[string]int)} {
				if err := parse([]byte(text), into); err != nil {
					failures++
					if _, cause := SplitError(err); strings.Contains(cause, "plum") || strings.Contains(cause, "4711") {
						t.Errorf("%s: %s", text, cause)
					}
				}
			}
		}
		if failures == 0 {
			t.Errorf("%s: no parser fails", text)
		}
	}
}

func TestTextAfterDashesIsKeptOnlyIfHarmless(t *testing.T) {
	for rest, isKept := range map[string]bool{"-": true, "!tag": true, "--BEGIN CERTIFICATE-----": true, "a: plum": false, "plum": false} {
		if _, cause := SplitError(errors.New("invalid Yaml document separator: " + rest)); strings.HasSuffix(cause, ": "+rest) != isKept {
			t.Errorf("%s: %s", rest, cause)
		}
	}
}
