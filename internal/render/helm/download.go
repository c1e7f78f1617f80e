package helm

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/getter"
	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"
	"k8s.io/client-go/transport"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/remote/download"
)

// unnamed is the placeholder name of a repository that is not in Helm's repositories.yaml.
const unnamed = "unnamed"

// downloader holds Helm's settings and the repository indexes that have been downloaded.
type downloader struct {
	settings func() *cli.EnvSettings
	indexes  memo.Map[downloadKey, *repo.IndexFile]
}

func newDownloader() *downloader { return &downloader{settings: sync.OnceValue(cli.New)} }

// repoClient talks to one repository or registry, for one attempt to download one chart.
type repoClient struct {
	*downloader
	downloadKey
	// lifetime ends the requests, because Helm's getters take no context.
	lifetime context.Context
	// entry is what `helm repo add` recorded, or else just the URL.
	entry *repo.Entry
	// secret is Argo CD's repository Secret, or nil. If it has a login, Helm's own credentials are not used.
	secret *credentials.Credential
	// login is set only in a worker, which doesn't have the files that Helm would read it from.
	login auth.Credential
	trust trust.Check
}

func repositoryAlias(repository string) (string, bool) {
	if name, ok := strings.CutPrefix(repository, "@"); ok {
		return name, true
	}
	return strings.CutPrefix(repository, "alias:")
}

// repoClient looks up a chart's repository in Argo CD's Secrets and Helm's settings. It makes no network request.
func (p *Packer) repoClient(r Remote, attempt int) (*repoClient, error) {
	file, err := repo.LoadFile(p.downloader.settings().RepositoryConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("can't read Helm's repositories.yaml")
	}
	alias, isAlias := repositoryAlias(r.Repository)
	c := &repoClient{downloader: p.downloader, lifetime: p.lifetime, trust: p.Trust, downloadKey: downloadKey{r, attempt}, entry: &repo.Entry{Name: unnamed, URL: r.Repository}}
	if isAlias {
		c.entry.URL = p.Credentials.URLOf(alias)
	}
	for _, entry := range file.Repositories {
		if entry != nil && (c.entry.URL == "" && entry.Name == alias || strings.TrimRight(entry.URL, "/") == strings.TrimRight(c.entry.URL, "/")) {
			c.entry = entry
			break
		}
	}
	if c.entry.URL == "" {
		return nil, fmt.Errorf("no repository is named %q", alias)
	}
	c.secret = p.Credentials.For(c.entry.URL)
	return c, nil
}

// newestVersion returns the highest version in a range, or the digest that a tag such as latest points to.
func (c *repoClient) newestVersion() (string, error) {
	if registry.IsOCI(c.entry.URL) {
		return withRegistry(c, c.newestInRegistry)
	}
	found, err := c.findInIndex()
	if err != nil {
		return "", err
	}
	return found.Version, nil
}

// fetch returns the chart's archive, or the newest matching version if resolve is true.
func (c *repoClient) fetch(resolve bool) (content []byte, err error) {
	switch {
	case resolve:
		var version string
		version, err = c.newestVersion()
		content = []byte(version)
	case registry.IsOCI(c.entry.URL):
		content, err = withRegistry(c, c.pull)
	default:
		content, err = c.get()
	}
	return content, c.secret.Explain(err)
}

func (c *repoClient) get() ([]byte, error) {
	found, err := c.findInIndex()
	if err != nil {
		return nil, err
	}
	address, err := repo.ResolveReferenceURL(c.entry.URL, found.URLs[0])
	if err != nil {
		return nil, err
	}
	client, err := c.getter(address, maxArchiveMiB)
	if err != nil {
		return nil, err
	}
	// WithURL makes Helm send the credentials only to the repository's host, and not to another host that the index links to.
	archive, err := client.Get(address,
		getter.WithURL(c.entry.URL),
		getter.WithBasicAuth(c.entry.Username, c.entry.Password),
		getter.WithPassCredentialsAll(c.entry.PassCredentialsAll || c.PassCredentials),
		getter.WithTLSClientConfig(c.entry.CertFile, c.entry.KeyFile, c.entry.CAFile),
		getter.WithInsecureSkipVerifyTLS(c.entry.InsecureSkipTLSverify),
		getter.WithAcceptHeader(acceptArchives))
	if err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

func (c *repoClient) findInIndex() (*repo.ChartVersion, error) {
	index, err := c.indexes.Get(downloadKey{Remote{Repository: strings.TrimRight(c.entry.URL, "/")}, c.attempt}, c.index)
	if err != nil {
		return nil, err
	}
	found, err := index.Get(c.Name, c.Version)
	if err == nil && len(found.URLs) == 0 {
		return nil, errors.New("the repository's index has no URL for this version")
	}
	return found, err
}

func (c *repoClient) index() (*repo.IndexFile, error) {
	client, err := c.getter(c.entry.URL, maxIndexMiB)
	if err != nil {
		return nil, err
	}
	remote := &repo.ChartRepository{Config: c.entry, Client: client}
	if remote.CachePath, err = os.MkdirTemp("", "sluice-index-"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(remote.CachePath) }()
	file, err := remote.DownloadIndexFile()
	if err != nil {
		return nil, err
	}
	return repo.LoadIndexFile(file)
}

const (
	// Helm itself has no size limit, and reads the whole response into memory.
	maxArchiveMiB = 100
	maxIndexMiB   = 256

	acceptArchives = "application/gzip,application/octet-stream"
)

// getter returns a client for address that limits the response size. The limit doesn't apply to Helm downloader plugins.
func (c *repoClient) getter(address string, mebibytes int64) (getter.Getter, error) {
	scheme, _, _ := strings.Cut(address, ":")
	if scheme != "http" && scheme != "https" {
		plugin, err := getter.All(c.settings()).ByScheme(scheme)
		if err == nil && trust.MayBeLocal(address) {
			err = c.trust.Allow(trust.Access{Kind: trust.Repository, Name: c.entry.URL})
		}
		return plugin, err
	}
	if useHelmCredentials := c.secret == nil || !c.secret.HasLogin() && c.entry.Name != unnamed; useHelmCredentials {
		return c.helmGetter(mebibytes)
	}
	var alsoFor []string
	if c.PassCredentials {
		alsoFor = []string{address}
	}
	return secretGetter{download.Client(c.lifetime, c.secret.Transport(alsoFor...), mebibytes)}, nil
}

// helmGetter is Helm's HTTP getter with a size limit and retries. Helm ignores its TLS options when passed a transport, so they are applied here.
func (c *repoClient) helmGetter(mebibytes int64) (getter.Getter, error) {
	files := transport.TLSConfig{Insecure: c.entry.InsecureSkipTLSverify, CertFile: c.entry.CertFile, KeyFile: c.entry.KeyFile}
	if !files.Insecure {
		files.CAFile = c.entry.CAFile
	}
	config, err := transport.TLSConfigFor(&transport.Config{TLS: files})
	if err != nil {
		return nil, fmt.Errorf("the TLS files in Helm's repositories.yaml can't be used: %w", err)
	}
	limited := download.Client(c.lifetime, &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true, TLSClientConfig: config}, mebibytes).Transport
	// Helm only accepts an *http.Transport, so this one forwards every request. The empty map stops HTTP/2 from registering https.
	front := &http.Transport{TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{}}
	front.RegisterProtocol("http", limited)
	front.RegisterProtocol("https", limited)
	return getter.NewHTTPGetter(getter.WithTransport(front), getter.WithTimeout(download.Timeout))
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
