package download

import (
	"net/http"
	"strconv"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	maxRetries = 4
	firstWait  = 250 * time.Millisecond
	// maxWaiting limits the sum of one request's waits. It leaves time for the download itself within Timeout.
	maxWaiting = 90 * time.Second
)

// retryPolicy decides whether one request is sent again. The library's own policy ignores Retry-After on a 503 or as a date, and cuts it short.
type retryPolicy struct{ waited time.Duration }

// Retry returns how long to wait, or -1 to give up.
func (p *retryPolicy) Retry(retries int, response *http.Response, _ error) (time.Duration, error) {
	if response == nil || retries >= maxRetries || response.StatusCode != http.StatusTooManyRequests && response.StatusCode/100 != 5 {
		return -1, nil
	}
	wait := max(retryAfter(response.Header, time.Now()), retry.ExponentialBackoff(firstWait, 2, 0.2)(retries, nil))
	if wait > maxWaiting-p.waited {
		return -1, nil
	}
	p.waited += wait
	return wait, nil
}

// retryAfter reads a Retry-After header, which has seconds or a date. It returns 0 if there is no valid one.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's clock may differ from this machine's.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return date.Sub(now)
}
