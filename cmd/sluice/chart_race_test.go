package main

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
			server.next, server.nextWhen = later.files, maker.path("released")

			repository := server.URL
			if kind == "oci" {
				host := strings.TrimPrefix(server.URL, "http://")
				repository = host + "/charts"
				maker.write("config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ci:"+chartPassword))))
				s.env = append(s.env, "HELM_REGISTRY_CONFIG="+maker.path("config.json"))
			} else {
				s.run(helm, "repo", "add", "private", server.URL, "--username", "ci", "--password", chartPassword)
			}
			s.write("apps/db.yaml", `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: db, namespace: argocd}
spec:
  project: default
  destination: {name: prod, namespace: db}
  source: {repoURL: "`+repository+`", chart: db, targetRevision: ^1.0.0}`)
			origin, rival := maker.path("origin.git"), maker.path("rival")
			s.run("git", "init", "--quiet", "--initial-branch=main")
			s.run("git", "add", "apps")
			s.run("git", "commit", "--quiet", "--message", "Start")
			s.run("git", "clone", "--quiet", "--bare", ".", origin)
			s.run("git", "clone", "--quiet", origin, rival)
			s.run("git", "remote", "add", "origin", origin)
			s.write(".git/hooks/pre-push", fmt.Sprintf("#!/bin/sh\nrm \"$0\"\nunset GIT_DIR\ntouch %q\nsluice -C %q run --push --no-cache >%q 2>&1", server.nextWhen, rival, maker.path("rival.log")))
			s.check(os.Chmod(s.path(".git/hooks/pre-push"), 0o755))

			if _, stderr, err := s.try("sluice", "run", "--push"); err != nil || !strings.Contains(stderr, "superseded by one that read chart db") {
				t.Fatalf("want the slower run to be superseded, got %v:\n%s\nThe rival said:\n%s", err, stderr, maker.read("rival.log"))
			}
			s.run("git", "-C", origin, "grep", "name: db-1.1.0", "rendered")
		})
	}
}
