package credentials_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
	"github.com/sluice-run/sluice/internal/remote/repository"
)

// newRepository creates ROOT/private, with one file that contains "inside", and hides the user's git settings.
func newRepository(t *testing.T) (root string) {
	root = t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := filepath.Join(root, "private")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "file"), []byte("inside"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{"init", "add .", "-c user.name=ci -c user.email=ci@example.com commit -m first"} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	return root
}

func gitOverHTTP(t *testing.T) http.Handler {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + newRepository(t), "GIT_HTTP_EXPORT_ALL=1"}}
}

// fetch returns the content of the repository's file, or the error's text. It checks that no key file is left behind.
func fetch(t *testing.T, address string, secret map[string]string) string {
	t.Helper()
	options := repository.Options{Credentials: credentialstest.Set(t, secret)}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	set := repository.New(options)
	defer func() {
		set.Close()
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("%v is left behind", left)
		}
	}()
	tree, err := set.ExternalTree(t.Context(), address, "HEAD", 0)
	if err != nil {
		return err.Error()
	}
	content, err := tree.Reader().ReadFile("file")
	if err != nil {
		t.Fatal(err)
	}
	return string(content.Data)
}

func TestGitLogsInOverHTTP(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs a git server")
	}
	backend := gitOverHTTP(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "ci:it's $secret" && r.Header.Get("Authorization") != "Bearer t0ken" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "no to "+password, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	for _, secret := range []map[string]string{{"url": server.URL, "username": "ci", "password": "it's $secret"}, {"url": server.URL, "bearerToken": "t0ken"}} {
		if got := fetch(t, server.URL+"/private", secret); got != "inside" {
			t.Errorf("got %s", got)
		}
	}
	if got := fetch(t, server.URL+"/private", map[string]string{"url": server.URL, "password": "hunter2"}); !strings.Contains(got, `with the Secret "private"`) || strings.Contains(got, "hunter2") {
		t.Errorf("with a wrong password, got %s", got)
	}
}

func TestGitSendsAClientCertificate(t *testing.T) {
	if testing.Short() {
		t.Skip("it generates keys and runs a git server")
	}
	secret := credentialstest.ServeWithClientCertificates(t, gitOverHTTP(t))
	if got := fetch(t, secret["url"]+"/private", secret); got != "inside" {
		t.Errorf("got %s", got)
	}
	if got := fetch(t, secret["url"]+"/private", map[string]string{"url": secret["url"], "insecure": "true"}); !strings.Contains(got, "can't be fetched") {
		t.Errorf("without one, got %s", got)
	}
}

func TestGitSendsNoLoginToAnotherHost(t *testing.T) {
	backend := gitOverHTTP(t)
	var leaked atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			leaked.Store(true)
		}
		backend.ServeHTTP(w, r)
	}))
	defer other.Close()
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusFound)
	}))
	defer moved.Close()
	secret := map[string]string{"url": moved.URL, "password": "hunter2"}
	if got := fetch(t, moved.URL+"/private", secret); !strings.Contains(got, "302") {
		t.Errorf("with a redirect, got %s", got)
	}
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "url."+other.URL+".insteadOf")
	t.Setenv("GIT_CONFIG_VALUE_0", moved.URL)
	if got := fetch(t, moved.URL+"/private", secret); got != "inside" {
		t.Errorf("with a mirror, got %s", got)
	}
	if leaked.Load() {
		t.Error("the other host got the login")
	}
}
