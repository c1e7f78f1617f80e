// Package credentialstest creates credentials for tests, and starts servers that require them.
package credentialstest

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/util/cert"

	"github.com/sluice-run/sluice/internal/remote/credentials"
)

// File writes one repo-creds Secret to a temporary file and returns its path.
func File(t testing.TB, entries map[string]string) string {
	t.Helper()
	data, _ := json.Marshal(entries) // It has only strings.
	path := filepath.Join(t.TempDir(), "secrets.yaml")
	text := "kind: Secret\nmetadata: {name: private, labels: {argocd.argoproj.io/secret-type: repo-creds}}\nstringData: " + string(data)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Set returns a Set with one repo-creds Secret.
func Set(t testing.TB, entries map[string]string) *credentials.Set {
	t.Helper()
	set, err := credentials.Load(File(t, entries))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// KeyPair returns a self-signed certificate and its key, in PEM.
func KeyPair(t testing.TB) (certificate, key string) {
	t.Helper()
	certificatePEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(certificatePEM), string(keyPEM)
}

// ServeWithClientCertificates starts a TLS server that requires a client certificate. It returns the entries of a valid Secret.
func ServeWithClientCertificates(t testing.TB, handler http.Handler) map[string]string {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate, key := KeyPair(t)
	return map[string]string{"url": server.URL, "insecure": "true", "tlsClientCertData": certificate, "tlsClientCertKey": key}
}

// StartRegistry runs docker-registry over TLS for the user ci with the password hunter2, and returns its host.
func StartRegistry(t testing.TB) string {
	t.Helper()
	host, _ := StartRegistryWithCA(t)
	return host
}

// StartRegistryWithCA is like StartRegistry, and also returns the path of the registry's CA certificate.
func StartRegistryWithCA(t testing.TB) (host, caFile string) {
	t.Helper()
	dir := t.TempDir()
	hash, _ := bcrypt.GenerateFromPassword([]byte("hunter2"), bcrypt.MinCost)
	certificate, key := KeyPair(t)
	for name, text := range map[string]string{"users": "ci:" + string(hash), "tls.crt": certificate, "tls.key": key, "config.yml": fmt.Sprintf(`{version: "0.1",
		storage: {inmemory: {}}, auth: {htpasswd: {realm: charts, path: %[1]s/users}},
		http: {addr: "127.0.0.1:0", tls: {certificate: %[1]s/tls.crt, key: %[1]s/tls.key}}}`, dir),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	server := exec.CommandContext(t.Context(), "docker-registry", "serve", filepath.Join(dir, "config.yml"))
	log, _ := server.StderrPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	listening, output := regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`), ""
	for lines := bufio.NewScanner(log); lines.Scan(); output += lines.Text() + "\n" {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return match[1], filepath.Join(dir, "tls.crt")
		}
	}
	t.Fatalf("the registry ended:\n%s", output)
	return "", ""
}
