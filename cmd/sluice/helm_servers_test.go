//go:build servers

package main

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
	"github.com/sluice-run/sluice/internal/testkit/clitest"
)

// runStory runs one script of testdata/servers, with more variables and the cache folder on.
func runStory(t *testing.T, name string, variables ...string) {
	testscript.Run(t, testscript.Params{
		Files: []string{filepath.Join("..", "..", "testdata", "servers", name+".txtar")},
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".tmp", "home")
			env.Vars = append(append(env.Vars, clitest.IsolatedEnv(home)...), variables...)
			return os.MkdirAll(home, 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"commit": commitAll, "replace": replaceText, "status": expectStatus},
	})
}

func TestPrivateSources(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	root, site := t.TempDir(), http.NewServeMux()
	site.Handle("/charts/", http.FileServer(http.Dir(root)))
	site.Handle("/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ci"}})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ci" || password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
			http.Error(w, "no to "+password, http.StatusUnauthorized)
			return
		}
		site.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	registry, caFile := credentialstest.StartRegistryWithCA(t)
	runStory(t, "private_sources", "ROOT="+root, "SITE="+strings.TrimPrefix(server.URL, "http://"), "REGISTRY="+registry, "SSL_CERT_FILE="+caFile)
}

func TestLiveLookups(t *testing.T) {
	server := kubetest.Start(t)
	address, err := url.Parse(server.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	runStory(t, "lookup_live", "KUBECONFIG="+server.Kubeconfig, "CA_FILE="+server.Config.CAFile,
		"KUBERNETES_SERVICE_HOST="+address.Hostname(), "KUBERNETES_SERVICE_PORT="+address.Port())
}
