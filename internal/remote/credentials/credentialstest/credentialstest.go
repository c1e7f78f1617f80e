// Package credentialstest creates credentials for tests, and starts servers that require them.
package credentialstest

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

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
