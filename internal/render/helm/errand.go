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

// errand is one question to a chart's server, with the credentials for that server and no other.
type errand struct {
	Remote  Remote
	Attempt int
	// Resolve asks for the newest version, and not for the archive.
	Resolve bool

	Entry  repo.Entry
	Secret *credentials.Credential
	Login  registryLogin
	// Keys has the content of the files that Entry names.
	Keys map[string][]byte
}

// registryLogin is what `helm registry login` or `docker login` recorded.
type registryLogin struct{ Username, Password string }

// DownloadOp runs errands in a worker.
func DownloadOp() worker.Handler { return newDownloader().op() }

func (d *downloader) op() *worker.Op[errand, []byte] {
	return worker.NewOp("helm.download", func(_ context.Context, e errand, _ worker.Files) ([]byte, error) {
		folder, err := os.MkdirTemp("", "sluice-keys-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		for role, name := range keyFiles(&e.Entry) {
			if *name != "" {
				*name = filepath.Join(folder, role)
				err = errors.Join(err, os.WriteFile(*name, e.Keys[role], 0o600))
			}
		}
		if err != nil {
			return nil, err
		}
		s := &server{downloader: d, downloadKey: downloadKey{e.Remote, e.Attempt}, entry: &e.Entry, secret: e.Secret, login: e.Login}
		return s.ask(e.Resolve)
	}).Pure()
}

func keyFiles(entry *repo.Entry) map[string]*string {
	return map[string]*string{"ca": &entry.CAFile, "certificate": &entry.CertFile, "key": &entry.KeyFile}
}

func (s *server) ask(resolve bool) ([]byte, error) {
	if !resolve {
		return s.download()
	}
	version, err := s.newest()
	return []byte(version), err
}

// ReachFrom has later downloads made from place, unless that is nil.
func (p *Packer) ReachFrom(ctx context.Context, place *runtimes.Place) {
	if place == nil {
		return
	}
	p.ask = func(s *server, resolve bool) ([]byte, error) {
		e := errand{Remote: s.Remote, Attempt: s.attempt, Resolve: resolve, Entry: *s.entry, Secret: s.secret, Keys: map[string][]byte{}}
		workers, err := place.Workers(ctx)
		for role, name := range keyFiles(s.entry) {
			if *name != "" && err == nil {
				e.Keys[role], err = os.ReadFile(*name)
			}
		}
		if err == nil && registry.IsOCI(s.entry.URL) {
			e.Login, err = s.recordedLogin(ctx)
		}
		if err != nil {
			return nil, err
		}
		return s.op().Call(ctx, workers, e, nil)
	}
}

// recordedLogin looks where Helm does: in its own file, and then in Docker's.
func (s *server) recordedLogin(ctx context.Context) (registryLogin, error) {
	address, badURL := url.Parse(s.entry.URL)
	helms, badHelms := logins.NewStore(s.settings().RegistryConfig, logins.StoreOptions{})
	dockers, badDockers := logins.NewStoreFromDocker(logins.StoreOptions{})
	if err := errors.Join(badURL, badHelms, badDockers); err != nil {
		return registryLogin{}, err
	}
	found, err := logins.Credential(logins.NewStoreWithFallbacks(helms, dockers))(ctx, address.Host)
	return registryLogin{found.Username, found.Password}, err
}
