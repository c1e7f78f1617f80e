package runner

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/report/record"
)

func TestVerdict(t *testing.T) {
	one := []record.Finding{{}}
	for name, test := range map[string]struct {
		onWorkingTree, recordFailed, rerunFailed bool
		comparison                               record.Comparison
		want                                     string
	}{
		"the same error":           {false, true, true, record.Comparison{Repeated: one}, "The same result: 1 error"},
		"both runs pass":           {false, false, false, record.Comparison{}, "The same result: no errors"},
		"only publishing failed":   {false, true, false, record.Comparison{}, "Not reproduced"},
		"a new error":              {false, true, true, record.Comparison{Repeated: one, New: one}, "A different result"},
		"the fix works":            {true, true, false, record.Comparison{Gone: one}, "Fixed"},
		"the fix adds an error":    {true, true, true, record.Comparison{Gone: one, New: one}, "Not fixed"},
		"there was nothing to fix": {true, false, false, record.Comparison{}, "The working tree passes"},
	} {
		r := replay{Record: &record.Record{}, rerun: &record.Record{}}
		r.OnWorkingTree, r.Outcome.Failed, r.rerun.Outcome.Failed = test.onWorkingTree, test.recordFailed, test.rerunFailed
		if got := r.verdict(test.comparison); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestReplayReadsOnlyWithheldVariablesFromTheEnvironment(t *testing.T) {
	for _, name := range []string{"recorded", "withheld", "other"} {
		t.Setenv(hcl.EnvironmentPrefix+name, "local")
	}
	var input hcl.Input
	r := replay{Record: &record.Record{Variables: map[string]string{"recorded": "from CI"}, Withheld: []string{"withheld"}}}
	r.restoreVariables(&input)
	for name, want := range map[string]string{"recorded": "from CI", "withheld": "local", "other": ""} {
		if got, isSet := input.Getenv(hcl.EnvironmentPrefix + name); got != want || isSet != (want != "") {
			t.Errorf("%s is %q, %v; want %q", name, got, isSet, want)
		}
	}
}
