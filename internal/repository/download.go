package repository

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sluice-run/sluice/internal/finding"
	"github.com/sluice-run/sluice/internal/memory"
	"github.com/sluice-run/sluice/internal/redact"
)

const (
	largestDownload = 100 << 20
	// patience is as long as Helm waits for a values file.
	patience = 2 * time.Minute
)

// File returns what an HTTP or HTTPS URL holds. It is downloaded once a run, or if that fails once for each attempt number.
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
	key := memory.Digest("download", address)
	if s.Offline {
		// What a URL held at some earlier time must not be published.
		if content, ok := s.Cache.Get(key); ok && !s.isStrict() {
			return content, nil
		}
		return nil, finding.Errorf(RuleOffline, "%s can't be had with --offline", redact.URLs(address)).
			Fix(`Run without --offline, or commit a copy with "sluice vendor".`)
	}
	content, err := get(ctx, address)
	if err != nil {
		return nil, finding.Errorf(RuleUnreachable, "%s can't be downloaded: %v", redact.URLs(address), err).Fix("Check the URL and the network.")
	}
	s.Cache.Put(key, content)
	return content, nil
}

func get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// Its own text has the URL, query and all.
		return nil, failure.Err
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server said %s", response.Status)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, largestDownload+1))
	if len(content) > largestDownload {
		return nil, fmt.Errorf("it is over the limit of %d MiB", largestDownload>>20)
	}
	return content, err
}
