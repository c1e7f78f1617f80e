package helm

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/getter"
	"k8s.io/client-go/transport"

	"github.com/sluice-run/sluice/internal/remote/download"
)

const (
	// patience is as long as Helm waits for an HTTP repository.
	patience = 2 * time.Minute
	// Helm itself reads an answer of any size into memory.
	largestArchiveMiB = 100
	largestIndexMiB   = 256

	acceptArchives = "application/gzip,application/octet-stream"
)

// getter returns what can fetch address. A downloader plugin is a program of the user's, and has no limit.
func (s *server) getter(address string, mebibytes int64) (getter.Getter, error) {
	scheme, _, _ := strings.Cut(address, ":")
	if scheme != "http" && scheme != "https" {
		return getter.All(s.settings()).ByScheme(scheme)
	}
	if helmKnowsBetter := s.secret == nil || !s.secret.HasLogin() && s.entry.Name != unnamed; helmKnowsBetter {
		return s.helmsGetter(mebibytes)
	}
	var alsoFor []string
	if s.PassCredentials {
		alsoFor = []string{address}
	}
	return secretGetter{&http.Client{Timeout: patience, Transport: download.Limit(s.secret.Transport(alsoFor...), mebibytes)}}, nil
}

// helmsGetter is Helm's own, with a limit. Given a transport, that ignores its TLS options, so they are applied here.
func (s *server) helmsGetter(mebibytes int64) (getter.Getter, error) {
	files := transport.TLSConfig{Insecure: s.entry.InsecureSkipTLSverify, CertFile: s.entry.CertFile, KeyFile: s.entry.KeyFile}
	if !files.Insecure {
		files.CAFile = s.entry.CAFile
	}
	config, err := transport.TLSConfigFor(&transport.Config{TLS: files})
	if err != nil {
		return nil, fmt.Errorf("the TLS files that Helm has for it can't be used: %w", err)
	}
	limited := download.Limit(&http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true, TLSClientConfig: config}, mebibytes)
	// Helm takes nothing but an *http.Transport, so this one hands every request on. Its empty map keeps HTTP/2 from claiming https.
	front := &http.Transport{TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{}}
	front.RegisterProtocol("http", limited)
	front.RegisterProtocol("https", limited)
	return getter.NewHTTPGetter(getter.WithTransport(front), getter.WithTimeout(patience))
}

// secretGetter stands in for Helm's, which takes keys only from files and has no tokens. It has no use for Helm's options.
type secretGetter struct{ client *http.Client }

func (g secretGetter) Get(address string, _ ...getter.Option) (*bytes.Buffer, error) {
	header := http.Header{}
	if path, _, _ := strings.Cut(address, "?"); !strings.HasSuffix(path, "/index.yaml") {
		header.Set("Accept", acceptArchives)
	}
	content, err := download.Get(context.Background(), g.client, address, header)
	if err != nil {
		return nil, fmt.Errorf("failed to fetch %s: %w", address, err)
	}
	return bytes.NewBuffer(content), nil
}
