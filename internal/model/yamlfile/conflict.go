package yamlfile

import (
	"bytes"
	"regexp"

	"github.com/sluice-run/sluice/internal/model/finding"
)

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7})( |\r?$)`)

// CheckConflicts fails if a merge has left its markers in a file. A parser would misname the cause, or take a marker for a key.
func CheckConflicts(file string, text []byte) error {
	if !bytes.Contains(text, []byte("<<<<<<<")) && !bytes.Contains(text, []byte(">>>>>>>")) {
		return nil
	}
	at := conflictMarker.FindIndex(text)
	if at == nil {
		return nil
	}
	return finding.Errorf(RuleSyntax, "the file has the markers of a merge conflict").At(file, 1+bytes.Count(text[:at[0]], []byte("\n"))).
		Fix("Resolve the conflict, and remove its markers.")
}
