// Package download fetches files over HTTP, with a limit on their size and time, and with retries if the server is busy.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

// Timeout limits one download, retries included. It is Helm's own timeout.
const Timeout = 2 * time.Minute

// Client returns the client for every download. It fails any response larger than mebibytes, and retries after a rate limit or a 5xx.
// Its requests end when ctx does, even those of a library that takes no context. If next is nil, it uses the default transport.
func Client(ctx context.Context, next http.RoundTripper, mebibytes int64) *http.Client {
	retrying := &retry.Transport{Base: next, Policy: func() retry.Policy { return &retryPolicy{} }}
	return &http.Client{Timeout: Timeout, Transport: limited{ctx, retrying, mebibytes}}
}

type limited struct {
	lifetime  context.Context
	next      http.RoundTripper
	mebibytes int64
}

func (l limited) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(l.lifetime, cancel)
	release := func() {
		stop()
		cancel()
	}
	response, err := l.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	response.Body = body{http.MaxBytesReader(nil, response.Body, l.mebibytes<<20), release}
	if response.ContentLength > l.mebibytes<<20 {
		_ = response.Body.Close()
		return nil, overLimit(l.mebibytes)
	}
	return response, nil
}

// body rewords the error of MaxBytesReader, which refers to a request body.
type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (b body) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = overLimit(over.Limit >> 20)
	}
	return n, err
}

func overLimit(mebibytes int64) error { return fmt.Errorf("it is over the limit of %d MiB", mebibytes) }

// Get downloads address. Errors omit the address, because it may contain a token. A 404 matches fs.ErrNotExist.
func Get(ctx context.Context, client *http.Client, address string, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	if header != nil {
		request.Header = header
	}
	response, err := client.Do(request)
	if err != nil {
		// Do always wraps the cause in an error that quotes the URL.
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, statusError{response.StatusCode, response.Status}
	}
	return io.ReadAll(response.Body)
}

type statusError struct {
	code   int
	status string
}

func (e statusError) Error() string { return "the server returned " + e.status }

func (e statusError) Is(target error) bool {
	return target == fs.ErrNotExist && e.code == http.StatusNotFound
}
