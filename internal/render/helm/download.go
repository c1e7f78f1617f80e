package helm

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/getter"
	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/remote/download"
)

// unnamed stands for the name of a repository that Helm has no record of.
const unnamed = "unnamed"

// downloader reaches repositories with Helm's own settings.
type downloader struct {
	settings func() *cli.EnvSettings
	indexes  memo.Map[downloadKey, *repo.IndexFile]
}

func newDownloader() *downloader { return &downloader{settings: sync.OnceValue(cli.New)} }

// server is a repository or registry, as one attempt to get one chart sees it.
type server struct {
	*downloader
	downloadKey
	// entry is what `helm repo add` recorded, or else just the URL.
	entry *repo.Entry
	// secret may be nil. If it has a login, Helm's own credentials are not used.
	secret *credentials.Credential
	// login is set in a worker, which lacks the files that Helm would read it from.
	login registryLogin
}

func repositoryAlias(repository string) (string, bool) {
	if name, ok := strings.CutPrefix(repository, "@"); ok {
		return name, true
	}
	return strings.CutPrefix(repository, "alias:")
}

// server looks up a chart's repository in Argo CD's Secrets and Helm's settings. It uses no network.
func (p *Packer) server(r Remote, attempt int) (*server, error) {
	file, err := repo.LoadFile(p.downloader.settings().RepositoryConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the repositories.yaml of Helm can't be read")
	}
	alias, isAlias := repositoryAlias(r.Repository)
	s := &server{downloader: p.downloader, downloadKey: downloadKey{r, attempt}, entry: &repo.Entry{Name: unnamed, URL: r.Repository}}
	if isAlias {
		s.entry.URL = p.Credentials.URLOf(alias)
	}
	for _, entry := range file.Repositories {
		if entry != nil && (s.entry.URL == "" && entry.Name == alias || strings.TrimRight(entry.URL, "/") == strings.TrimRight(s.entry.URL, "/")) {
			s.entry = entry
			break
		}
	}
	if s.entry.URL == "" {
		return nil, fmt.Errorf("no repository is named %q", alias)
	}
	s.secret = p.Credentials.For(s.entry.URL)
	return s, nil
}

// newest returns the highest version that satisfies a range, or the digest that a tag such as latest stands for.
func (s *server) newest() (string, error) {
	if registry.IsOCI(s.entry.URL) {
		version, err := withRegistry(s, func(client *registry.Client, reference string) (string, error) {
			if !isRange(s.Version) {
				// The client's Resolve doesn't log in.
				pulled, err := client.Pull(reference + ":" + s.Version)
				if err != nil {
					return "", err
				}
				return pulled.Manifest.Digest, nil
			}
			tags, err := client.Tags(reference)
			if err != nil {
				return "", err
			}
			return registry.GetTagMatchingVersionOrConstraint(tags, s.Version)
		})
		return version, s.secret.Explain(err)
	}
	found, err := s.lookUp()
	if err != nil {
		return "", s.secret.Explain(err)
	}
	return found.Version, nil
}

func (s *server) download() ([]byte, error) {
	get := s.get
	if registry.IsOCI(s.entry.URL) {
		get = s.pull
	}
	archive, err := get()
	return archive, s.secret.Explain(err)
}

func (s *server) pull() ([]byte, error) {
	return withRegistry(s, func(client *registry.Client, reference string) ([]byte, error) {
		separator := ":"
		if isDigest(s.Version) {
			separator = "@"
		}
		pulled, err := client.Pull(reference + separator + s.Version)
		if err != nil {
			return nil, err
		}
		return pulled.Chart.Data, nil
	})
}

func (s *server) get() ([]byte, error) {
	found, err := s.lookUp()
	if err != nil {
		return nil, err
	}
	address, err := repo.ResolveReferenceURL(s.entry.URL, found.URLs[0])
	if err != nil {
		return nil, err
	}
	client, err := s.getter(address, largestArchiveMiB)
	if err != nil {
		return nil, err
	}
	// WithURL is how Helm keeps the credentials from a host that the index points to.
	archive, err := client.Get(address,
		getter.WithURL(s.entry.URL),
		getter.WithBasicAuth(s.entry.Username, s.entry.Password),
		getter.WithPassCredentialsAll(s.entry.PassCredentialsAll || s.PassCredentials),
		getter.WithTLSClientConfig(s.entry.CertFile, s.entry.KeyFile, s.entry.CAFile),
		getter.WithInsecureSkipVerifyTLS(s.entry.InsecureSkipTLSverify),
		getter.WithAcceptHeader(acceptArchives))
	if err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

func (s *server) lookUp() (*repo.ChartVersion, error) {
	index, err := s.indexes.Get(downloadKey{Remote{Repository: strings.TrimRight(s.entry.URL, "/")}, s.attempt}, s.index)
	if err != nil {
		return nil, err
	}
	found, err := index.Get(s.Name, s.Version)
	if err == nil && len(found.URLs) == 0 {
		return nil, errors.New("the index gives no URL for it")
	}
	return found, err
}

func (s *server) index() (*repo.IndexFile, error) {
	client, err := s.getter(s.entry.URL, largestIndexMiB)
	if err != nil {
		return nil, err
	}
	remote := &repo.ChartRepository{Config: s.entry, Client: client}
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

// withRegistry speaks HTTPS, or plain HTTP to a registry on this machine that doesn't, or whose Secret says so.
func withRegistry[T any](s *server, use func(*registry.Client, string) (T, error)) (T, error) {
	access := s.secret.Registry()
	if access.Password == "" {
		access.Username, access.Password = s.login.Username, s.login.Password
	}
	try := func(options ...registry.ClientOption) (none T, err error) {
		if access.Password != "" {
			options = append(options, registry.ClientOptBasicAuth(access.Username, access.Password))
		}
		client, err := registry.NewClient(append(options,
			registry.ClientOptCredentialsFile(s.settings().RegistryConfig),
			registry.ClientOptHTTPClient(&http.Client{Timeout: patience, Transport: download.Limit(access.Transport, largestArchiveMiB)}),
			registry.ClientOptWriter(io.Discard))...)
		if err != nil {
			return none, err
		}
		return use(client, strings.TrimPrefix(strings.TrimRight(s.entry.URL, "/"), registry.OCIScheme+"://")+"/"+s.Name)
	}
	if !access.PlainHTTP {
		if result, err := try(); !errors.Is(err, http.ErrSchemeMismatch) || !isLoopback(s.entry.URL) {
			return result, err
		}
	}
	return try(registry.ClientOptPlainHTTP())
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}
