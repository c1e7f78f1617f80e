package cijobs

import (
	"strings"
	"testing"
)

func TestUnsafeBranchNamesAreRejected(t *testing.T) {
	for _, name := range []string{`a"b`, "$(id)", "${{x}}", "a*", "-a", "a`b", "a;b"} {
		if _, err := Write("gitlab", Repository{Source: "main", Pinned: []string{name}}); err == nil || !strings.Contains(err.Error(), "can't be named") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
