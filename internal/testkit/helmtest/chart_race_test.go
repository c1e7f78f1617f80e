package helmtest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
)

// Git's pre-push hook starts a rival, and the chart gets a new version just before that.
func TestRaceOverChartRange(t *testing.T) {
	for _, kind := range []string{"http", "oci"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			helm, server, maker, s := realHelm(t), newChartServer(t), newScratch(t), newScratch(t)
			server.release(maker, helm, "1.0.0")
			later := &chartServer{files: maps.Clone(server.files)}
			later.release(maker, helm, "1.1.0")
			server.next, server.nextWhen = later.files, maker.Path("released")

			repository := server.URL
			if kind == "oci" {
				host := strings.TrimPrefix(server.URL, "http://")
				repository = host + "/charts"
				maker.Write("config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ci:"+chartPassword))))
				s.Env = append(s.Env, "HELM_REGISTRY_CONFIG="+maker.Path("config.json"))
			} else {
				s.Exec(helm, "repo", "add", "private", server.URL, "--username", "ci", "--password", chartPassword)
			}
			s.Write("apps/db.yaml", `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: db, namespace: argocd}
spec:
  project: default
  destination: {name: prod, namespace: db}
  source: {repoURL: "`+repository+`", chart: db, targetRevision: ^1.0.0}`)
			origin, rival := maker.Path("origin.git"), maker.Path("rival")
			s.Exec("git", "init", "--quiet", "--initial-branch=main")
			s.Exec("git", "add", "apps")
			s.Exec("git", "commit", "--quiet", "--message", "Start")
			s.Exec("git", "clone", "--quiet", "--bare", ".", origin)
			s.Exec("git", "clone", "--quiet", origin, rival)
			s.Exec("git", "remote", "add", "origin", origin)
			s.Write(".git/hooks/pre-push", fmt.Sprintf("#!/bin/sh\nrm \"$0\"\nunset GIT_DIR\ntouch %q\nsluice -C %q run --push --no-cache >%q 2>&1", server.nextWhen, rival, maker.Path("rival.log")))
			s.Check(os.Chmod(s.Path(".git/hooks/pre-push"), 0o755))

			if _, stderr, err := s.Try("sluice", "run", "--push"); err != nil || !strings.Contains(stderr, "superseded by one that read chart db") {
				t.Fatalf("want the slower run to be superseded, got %v:\n%s\nThe rival said:\n%s", err, stderr, maker.Read("rival.log"))
			}
			s.Exec("git", "-C", origin, "grep", "name: db-1.1.0", "rendered")
		})
	}
}
