package repository

import (
	"context"
	"net/http"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/download"
	"github.com/sluice-run/sluice/internal/reuse"
)

const (
	maxDownloadMiB = 100
	// downloadTimeout matches Helm's timeout for a values file.
	downloadTimeout = 2 * time.Minute
)

// File returns the content of an HTTP or HTTPS URL. It is downloaded once per run. A failure is retried once per attempt number.
func (s *Set) File(ctx context.Context, address string, attempt int) ([]byte, error) {
	download := func() ([]byte, error) { return s.download(ctx, address) }
	return s.files.get(ctx, address, attempt, func() ([]byte, error) {
		if s.Vendor == nil {
			return download()
		}
		return s.Vendor.File(address, download)
	})
}

func (s *Set) download(ctx context.Context, address string) ([]byte, error) {
	key := reuse.Digest("download", address)
	if s.Offline {
		// A cached copy may be out of date, so it must not be published.
		if content, ok := s.Cache.Get(key); ok && !s.needsCommitted() {
			return content, nil
		}
		return nil, finding.Errorf(RuleOffline, "%s is not available with --offline", redact.URLs(address)).
			Fix(`Run without --offline, or commit a copy with "sluice vendor".`)
	}
	content, err := download.Get(ctx, &http.Client{Timeout: downloadTimeout, Transport: download.Limit(nil, maxDownloadMiB)}, address, nil)
	if err != nil {
		return nil, finding.Errorf(RuleUnreachable, "%s can't be downloaded: %v", redact.URLs(address), err).Fix("Check the URL and the network.")
	}
	s.Cache.Put(key, content)
	return content, nil
}
