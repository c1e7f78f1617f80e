package helmtest

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (s *scratch) expectSays(want string, succeeds bool, args ...string) {
	s.Helper()
	if stdout, stderr, err := s.Try("sluice", args...); (err == nil) != succeeds || !strings.Contains(stdout+stderr, want) {
		s.Fatalf("sluice %s: want %q and success %v, got %v:\n%s%s", args, want, succeeds, err, stdout, stderr)
	}
}

func (s *scratch) only(pattern string) string {
	s.Helper()
	matches, _ := filepath.Glob(s.Path(pattern))
	if len(matches) != 1 {
		s.Fatalf("%s matches %v", pattern, matches)
	}
	return matches[0]
}

func applicationWith(name, source string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s}\nspec:\n  project: default\n"+
		"  destination: {name: in-cluster, namespace: %[1]s}\n  source: {%s}\n", name, source)
}

// TestVendorCharts has a chart come each way that one can: as a source over HTTP and OCI, as a dependency, and in a kustomization.
func TestVendorCharts(t *testing.T) {
	t.Parallel()
	helm, server, maker, s := realHelm(t), newChartServer(t), newScratch(t), newScratch(t)
	server.files["/values.yaml"] = "a: b\n"
	server.release(maker, helm, "1.0.0")
	host := strings.TrimPrefix(server.URL, "http://")
	maker.Write("config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ci:"+chartPassword))))
	s.Env = append(s.Env, "HELM_REGISTRY_CONFIG="+maker.Path("config.json"))
	s.Exec(helm, "repo", "add", "private", server.URL, "--username", "ci", "--password", chartPassword)

	const own = "repoURL: 'https://git.example.invalid/own.git', "
	values := "http://ci:" + chartPassword + "@" + host + "/values.yaml?token=" + chartPassword
	s.Write("sluice.hcl", `variable "repo_url" { default = "https://git.example.invalid/own.git" }`+"\n"+`variable "kustomize_build_options" { default = "--enable-helm" }`)
	s.Write("apps.yaml", applicationWith("http", "repoURL: '"+server.URL+"', chart: db, targetRevision: 1.x, helm: {valueFiles: ['"+values+"']}")+
		applicationWith("oci", "repoURL: '"+host+"/charts', chart: db, targetRevision: 1.0.0")+
		applicationWith("wrapper", own+"path: wrapper")+applicationWith("overlay", own+"path: overlay")+applicationWith("generated", own+"path: generated"))
	s.Write("wrapper/Chart.yaml", "apiVersion: v2\nname: wrapper\nversion: 1.0.0\ndependencies:\n- {name: db, version: ^1.0.0, repository: '"+server.URL+"'}")
	s.Write("overlay/kustomization.yaml", "helmCharts: [{name: db, version: 1.0.0, repo: '"+server.URL+"'}]")
	s.Write("generated/kustomization.yaml", "generators: [db.yaml]")
	s.Write("generated/db.yaml", "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: db}, name: db, version: ~1.0.0, repo: '"+server.URL+"'}")
	s.Write(".gitignore", "*.tgz\n")
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	s.expectSays("can't get chart db 1.0.0", false, "render", "--offline")
	online := s.Exec("sluice", "render")

	s.expectSays("Vendored 3 items", true, "vendor")
	lock := s.Read("sluice.lock")
	if strings.Contains(lock, chartPassword) {
		t.Errorf("the lock has a password:\n%s", lock)
	}
	// Both version ranges stay locked, even when other things are resolved again.
	server.release(maker, helm, "1.1.0")
	server.takeDownloads()
	s.expectSays("up to date", true, "vendor", "--check")
	for _, flag := range []string{"--no-cache", "--offline"} {
		if got := s.Exec("sluice", "render", "--no-cache", flag); got != online || server.takeDownloads() > 0 {
			t.Errorf("with %s it downloaded, or rendered:\n%s", flag, got)
		}
	}

	// An update invalidates cached results, although 1.0.0 stays vendored for the other Applications.
	s.expectSays("chart db 1.1.0 from "+server.URL+", for 1.x, ^1.0.0", true, "vendor", "--update")
	for app, version := range map[string]string{"http": "1.1.0", "wrapper": "1.1.0", "overlay": "1.0.0", "generated": "1.0.0", "oci": "1.0.0"} {
		s.expectVersion(app, version, "--offline")
	}

	// A modified copy holds the Applications that need it, even if their results are cached.
	s.Exec("sluice", "render")
	s.Check(os.WriteFile(s.only(".sluice-vendor/db-1.1.0-*"), []byte(maker.Read("site/db-1.0.0.tgz")), 0o644))
	result := s.Report("check")
	if len(result.Held()) != 2 || result.Findings[0].Rule != "vendor-digest" {
		t.Errorf("want http and wrapper held for a digest, got %+v", result)
	}
	s.expectSays("out of date", false, "vendor", "--check")
	s.expectSays("restore  chart db 1.1.0", true, "vendor")

	// The server's chart of the same version is not used instead.
	lock = s.Read("sluice.lock")
	server.mu.Lock()
	server.files["/db-1.1.0.tgz"], server.files["/values.yaml"] = server.files["/db-1.0.0.tgz"], "a: c\n"
	server.mu.Unlock()
	s.expectSays("has been replaced at its source", false, "vendor", "--update")
	s.Check(os.Remove(s.only(".sluice-vendor/values.yaml-*")))
	s.expectSays("vendor-stale", false, "render")
	s.expectSays("values.yaml has been replaced at its source", false, "vendor")
	if s.Read("sluice.lock") != lock {
		t.Error("a vendor that failed changed the lock")
	}
}
