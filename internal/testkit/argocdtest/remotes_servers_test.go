//go:build servers && linux

package argocdtest

import (
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"k8s.io/client-go/rest"

	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// The corpus refers to these servers by fixed ports. They are free, because the tests have their own network namespace.

// serveRepositories returns a clone of the main repository. In each repository, tag v1 is the commit before "later" was added.
func serveRepositories(t *testing.T, main map[string]string) *repository {
	t.Helper()
	served, clone := t.TempDir(), &repository{dir: t.TempDir(), url: mainURL}
	for name, files := range map[string]map[string]string{"main": main, "other": readArchive(t, "other"), "escaping": readArchive(t, "escaping")} {
		r := &repository{dir: filepath.Join(served, name+".git")}
		writeFiles(t, r.dir, files)
		r.git(t, "init", "--initial-branch=main")
		r.git(t, "add", "--", ".", ":!later")
		r.git(t, "commit", "--message=First")
		r.git(t, "tag", "v1")
		r.git(t, "add", "later")
		r.git(t, "commit", "--message=Later")
	}
	servertest.Serve(t, nil, "git", "daemon", "--listen=127.0.0.1", "--base-path="+served, "--export-all", "--max-connections=0")
	servertest.Await(t, func() error {
		_, err := try(exec.Command("git", "clone", mainURL, clone.dir))
		return err
	})
	return clone
}

// serveCharts starts a Helm repository and a registry. Programs that are started afterwards trust their certificate.
func serveCharts(t *testing.T) {
	t.Helper()
	dir, mux := t.TempDir(), http.NewServeMux()
	writeFiles(t, dir, readArchive(t, "served"))
	mux.Handle("/", http.FileServer(http.Dir(dir)))
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	serverAt(t, "127.0.0.1:7080", mux).Start()
	secure := serverAt(t, "127.0.0.1:7444", mux)
	secure.StartTLS()
	writeFiles(t, dir, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))})
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "ca.pem"))

	for _, version := range []string{"1.0.0", "1.0.1", "1.1.0", "2.0.0"} {
		run(t, exec.Command("helm", "package", filepath.Join(dir, "remote"), "--version="+version, "--destination="+dir))
		run(t, exec.Command("helm", "push", filepath.Join(dir, "remote-"+version+".tgz"), "oci://127.0.0.1:7444/charts"))
	}
	run(t, exec.Command("helm", "repo", "index", dir))
}

// serveAliases makes one API server reachable at the address of each cluster in the inventory.
func serveAliases(t *testing.T, c *cluster) {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	check(t, err)
	transport, err := rest.TransportFor(c.Config)
	check(t, err)
	proxy := &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}}
	for _, address := range []string{"127.0.0.11:7443", "127.0.0.12:7443", "127.0.0.13:7443"} {
		serverAt(t, address, proxy).Start()
	}
}

// serverAt returns a server that has not been started.
func serverAt(t *testing.T, address string, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	check(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	t.Cleanup(server.Close)
	return server
}
