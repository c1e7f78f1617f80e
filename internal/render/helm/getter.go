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
	// downloadTimeout is Helm's own timeout for an HTTP repository.
	downloadTimeout = 2 * time.Minute
	// Helm itself has no size limit, and reads the whole response into memory.
	maxArchiveMiB = 100
	maxIndexMiB   = 256

	acceptArchives = "application/gzip,application/octet-stream"
)

// getter returns a client for address that limits the response size. The limit doesn't apply to Helm downloader plugins.
func (c *repoClient) getter(address string, mebibytes int64) (getter.Getter, error) {
	scheme, _, _ := strings.Cut(address, ":")
	if scheme != "http" && scheme != "https" {
		return getter.All(c.settings()).ByScheme(scheme)
	}
	if useHelmCredentials := c.secret == nil || !c.secret.HasLogin() && c.entry.Name != unnamed; useHelmCredentials {
		return c.helmGetter(mebibytes)
	}
	var alsoFor []string
	if c.PassCredentials {
		alsoFor = []string{address}
	}
	return secretGetter{&http.Client{Timeout: downloadTimeout, Transport: download.Limit(c.secret.Transport(alsoFor...), mebibytes)}}, nil
}

// helmGetter is Helm's HTTP getter with a size limit. Helm ignores its TLS options when passed a transport, so they are applied here.
func (c *repoClient) helmGetter(mebibytes int64) (getter.Getter, error) {
	files := transport.TLSConfig{Insecure: c.entry.InsecureSkipTLSverify, CertFile: c.entry.CertFile, KeyFile: c.entry.KeyFile}
	if !files.Insecure {
		files.CAFile = c.entry.CAFile
	}
	config, err := transport.TLSConfigFor(&transport.Config{TLS: files})
	if err != nil {
		return nil, fmt.Errorf("the TLS files in Helm's repositories.yaml can't be used: %w", err)
	}
	limited := download.Limit(&http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true, TLSClientConfig: config}, mebibytes)
	// Helm only accepts an *http.Transport, so this one forwards every request. The empty map stops HTTP/2 from registering https.
	front := &http.Transport{TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{}}
	front.RegisterProtocol("http", limited)
	front.RegisterProtocol("https", limited)
	return getter.NewHTTPGetter(getter.WithTransport(front), getter.WithTimeout(downloadTimeout))
}

// secretGetter replaces Helm's getter, which reads keys only from files and doesn't support tokens. It ignores Helm's options.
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
