package branch

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestPendingPutsTheMainBranchLast(t *testing.T) {
	id := strings.Repeat("a", 40)
	got, valid := DecodePending(NewPending(id, "rendered", []Move{{"west", "", id}, {"rendered", id, id}, {"east", id, id}}).Encode())
	if want := (Pending{id, []Move{{"east", id, id}, {"west", "", id}, {"rendered", id, id}}}); !valid || !reflect.DeepEqual(got, want) {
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
