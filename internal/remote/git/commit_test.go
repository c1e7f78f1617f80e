package git_test

import (
	"testing"

	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/git/repotest"
)

func TestLogFollowsAncestryNotTimestamps(t *testing.T) {
	for name, date := range map[string]string{"the same second": "2026-01-02T00:00:00Z", "a slow clock": "2026-01-01T00:00:00Z"} {
		dir := repotest.New(t)
		want := dir.Sh(`export GIT_COMMITTER_DATE=2026-01-02T00:00:00Z
			git commit -q --allow-empty -m 'Mark: first'
			git checkout -q -b next
			GIT_COMMITTER_DATE=` + date + ` git commit -q --allow-empty -m 'Mark: second'
			git checkout -q main
			git merge -q --no-ff --no-edit next
			git rev-parse next`)
		repo, err := git.Open(t.Context(), dir.Path)
		if err != nil {
			t.Fatal(err)
		}
		defer repo.Close()
		if got, err := repo.Log(t.Context(), "--no-merges", "main"); err != nil || got[len(got)-1].ID != want {
			t.Errorf("with %s: got %v, %v; want the second commit last", name, got, err)
		}
	}
}
