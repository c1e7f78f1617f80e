package git_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/remote/git/repotest"
)

func openAt(t *testing.T, path string) *git.Repo {
	t.Helper()
	repo, err := git.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	return repo
}

func contentOf(t *testing.T, tree *source.Tree) map[string]string {
	t.Helper()
	reader, files := tree.Reader(), map[string]string{}
	names, err := reader.Walk(".", nil)
	for i := 0; err == nil && i < len(names); i++ {
		var content source.Content
		content, err = reader.ReadFile(names[i])
		files[names[i]] = string(content.Data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestTheWorkingTreeIsWhatACommitWouldHoldAndChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a git repository for each case")
	}
	const commit = "git add -A; git commit -q --allow-empty -m x"
	for name, change := range map[string]string{
		"edits":                    "echo new >a; rm dir/b; echo c >'dir/naïve \"c\"'; echo x >':(top)*'; echo i >ignored",
		"staged, then edited":      "echo staged >a; git add a; echo later >a; git mv dir/b moved; echo n >n; git add -N n",
		"a file replaces a folder": "rm -r dir a; echo file >dir; mkdir a; echo x >a/x",
		"a link replaces a folder": "mv dir real; ln -s real dir",
		"no longer tracked":        "echo a >>.gitignore; git rm -q --cached a",
		"ignored but tracked":      "echo i >ignored; git add -f ignored; echo j >ignored",
		"line endings":             `git config core.autocrlf input; git config core.safecrlf true; printf 'x\r\n' >a`,
		"a split index":            "git config core.splitIndex true; git update-index --split-index; echo new >a",
		"a sparse checkout":        "git sparse-checkout set --sparse-index other; echo new >a",
		"a hook":                   "echo new >a; printf '#!/bin/sh\necho >>.git/ran' >.git/hooks/post-index-change; chmod +x .git/hooks/post-index-change",
		"no commit, no index":      "rm -rf .git; git init -q",
		"during a merge": "git checkout -qb side; git rm -q a; git commit -qm side; git checkout -q main; echo ours >a; git commit -qam ours; " +
			"! git merge side",
	} {
		t.Run(name, func(t *testing.T) {
			dir := repotest.New(t)
			dir.Sh("mkdir dir; echo a >a; echo b >dir/b; echo ignored >.gitignore; " + commit)
			dir.Sh(change + "; git config core.hooksPath .git/hooks; mkdir -p below")
			before, temporary := dir.Snapshot(), t.TempDir()
			t.Setenv("TMPDIR", temporary)
			repo := openAt(t, dir.Path+"/below")
			tree, err := repo.WorkingTree(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			got := contentOf(t, tree)
			repo.Close()
			if diff := cmp.Diff(before, dir.Snapshot()); diff != "" {
				t.Errorf("the checkout changed:\n%s", diff)
			}
			if left, _ := os.ReadDir(temporary); len(left) > 0 || !tree.Dirty {
				t.Errorf("left %v behind; dirty is %v", left, tree.Dirty)
			}

			dir.Sh("git config core.safecrlf false; " + commit)
			committed, err := openAt(t, dir.Path).Tree(t.Context(), "HEAD")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(contentOf(t, committed), got); diff != "" {
				t.Errorf("-committed +read:\n%s", diff)
			}
		})
	}
}

func TestANestedRepositoryIsReportedAsASubmodule(t *testing.T) {
	dir := repotest.New(t)
	dir.Sh("echo a >a; git add a; git commit -qm a; git init -q empty; git clone -q . full; git worktree add -q linked")
	tree, err := openAt(t, dir.Path).WorkingTree(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"empty/a", "full/a", "linked/a"} {
		if _, err := tree.Reader().ReadFile(name); err == nil || !strings.Contains(err.Error(), "submodule") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	dir.Sh("echo b >linked/a")
	if tree, err = openAt(t, dir.Path+"/linked").WorkingTree(t.Context()); err != nil || contentOf(t, tree)["a"] != "b\n" {
		t.Errorf("in a linked worktree: %v", err)
	}
}

func TestOpen(t *testing.T) {
	dir := repotest.New(t)
	dir.Sh("git init -q --bare bare")
	if root := openAt(t, dir.Path+"/bare").Root; root != "" {
		t.Errorf("a bare repository has the root %q", root)
	}
	t.Setenv("GIT_CEILING_DIRECTORIES", dir.Path)
	dir.Sh("mkdir plain")
	if _, err := git.Open(t.Context(), dir.Path+"/plain"); !errors.Is(err, git.ErrNoRepository) {
		t.Errorf("got %v", err)
	}
}

func TestAMissingObjectDoesNotBreakLaterReads(t *testing.T) {
	dir := repotest.New(t)
	id, repo := dir.Sh(`printf 'a\0b' | git hash-object -w --stdin`), openAt(t, dir.Path)
	if _, err := repo.Blob(strings.Repeat("1", len(id))); err == nil {
		t.Error("a missing object was read")
	}
	if got, err := repo.Blob(id); string(got) != "a\x00b" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// SSH's ControlPersist and git's credential cache both leave such a process.
func TestAProcessLeftHoldingStderrIsNotAnError(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a timeout")
	}
	out, err := openAt(t, repotest.New(t).Path).Run(t.Context(), "-c", "alias.linger=!sleep 2 >/dev/null & echo done", "linger")
	if out != "done" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestDefaultBranchIsTheSameInEveryClone(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes several git clones")
	}
	origin := repotest.New(t)
	origin.Sh("git commit -q --allow-empty -m a; git checkout -qb trunk")
	ci, alone := origin.Clone("--depth=1 --branch=main"), origin.Clone("--branch=main")
	alone.Sh("git remote remove origin; git branch -m master")
	for i, c := range []struct{ path, want string }{{origin.Clone("").Path, "trunk"}, {ci.Path, "trunk"}, {alone.Path, "master"}} {
		if got := openAt(t, c.path).DefaultBranch(t.Context()); got != c.want {
			t.Errorf("clone %d: got %s", i, got)
		}
	}
}
