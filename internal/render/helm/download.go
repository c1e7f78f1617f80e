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
	// entry is what `helm repo add` recorded, or else just the URL.
	entry *repo.Entry
	// secret is Argo CD's repository Secret, or nil. If it has a login, Helm's own credentials are not used.
	secret *credentials.Credential
	// login is set only in a worker, which doesn't have the files that Helm would read it from.
	login registryLogin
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
		return nil, errors.New("Helm's repositories.yaml can't be read")
	}
	alias, isAlias := repositoryAlias(r.Repository)
	s := &repoClient{downloader: p.downloader, downloadKey: downloadKey{r, attempt}, entry: &repo.Entry{Name: unnamed, URL: r.Repository}}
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

// newestVersion returns the highest version in a range, or the digest that a tag such as latest points to.
func (s *repoClient) newestVersion() (string, error) {
	if registry.IsOCI(s.entry.URL) {
		return withRegistry(s, func(client *registry.Client, reference string) (string, error) {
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
	}
	found, err := s.findInIndex()
	if err != nil {
		return "", err
	}
	return found.Version, nil
}

// fetch returns the chart's archive, or the newest matching version if resolve is true.
func (s *repoClient) fetch(resolve bool) (content []byte, err error) {
	switch {
	case resolve:
		var version string
		version, err = s.newestVersion()
		content = []byte(version)
	case registry.IsOCI(s.entry.URL):
		content, err = s.pull()
	default:
		content, err = s.get()
	}
	return content, s.secret.Explain(err)
}

func (s *repoClient) pull() ([]byte, error) {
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

func (s *repoClient) get() ([]byte, error) {
	found, err := s.findInIndex()
	if err != nil {
		return nil, err
	}
	address, err := repo.ResolveReferenceURL(s.entry.URL, found.URLs[0])
	if err != nil {
		return nil, err
	}
	client, err := s.getter(address, maxArchiveMiB)
	if err != nil {
		return nil, err
	}
	// WithURL makes Helm send the credentials only to the repository's host, and not to another host that the index links to.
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

func (s *repoClient) findInIndex() (*repo.ChartVersion, error) {
	index, err := s.indexes.Get(downloadKey{Remote{Repository: strings.TrimRight(s.entry.URL, "/")}, s.attempt}, s.index)
	if err != nil {
		return nil, err
	}
	found, err := index.Get(s.Name, s.Version)
	if err == nil && len(found.URLs) == 0 {
		return nil, errors.New("the repository's index has no URL for this version")
	}
	return found, err
}

func (s *repoClient) index() (*repo.IndexFile, error) {
	client, err := s.getter(s.entry.URL, maxIndexMiB)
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

// withRegistry calls use with a registry client. The client uses HTTPS, unless the registry's Secret asks for plain HTTP or the registry is
// on this machine and doesn't support HTTPS.
func withRegistry[T any](s *repoClient, use func(*registry.Client, string) (T, error)) (T, error) {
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
			registry.ClientOptHTTPClient(&http.Client{Timeout: downloadTimeout, Transport: download.Limit(access.Transport, maxArchiveMiB)}),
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
