package credentialstest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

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
