package argoapp

import (
	"strings"
	"testing"
)

func TestIgnoresSource(t *testing.T) {
	for spec, want := range map[string]bool{
		`"ignoreApplicationDifferences": [{"jsonPointers": ["/spec/source/targetRevision"]}]`:              true,
		`"ignoreApplicationDifferences": [{"name": "web", "jqPathExpressions": [".spec.sources[].helm"]}]`: true,
		`"ignoreApplicationDifferences": [{"name": "db", "jsonPointers": ["/spec/source"]}]`:               false,
		`"ignoreApplicationDifferences": [{"jsonPointers": ["/spec/syncPolicy"]}]`:                         false,
		`"ignoreDifferences": [{"kind": "Application", "jsonPointers": ["/spec"]}]`:                        true,
		`"ignoreDifferences": [{"kind": "DataVolume", "jsonPointers": ["/spec/source"]}]`:                  false,
	} {
		if got := IgnoresSource([]byte(`{"spec": {`+spec+`}}`), "web"); got != want {
			t.Errorf("%s: got %t, want %t", spec, got, want)
		}
	}
}

func TestSetParentNamesFitALabel(t *testing.T) {
	long := strings.Repeat("a", 42) + "." + strings.Repeat("b", 30)
	first, second := SetParentName(long+"1"), SetParentName(long+"2")
	if first == second || len(first) > 63 || strings.Contains(first, ".-") || !IsSetParent(first) {
		t.Errorf("two long names become %q and %q", first, second)
	}
}
