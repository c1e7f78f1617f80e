package branch

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/input"
)

// In each case the run has read "ours", and the state has "theirs".
func TestOrderByInputs(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(offset time.Duration) time.Time {
		if offset == 0 {
			return time.Time{}
		}
		return start.Add(offset)
	}
	for name, c := range map[string]struct {
		kind    input.Kind
		now     string
		history input.Order
		// overlap is true if the run's first read of the state lacked theirs. since is how long after this run theirs started.
		overlap, newerCommit bool
		since                time.Duration
		// ourCopy and theirCopy are how long after this run started the files were written.
		ourCopy, theirCopy time.Duration
		want               string
	}{
		"still current":                             {now: "ours", overlap: true, history: input.Older, want: "allowed"},
		"moved to theirs":                           {now: "theirs", want: "superseded"},
		"moved to theirs, with a newer commit":      {now: "theirs", newerCommit: true, want: "held"},
		"moved on, long after theirs":               {now: "third", want: "allowed"},
		"moved on, and older by history":            {now: "third", overlap: true, history: input.Older, want: "superseded"},
		"moved on, and newer by history":            {now: "third", overlap: true, history: input.Newer, want: "allowed"},
		"moved on, with no history":                 {now: "third", overlap: true, want: "held"},
		"unreachable, long after theirs":            {want: "allowed"},
		"a copy, long after theirs":                 {kind: input.Copy, now: "ours", want: "allowed"},
		"a copy, after a clock that is far ahead":   {kind: input.Copy, now: "ours", since: time.Hour, want: "allowed"},
		"a copy, during a clock that is behind":     {kind: input.Copy, now: "ours", overlap: true, since: -time.Hour, want: "held"},
		"a copy, overtaken before the first read":   {kind: input.Copy, now: "ours", since: time.Second, want: "held"},
		"a copy from before theirs":                 {kind: input.Copy, now: "ours", ourCopy: -time.Hour, theirCopy: -time.Minute, want: "held"},
		"a copy from before their pipe":             {kind: input.Copy, now: "ours", ourCopy: -time.Hour, since: -time.Minute, want: "held"},
		"an old copy, after an older one":           {kind: input.Copy, now: "ours", ourCopy: -time.Hour, theirCopy: -2 * time.Hour, want: "allowed"},
		"a fresh copy, after a clock that is ahead": {kind: input.Copy, now: "ours", ourCopy: -time.Second, theirCopy: time.Hour, since: time.Hour, want: "allowed"},
		"an older configuration":                    {kind: input.Commit, history: input.Older, newerCommit: true, want: "superseded"},
	} {
		t.Run(name, func(t *testing.T) {
			in := input.Input{
				Name: "the input", Value: "ours", Kind: c.kind, Copied: at(c.ourCopy),
				Reread:  func(context.Context) (string, error) { return c.now, nil },
				Compare: func(context.Context, string, string) (input.Order, error) { return c.history, nil },
			}
			theirs := RunVersion{SourceCommit: map[bool]string{true: "1", false: "2"}[c.newerCommit], Inputs: "id"}
			sets := map[string]InputSet{"id": {in.Key(): {Value: "theirs", Since: start.Add(c.since), Copied: at(c.theirCopy)}}}
			for record, state := range map[string]State{
				"cluster":     {Clusters: map[string]ClusterState{"a": {LastFullRun: theirs}}},
				"Application": {Clusters: map[string]ClusterState{"a": {LaterRuns: map[string]RunVersion{"x": theirs}}}},
				"fleet":       {SourceCommit: theirs.SourceCommit, SourceInputs: "id"},
				"shard":       {Shards: map[application.Shard]string{{Number: 1, Of: 1}: theirs.SourceCommit}, ShardInputs: map[application.Shard]string{{Number: 1, Of: 1}: "id"}},
			} {
				state.Inputs = sets
				run := Run{SourceCommit: "2", History: from2{}, Inputs: []input.Input{in}, First: FirstRead{RunStarted: start, Ended: start.Add(time.Minute)}}
				if !c.overlap {
					run.First.State = state
				}
				rendered := &Fleet{Clusters: map[string]*Cluster{"a": {Applications: map[string]*Application{"x": {}}}}}
				scope, err := run.Scope(t.Context(), &Snapshot{State: state}, groupFiles(nil, nil), rendered)
				got := strings.Repeat("allowed", len(scope.Allowed)) + strings.Repeat("superseded", len(scope.Superseded)) + strings.Repeat("held", len(scope.Held))
				if err != nil || got != c.want {
					t.Errorf("against the record of a %s: got %q, %v, want %q", record, got, err, c.want)
				}
				if _, kept := scope.State.firstRecord(in.Key(), "theirs"); kept == (c.want == "allowed") {
					t.Errorf("against the record of a %s: the state's inputs are %v", record, scope.State.Inputs)
				}
			}
		})
	}
}

func TestIsOwnMessage(t *testing.T) {
	own := "Render aaaaaaa: update web\n\nUpdate a/web\n\n" + Provenance{SourceCommit: strings.Repeat("a", 40), Version: "v1", Pins: map[string]string{"v": "b"}}.Trailers()
	for message, want := range map[string]bool{
		own: true,
		own + "Signed-off-by: A <a@example.com>\n":    true,
		"Revert \"Render aaaaaaa\"\n\n" + own:         false,
		own + "\n" + own:                              false,
		own + "(cherry picked from commit 1234567)\n": false,
		own + "\nAnd scale down.\n":                   false,
		strings.Replace(own, "aaaaaaa", "bbbbbbb", 1): false,
	} {
		if IsOwnMessage(message) != want {
			t.Errorf("want %v for %q", want, message)
		}
	}
}
