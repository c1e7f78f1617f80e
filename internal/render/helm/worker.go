package helm

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"
	logins "oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// downloadRequest asks a worker to contact a chart repository. It carries the credentials for that repository only.
type downloadRequest struct {
	Remote  Remote
	Attempt int
	// Resolve is true to ask for the newest matching version instead of the archive.
	Resolve bool

	Entry  repo.Entry
	Secret *credentials.Credential
	Login  registryLogin
	// Keys holds the content of the TLS files that Entry names.
	Keys map[string][]byte
}

// registryLogin is what `helm registry login` or `docker login` recorded.
type registryLogin struct{ Username, Password string }

// DownloadOp returns the worker operation that resolves chart versions and downloads charts.
func DownloadOp() worker.Handler { return newDownloader().op() }

func (d *downloader) op() *worker.Op[downloadRequest, []byte] {
	return worker.NewOp("helm.download", func(_ context.Context, request downloadRequest, _ worker.Files) ([]byte, error) {
		folder, err := os.MkdirTemp("", "sluice-keys-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		for role, name := range tlsFiles(&request.Entry) {
			if *name != "" {
				*name = filepath.Join(folder, role)
				err = errors.Join(err, os.WriteFile(*name, request.Keys[role], 0o600))
			}
		}
		if err != nil {
			return nil, err
		}
		c := &repoClient{downloader: d, downloadKey: downloadKey{request.Remote, request.Attempt}, entry: &request.Entry, secret: request.Secret, login: request.Login}
		return c.fetch(request.Resolve)
	}).Pure()
}

func tlsFiles(entry *repo.Entry) map[string]*string {
	return map[string]*string{"ca": &entry.CAFile, "certificate": &entry.CertFile, "key": &entry.KeyFile}
}

// DownloadFrom makes later downloads run in the given container instead of on this machine. A nil argument changes nothing.
func (p *Packer) DownloadFrom(ctx context.Context, container *runtimes.NetworkContainer) {
	if container == nil {
		return
	}
	p.fetch = func(c *repoClient, resolve bool) ([]byte, error) {
		request := downloadRequest{Remote: c.Remote, Attempt: c.attempt, Resolve: resolve, Entry: *c.entry, Secret: c.secret, Keys: map[string][]byte{}}
		workers, err := container.Workers(ctx)
		for role, name := range tlsFiles(c.entry) {
			if *name != "" && err == nil {
				request.Keys[role], err = os.ReadFile(*name)
			}
		}
		if err == nil && registry.IsOCI(c.entry.URL) {
			request.Login, err = c.recordedLogin(ctx)
		}
		if err != nil {
			return nil, err
		}
		return c.op().Call(ctx, workers, request, nil)
	}
}

// recordedLogin looks for a login where Helm does: in Helm's registry config first, and then in Docker's.
func (c *repoClient) recordedLogin(ctx context.Context) (registryLogin, error) {
	address, urlErr := url.Parse(c.entry.URL)
	helmStore, helmErr := logins.NewStore(c.settings().RegistryConfig, logins.StoreOptions{})
	dockerStore, dockerErr := logins.NewStoreFromDocker(logins.StoreOptions{})
	if err := errors.Join(urlErr, helmErr, dockerErr); err != nil {
		return registryLogin{}, err
	}
	found, err := logins.Credential(logins.NewStoreWithFallbacks(helmStore, dockerStore))(ctx, address.Host)
	return registryLogin{found.Username, found.Password}, err
}
