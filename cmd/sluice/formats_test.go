package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/report"
)

// These tests open the files in testdata/formats, which an earlier release wrote. They don't depend on the wording of messages.

const (
	storedSourceCommit = "ca82fed6b13d86f2d0ffb290c706940f95a971c0"
	storedPinCommit    = "b18b18d8713ce36c35cd2df980f5811b0ce3d981"
	storedBranchCommit = "8ed692628da342c34000985025bb1896d2669bc9"
	storedStateCommit  = "bed63784fa291ff093804c4e353483885ad7920f"
	storedStateRef     = "refs/sluice/state/rendered"

	stateBranch = "refs/heads/sluice-state/rendered"
)

// storedRepo is a repository made from the files in testdata/formats.
type storedRepo struct{ *scratch }

func storedPath(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "testdata", "formats", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func newStoredRepo(t *testing.T) storedRepo {
	t.Parallel()
	s := storedRepo{newScratch(t)}
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	return s
}

// importStoredBranch returns the source repository with its published branch and state.
func importStoredBranch(t *testing.T) storedRepo {
	s := newStoredRepo(t)
	for _, name := range []string{"source.fast-export", "branch.fast-export"} {
		stream, err := os.Open(storedPath(t, name))
		s.Check(err)
		cmd := exec.CommandContext(t.Context(), "git", "fast-import", "--quiet")
		cmd.Dir, cmd.Env, cmd.Stdin = s.Dir, s.Env, stream
		s.Check(cmd.Run())
		s.Check(stream.Close())
	}
	s.Exec("git", "reset", "--quiet", "--hard")
	s.expect("imported commits", s.gitWords("rev-parse", "main", "v1", "rendered", storedStateRef),
		storedSourceCommit, storedPinCommit, storedBranchCommit, storedStateCommit)
	return s
}

func (s storedRepo) gitWords(args ...string) []string {
	s.Helper()
	return strings.Fields(s.Exec("git", args...))
}

func (s storedRepo) expect(what string, got []string, want ...string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

// expectBranchChanges compares the branch with the stored one. want alternates git's status letters and paths.
func (s storedRepo) expectBranchChanges(want ...string) {
	s.Helper()
	s.expect("changes to the branch", s.gitWords("diff", "--name-status", "--no-renames", storedBranchCommit, "rendered"), want...)
}

// sluice runs a command offline, checks its exit status and returns its report.
func (s storedRepo) sluice(wantStatus int, args ...string) (r report.Report) {
	s.Helper()
	stdout, stderr, err := s.Try("sluice", append(args, "--offline", "--report", "-")...)
	if wantStatus == 0 && err != nil || wantStatus != 0 && fmt.Sprint(err) != fmt.Sprint("exit status ", wantStatus) {
		s.Fatalf("sluice %s: got %v, want exit status %d\n%s", args, err, wantStatus, stderr)
	}
	s.Check(json.Unmarshal([]byte(stdout), &r))
	return r
}

// expectRules ignores schema-missing, which the parent's Argo CD objects always raise.
func (s storedRepo) expectRules(r report.Report, want ...string) {
	s.Helper()
	var rules []string
	for _, f := range r.Findings {
		if f.Rule != "schema-missing" {
			rules = append(rules, f.Rule)
		}
	}
	slices.Sort(rules)
	s.expect("rules", slices.Compact(rules), want...)
}

func (s storedRepo) expectWithStatus(r report.Report, status string, want ...string) {
	s.Helper()
	var names []string
	for _, app := range r.Applications {
		if string(app.Status) == status {
			names = append(names, app.Name)
		}
	}
	slices.Sort(names)
	s.expect(status+" Applications", names, want...)
}

// state returns state.json without the input digests, which differ between builds, and the fields that a later release adds.
func (s storedRepo) state(revision string) (state map[string]any) {
	s.Helper()
	s.Check(json.Unmarshal([]byte(s.Exec("git", "show", revision+":state.json")), &state))
	for _, cluster := range state["clusters"].(map[string]any) {
		for _, app := range cluster.(map[string]any)["applications"].(map[string]any) {
			for _, field := range []string{"input_digest", "values_digest", "spec_digest", "file"} {
				delete(app.(map[string]any), field)
			}
		}
	}
	return state
}

func TestStoredBranchGetsNoNewCommit(t *testing.T) {
	s := importStoredBranch(t)
	r := s.sluice(0, "run")
	s.expectRules(r)
	// Cache records of another build are ignored.
	s.expectWithStatus(r, "rendered", "blue", "child", "green", "lifecycle-east", "parent", "web-east", "web-hub", "web-west")
	s.expect("the branch", s.gitWords("rev-parse", "rendered"), storedBranchCommit)
	if got, want := s.state(stateBranch), s.state(storedStateCommit); !reflect.DeepEqual(got, want) {
		t.Errorf("the state changed:\n got: %v\nwant: %v", got, want)
	}
	s.expect("the clone's old ref", s.gitWords("for-each-ref", storedStateRef))
}

// publishStoredBranch gives the repository an origin that has the stored branch and state, and deletes its own.
func publishStoredBranch(t *testing.T) (s storedRepo, origin string) {
	s, origin = importStoredBranch(t), filepath.Join(t.TempDir(), "origin.git")
	s.Exec("git", "clone", "--quiet", "--mirror", ".", origin)
	s.Exec("git", "remote", "add", "origin", origin)
	s.Exec("git", "update-ref", "-d", storedStateRef)
	s.Exec("git", "branch", "--delete", "--force", "rendered")
	return s, origin
}

func TestStoredStateMovesToItsBranch(t *testing.T) {
	s, origin := publishStoredBranch(t)
	before := s.gitWords("ls-remote", "origin")
	s.expectRules(s.sluice(0, "check"))
	s.expectRules(s.sluice(0, "run", "--push", "--dry-run"))
	s.expect("origin after commands that only read", s.gitWords("ls-remote", "origin"), before...)

	s.expectRules(s.sluice(0, "run", "--push", "--revision", storedPinCommit), "publish-superseded")
	s.expect("origin's branch and state", s.gitWords("-C", origin, "rev-parse", "rendered", stateBranch), storedBranchCommit, storedStateCommit)
	// The release that wrote the state stops at a later version.
	s.expect("the old ref", s.gitWords("-C", origin, "show", storedStateRef+":state.json"), `{"version":3,"moved_to":"sluice-state/rendered"}`)

	s.expectRules(s.sluice(0, "run", "--push"))
	s.expect("origin's branch", s.gitWords("-C", origin, "rev-parse", "rendered"), storedBranchCommit)
	if got, want := s.state(stateBranch), s.state(storedStateCommit); !reflect.DeepEqual(got, want) {
		t.Errorf("the state changed:\n got: %v\nwant: %v", got, want)
	}

	// The old state doesn't come back in place of a deleted one.
	s.Exec("git", "push", "--quiet", "origin", ":"+stateBranch)
	s.sluice(0, "run", "--push")
	if slices.Contains(s.gitWords("-C", origin, "rev-list", stateBranch), storedStateCommit) {
		t.Error("the new state was built on the old one")
	}
}

func TestStoredStateMovesAlthoughItsRefIsRefused(t *testing.T) {
	s, origin := publishStoredBranch(t)
	s.Exec("git", "-C", origin, "config", "receive.hideRefs", "refs/sluice")
	s.expectRules(s.sluice(0, "run", "--push"), "publish-state")
	s.expect("origin's branch and old ref", s.gitWords("-C", origin, "rev-parse", "rendered", storedStateRef), storedBranchCommit, storedStateCommit)

	// The old ref lacks the run of the revert, which changed no file.
	s.Write("colors/blue/blue.yaml", strings.Replace(s.Read("colors/blue/blue.yaml"), "dark", "light", 1))
	s.Exec("git", "commit", "--quiet", "--all", "--message", "Change blue")
	s.Exec("git", "revert", "--no-edit", "HEAD")
	s.Exec("git", "push", "--quiet", "origin", "main")
	s.sluice(0, "run", "--push")
	s.Exec("git", "push", "--quiet", "origin", ":"+stateBranch)
	s.expectRules(s.sluice(0, "run", "--push", "--revision", "HEAD~"), "publish-state", "publish-superseded")
	s.expect("origin's branch", s.gitWords("-C", origin, "rev-parse", "rendered"), storedBranchCommit)
}

// The host applies its rules for branches to the old state's commits too.
func TestStoredStateMovesAlthoughItsHistoryIsRefused(t *testing.T) {
	s, origin := publishStoredBranch(t)
	hook := fmt.Sprintf("#!/bin/sh\n[ $1 != %s ] || ! git merge-base --is-ancestor %s $3\n", stateBranch, storedStateCommit)
	s.Exec("sh", "-c", `mkdir -p "$1" && printf %s "$2" >"$1/update" && chmod 755 "$1/update"`, "sh", filepath.Join(origin, "hooks"), hook)
	s.expectRules(s.sluice(0, "run", "--push", "--revision", storedPinCommit), "publish-superseded")
	s.expect("changes to the state", s.gitWords("-C", origin, "diff", "--name-only", storedStateCommit, stateBranch))
	s.expectRules(s.sluice(0, "run", "--push"))
	s.expect("origin's branch", s.gitWords("-C", origin, "rev-parse", "rendered"), storedBranchCommit)
}

// A job of the earlier release may write its ref after the state branch was made from it.
func TestStoredStateCountsAfterItHasMoved(t *testing.T) {
	s, origin := publishStoredBranch(t)
	s.Exec("git", "-C", origin, "update-ref", "-d", storedStateRef)
	s.Exec("git", "-C", origin, "branch", "--delete", "--force", "rendered")
	s.sluice(0, "run", "--push", "--allow-off-branch", "--revision", storedPinCommit)
	s.Exec("git", "-C", origin, "update-ref", storedStateRef, storedStateCommit)
	for range 2 {
		s.expectRules(s.sluice(0, "run", "--push", "--revision", storedPinCommit), "publish-superseded")
	}
}

func TestStoredBranchGetsSourceTypesWithoutTheCache(t *testing.T) {
	s := importStoredBranch(t)
	s.expectRules(s.sluice(0, "run", "--no-cache"))
	s.expect("files whose sources have a type", s.gitWords("grep", "--name-only", "-F", `include: "*"`, "rendered", "--", "*/parent*"),
		"rendered:argocd/clusters/in-cluster/parent.yaml", "rendered:clusters/in-cluster/parent/manifest.yaml")
}

func (s storedRepo) publishLightBlue() {
	s.Helper()
	s.Write("colors/blue/blue.yaml", strings.Replace(s.Read("colors/blue/blue.yaml"), "dark", "light", 1))
	s.Exec("git", "commit", "--quiet", "--all", "--message", "Change blue")
	s.expectRules(s.sluice(0, "run"))
}

// The parent is synced by hand, and the stored state doesn't show whether its child's spec has changed.
func TestStoredBranchKeepsAChangeBehindItsGate(t *testing.T) {
	s := importStoredBranch(t)
	s.publishLightBlue()
	s.expectBranchChanges("A", "clusters/in-cluster/blue/_kept.yaml", "A", "clusters/in-cluster/blue@c1f40bea896b/manifest.yaml", "M", "clusters/in-cluster/parent/manifest.yaml")
}

func TestStoredBranchUpdatesOnlyWhatChanged(t *testing.T) {
	s := importStoredBranch(t)
	s.expectRules(s.sluice(0, "run"))
	s.publishLightBlue()
	s.expectBranchChanges("M", "clusters/in-cluster/blue/manifest.yaml")
	s.expect("the new commit's parent", s.gitWords("rev-parse", "rendered^"), storedBranchCommit)
	if manifest := s.Exec("git", "show", "rendered:clusters/in-cluster/blue/manifest.yaml"); !strings.Contains(manifest, "shade: light") {
		t.Errorf("the change is missing from:\n%s", manifest)
	}
}

func TestStoredBranchNeedsConsentForRemovals(t *testing.T) {
	for name, c := range map[string]struct {
		file, text, app string
		changes         []string
	}{
		"a lifecycle Application": {
			"fleet/east.yaml", "hub: hub\n", "lifecycle-east",
			[]string{"D", "argocd/clusters/east/lifecycle-east.yaml", "D", "clusters/east/lifecycle-east/manifest.yaml"},
		},
		"an Application of a set that never deletes": {
			"parent/colors.yaml", ", {color: green}", "green",
			[]string{"A", "clusters/in-cluster/green/_kept.yaml", "M", "clusters/in-cluster/parent/manifest.yaml"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := importStoredBranch(t)
			s.Write(c.file, strings.Replace(s.Read(c.file), c.text, "", 1))
			s.Exec("git", "commit", "--quiet", "--all", "--message", "Remove "+c.app)

			r := s.sluice(1, "run")
			s.expectRules(r, "publish-removal")
			s.expectWithStatus(r, "held", c.app)
			s.expectBranchChanges()

			s.expectWithStatus(s.sluice(0, "run", "--allow-removal"), "removed", c.app)
			s.expectBranchChanges(c.changes...)
		})
	}
}

func TestStoredBranchSupersedesAnOlderCommit(t *testing.T) {
	s := importStoredBranch(t)
	s.expectRules(s.sluice(0, "run", "--revision", storedPinCommit), "publish-superseded")
	s.expect("the branch and its state", s.gitWords("rev-parse", "rendered", stateBranch), storedBranchCommit, storedStateCommit)

	// Without the state, the order comes from the trailer of the branch's last commit.
	s.Exec("git", "update-ref", "-d", stateBranch)
	s.expectRules(s.sluice(0, "run", "--revision", storedPinCommit), "publish-superseded")
	s.expectBranchChanges()
}

func TestStoredRecordIsReproduced(t *testing.T) {
	s, record := importStoredBranch(t), storedPath(t, "record.json")
	// The commit itself passes, so the error can only come from the files in the record.
	r := s.sluice(1, "reproduce", record, "--record", "rerun.json")
	s.expectRules(r, "schema-wrong-type")
	s.expectWithStatus(r, "held", "web-east", "web-hub")

	var rerun struct{ Variables map[string]string }
	s.Check(json.Unmarshal([]byte(s.Read("rerun.json")), &rerun))
	if got := rerun.Variables["kube_version"]; got != "1.33.0" {
		t.Errorf("the rerun has kube_version %q, want the recorded 1.33.0", got)
	}
	s.expectWithStatus(s.sluice(0, "reproduce", record, "--working-tree"), "held")
}

func TestStoredLockWorksOffline(t *testing.T) {
	s := newStoredRepo(t)
	s.Check(os.CopyFS(s.Dir, os.DirFS(storedPath(t, "lock"))))
	s.expect("objects", s.ObjectsIn(s.Exec("sluice", "render", "--offline")),
		`{"apiVersion":"v1","data":{"from":"git"},"kind":"ConfigMap","metadata":{"name":"base"}}`,
		`{"apiVersion":"v1","data":{"size":"large","version":"1.2.0"},"kind":"ConfigMap","metadata":{"name":"db"}}`)
	// This passes only if vendoring again would produce the same entries and digests.
	s.Exec("sluice", "vendor", "--check", "--offline")

	s.Write(".sluice-vendor/db-1.2.0-b7173188d06d.tgz", "altered")
	r := s.sluice(1, "check")
	s.expectRules(r, "vendor-digest")
	s.expectWithStatus(r, "held", "db")
}
