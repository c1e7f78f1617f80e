package helm

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"
	"oras.land/oras-go/v2/registry/remote/auth"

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
	Login  auth.Credential
	// Keys holds the content of the TLS files that Entry names.
	Keys map[string][]byte
}

// DownloadOp returns the worker operation that resolves chart versions and downloads charts.
func DownloadOp() worker.Handler { return newDownloader().op() }

func (d *downloader) op() *worker.Op[downloadRequest, []byte] {
	return worker.NewOp("helm.download", func(ctx context.Context, request downloadRequest, _ worker.Files) ([]byte, error) {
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
		c := &repoClient{downloader: d, lifetime: ctx, downloadKey: downloadKey{request.Remote, request.Attempt}, entry: &request.Entry, secret: request.Secret, login: request.Login}
		return c.fetch(request.Resolve)
	}).Pure()
}

func tlsFiles(entry *repo.Entry) map[string]*string {
	return map[string]*string{"ca": &entry.CAFile, "certificate": &entry.CertFile, "key": &entry.KeyFile}
}

// DownloadFrom makes later downloads end when ctx does, and run in the given container. If that is nil, they run on this machine.
func (p *Packer) DownloadFrom(ctx context.Context, container *runtimes.NetworkContainer) {
	if p.lifetime = ctx; container == nil {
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
