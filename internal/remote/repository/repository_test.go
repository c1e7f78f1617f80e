package repository

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git/repotest"
)

func TestSame(t *testing.T) {
	const url = "https://git.example.invalid/team/app.git"
	for other, want := range map[string]bool{
		"https://bot:token@GIT.example.invalid/team/app/": true,
		"git@git.example.invalid:team/app.git":            true,
		"ssh://git@git.example.invalid/team/app":          true,
		"https://git.example.invalid/team/app2.git":       false,
		"https://other.example.invalid/team/app.git":      false,
		"": false,
	} {
		if Same(url, other) != want {
			t.Errorf("%q: want %v", other, want)
		}
	}
}

func TestRevisions(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git for each of many revisions")
	}
	dir := repotest.New(t)
	commit := func(then string) string {
		return dir.Sh("git commit -q --allow-empty -m '" + then + "'; " + then + "; git rev-parse HEAD")
	}
	first := commit("git tag -am one v1.0.0; git tag both")
	second := commit("git tag v1.2.0; git branch both; git branch feature/x")
	third := commit("git tag v2.0.0")
	url := "file://" + dir.Path
	for name, options := range map[string]Options{"fetched": {}, "a clone": {Clones: []Clone{{url, dir.Clone("").Path}}}} {
		set := New(options)
		defer set.Close()
		for revision, want := range map[string]string{
			"": third, "HEAD": third, "main": third, "feature/x": second, "v1.0.0": first, "1.x": second, "refs/tags/both": first, first: first, second[:8]: second,
			"both": ruleUnknown, "gone": ruleUnknown, "3.x": ruleUnknown, "deadbeef": ruleUnknown, "--all": ruleUnknown,
		} {
			var got string
			if tree, err := set.ExternalTree(t.Context(), url, revision, 0); err != nil {
				got = finding.From(err, "").Rule
			} else {
				got = tree.Commit
			}
			if got != want {
				t.Errorf("%s, %q: got %s, want %s", name, revision, got, want)
			}
		}
	}
}

func TestABranchIsResolvedOncePerRun(t *testing.T) {
	dir, set := repotest.New(t), New(Options{})
	defer set.Close()
	want := dir.Sh("git commit -q --allow-empty -m 1; git rev-parse HEAD")
	for _, revision := range []string{"main", "main", "HEAD"} {
		if tree, err := set.ExternalTree(t.Context(), "file://"+dir.Path, revision, 0); err != nil || tree.Commit != want {
			t.Fatalf("%s: %v, %v", revision, tree, err)
		}
		dir.Sh("git commit -q --allow-empty -m later")
	}
}
