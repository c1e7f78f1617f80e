package repository

import (
	"errors"
	"testing"

	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/git/repotest"
)

// One revision has a submodule at lib/app, and the checked-out one has something else there, which must not be read in its place.
func TestOnlyWhatGitCheckedOutPassesForASubmodule(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes several repositories")
	}
	other := repotest.New(t)
	commit := other.Sh("git init -q app; cd app; echo private >notes; git add notes; git commit -q -m notes; git rev-parse HEAD")
	app := other.Path + "/app"
	for name, test := range map[string]struct {
		setup  string
		isRead bool
	}{
		"a checked-out submodule": {"git clone -q " + app + " lib/app", true},
		"a bare repository":       {"git clone -q --bare " + app + " lib/app", false},
		"a link to a clone":       {"ln -s " + app + " lib/app", false},
		"a link on the way":       {"rmdir lib; ln -s " + other.Path + " lib", false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repotest.New(t)
			pinned := dir.Sh("git config -f .gitmodules submodule.app.path lib/app; git config -f .gitmodules submodule.app.url " + app +
				"; git add .gitmodules; git update-index --add --cacheinfo 160000," + commit + ",lib/app; git commit -q -m submodule; git rev-parse HEAD")
			dir.Sh("git rm -q --cached lib/app; git commit -q -m other; mkdir lib; " + test.setup)

			const url = "https://git.example.invalid/ops.git"
			set := New(Options{Clones: []Clone{{url, dir.Path}}, OwnURL: "https://git.example.invalid/own.git", Offline: true, Publishing: true, Trust: func(a trust.Access) error {
				if a.Name != dir.Path {
					return errors.New("it is not merged")
				}
				return nil
			}})
			defer set.Close()
			tree, err := set.ExternalTree(t.Context(), url, pinned, 0)
			if err != nil {
				t.Fatal(err)
			}
			full, err := set.WithSubmodules(t.Context(), nil, tree)
			if err != nil {
				t.Fatal(err)
			}
			_, err = full.Tree.Reader().ReadFile("lib/app/notes")
			isRefused := len(full.Failures) == 1 && full.Failures[0].Rule == trust.RuleAccess
			if (err == nil) != test.isRead || isRefused == test.isRead {
				t.Errorf("reading the submodule gave %v, with the findings %v", err, full.Failures)
			}
		})
	}
}
