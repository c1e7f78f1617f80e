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
	if response == nil || retries >= maxRetries || !IsRateLimited(response) && response.StatusCode/100 != 5 {
		return -1, nil
	}
	wait := max(retryAfter(response.Header, time.Now()), retry.ExponentialBackoff(firstWait, 2, 0.2)(retries, nil))
	if wait > maxWaiting-p.waited {
		return -1, nil
	}
	p.waited += wait
	return wait, nil
}

// IsRateLimited reports whether the server asks for fewer requests. GitHub says so with a 403 too.
func IsRateLimited(response *http.Response) bool {
	return response.StatusCode == http.StatusTooManyRequests ||
		response.StatusCode == http.StatusForbidden && (response.Header.Get("Retry-After") != "" || isQuotaSpent(response.Header))
}

func isQuotaSpent(header http.Header) bool { return header.Get("X-RateLimit-Remaining") == "0" }

// retryAfter reads a Retry-After header, which has seconds or a date, or else GitHub's time of reset. It returns 0 if there is no valid one.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	// The server's clock may differ from this machine's.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && isQuotaSpent(header) {
		return time.Unix(reset, 0).Sub(now)
	}
	return 0
}
