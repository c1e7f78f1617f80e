package helm

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/repo"

	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

func TestOversizedDownloadIsRejected(t *testing.T) {
	for _, c := range []struct {
		scheme, tooLarge string
		mebibytes        int
	}{
		{"http", "/index.yaml", 256},
		{"http", "/1.0.0", 100},
		{"oci", "/v2/db/manifests/1.0.0", 100},
	} {
		site := &fakeRepository{}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != c.tooLarge {
				site.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Length", strconv.Itoa(c.mebibytes<<20+1))
		}))
		t.Cleanup(server.Close)
		db := Remote{Repository: c.scheme + strings.TrimPrefix(server.URL, "http"), Name: "db", Version: "1.0.0"}
		for _, hasSecret := range []bool{false, true} {
			p := isolatedPacker(t, cache.Folder{}, reuse.Empty())
			if hasSecret {
				p.Credentials = credentialstest.Set(t, map[string]string{"url": db.Repository, "username": "ci", "password": "hunter2"})
			}
			expectOutcome(t, p, db, "it is over the limit of "+strconv.Itoa(c.mebibytes)+" MiB")
		}
	}
}

func TestDownloadUsesHelmsTLSFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("generating keys is slow")
	}
	server := httptest.NewUnstartedServer(&fakeRepository{})
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	saved := func(text string) string {
		name := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	certificatePEM, keyPEM := credentialstest.KeyPair(t)
	certificate, key := saved(certificatePEM), saved(keyPEM)
	authority := saved(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))

	for _, c := range []struct {
		entry repo.Entry
		want  string
	}{
		{repo.Entry{CertFile: certificate, KeyFile: key, CAFile: authority}, "db-1.0.0"},
		{repo.Entry{CertFile: certificate, KeyFile: key, CAFile: certificate, InsecureSkipTLSverify: true}, "db-1.0.0"},
		{repo.Entry{CertFile: certificate, KeyFile: key}, "unknown authority"},
		{repo.Entry{CAFile: authority}, "can't get chart db"},
		{repo.Entry{CAFile: authority + ".absent"}, "the TLS files in Helm's repositories.yaml can't be used"},
	} {
		p, recorded := isolatedPacker(t, cache.Folder{}, reuse.Empty()), repo.NewFile()
		c.entry.Name, c.entry.URL = "private", server.URL
		recorded.Add(&c.entry)
		if err := recorded.WriteFile(os.Getenv("HELM_REPOSITORY_CONFIG"), 0o600); err != nil {
			t.Fatal(err)
		}
		expectOutcome(t, p, Remote{Repository: server.URL, Name: "db", Version: "1.0.0"}, c.want)
	}
}
