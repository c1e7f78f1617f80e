package record

import (
	"strings"
	"testing"
)

func TestRangeResolvesToRecordedVersion(t *testing.T) {
	r := &Record{Charts: []Chart{{"repo", "web", "1.2.0", "a"}, {"repo", "web", "1.10.0", "b"}, {"repo", "web", "2.0.0", "c"}, {"other", "web", "1.99.0", "d"}}}
	for versions, want := range map[string]string{"^1": "1.10.0", "~1.2": "1.2.0", "": "2.0.0", "^3": ""} {
		if got, err := r.PinCharts(nil).Version("repo", "web", versions); got != want || err != nil {
			t.Errorf("range %q: got %q (%v), want %q", versions, got, err, want)
		}
	}
	changes := r.InputChanges(&Record{Charts: []Chart{{"repo", "web", "1.2.0", "a"}, {"repo", "web", "2.0.0", "replaced"}}})
	if len(changes) != 1 || !strings.Contains(changes[0], "web 2.0.0 has been replaced") {
		t.Errorf("got %q", changes)
	}
}
