package branch

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestPendingPutsTheMainBranchLast(t *testing.T) {
	id := strings.Repeat("a", 40)
	west, east := Move{Branch: "west", To: id}, Move{Branch: "east", From: id, To: id}
	main := Move{Branch: "rendered", From: id, To: id, Commit: []byte("author Ren\xe9"), Files: []string{"clusters/é/a/manifest.yaml"}}
	got, valid := DecodePending(NewPending(id, "rendered", []Move{west, main, east}).Encode())
	if want := (Pending{id, []Move{east, west, main}}); !valid || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPendingHasOnlyCommitIDs(t *testing.T) {
	for _, content := range []string{``, `[]`, `{"previous": "--all"}`, `{"branches": [{"name": "rendered"}]}`, `{"branches": [{"name": "rendered", "to": "main"}]}`} {
		if _, valid := DecodePending([]byte(content)); valid {
			t.Errorf("%q counts as valid", content)
		}
	}
}

func TestWithdrawnKeepsTheLastCommits(t *testing.T) {
	var content []byte
	for i := range maxWithdrawn + 1 {
		content = AddWithdrawn(content, fmt.Sprint(i))
	}
	if IsWithdrawn(content, "0") || !IsWithdrawn(content, "1") || !IsWithdrawn(content, fmt.Sprint(maxWithdrawn)) {
		t.Errorf("got %q", content)
	}
}

func TestMayWrite(t *testing.T) {
	for path, want := range map[string][2]bool{
		"clusters/a/b/manifest.yaml": {true, true},
		"hydrator.metadata":          {true, true},
		"argocd/root/a.yaml":         {true, false},
		"clusters":                   {},
		"clusters/../CODEOWNERS":     {},
		".github/workflows/ci.yaml":  {},
	} {
		if got := [2]bool{MayWrite(path, true), MayWrite(path, false)}; got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}
