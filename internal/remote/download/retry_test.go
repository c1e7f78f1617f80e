package download

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// busyServer answers with each status in turn, and then with the last one.
type busyServer struct {
	statuses []int
	header   http.Header
	requests int
}

func (s *busyServer) RoundTrip(*http.Request) (*http.Response, error) {
	status := s.statuses[min(s.requests, len(s.statuses)-1)]
	s.requests++
	return &http.Response{StatusCode: status, Header: s.header, Body: io.NopCloser(strings.NewReader("content"))}, nil
}

// The clock in these tests is simulated.
func TestRetries(t *testing.T) {
	const sent, later = "Mon, 05 Jan 2026 10:00:00 GMT", "Mon, 05 Jan 2026 10:00:20 GMT"
	for name, test := range map[string]struct {
		statuses     []int
		retryAfter   string
		requests     int
		least, most  time.Duration
		wantsContent bool
	}{
		"brief outage":      {[]int{502, 429, 200}, "", 3, 500 * time.Millisecond, time.Second, true},
		"seconds":           {[]int{429, 200}, "30", 2, 30 * time.Second, 30 * time.Second, true},
		"date":              {[]int{503, 200}, later, 2, 20 * time.Second, 20 * time.Second, true},
		"unreadable header": {[]int{429, 200}, "-1", 2, 100 * time.Millisecond, time.Second, true},
		"lasting outage":    {[]int{500}, "", 5, 3 * time.Second, 5 * time.Second, false},
		"too long a wait":   {[]int{429, 200}, "3600", 1, 0, 0, false},
		"waits add up":      {[]int{429}, "40", 3, 80 * time.Second, 80 * time.Second, false},
		"not found":         {[]int{404, 200}, "1", 1, 0, 0, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, start := &busyServer{statuses: test.statuses, header: http.Header{"Retry-After": {test.retryAfter}, "Date": {sent}}}, time.Now()
			content, err := Get(t.Context(), Client(t.Context(), server, 1), "https://charts.example.invalid", nil)
			if took := time.Since(start); (string(content) == "content") != test.wantsContent || server.requests != test.requests || took < test.least || took > test.most {
				t.Errorf("%s: got %q and %v, after %d requests in %s", name, content, err, server.requests, took)
			}
		})
	}
}

func TestGitHubsRateLimits(t *testing.T) {
	const sent, halfAMinuteLater, anHourLater = "Mon, 05 Jan 2026 10:00:00 GMT", "1767607230", "1767610800"
	for name, test := range map[string]struct {
		header   http.Header
		requests int
		wait     time.Duration
	}{
		"secondary limit":   {http.Header{"Retry-After": {"60"}}, 2, time.Minute},
		"reset soon":        {http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {halfAMinuteLater}}, 2, 30 * time.Second},
		"reset in an hour":  {http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {anHourLater}}, 1, 0},
		"lack of the right": {http.Header{"X-Ratelimit-Remaining": {"999"}, "X-Ratelimit-Reset": {halfAMinuteLater}}, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			test.header.Set("Date", sent)
			server, start := &busyServer{statuses: []int{403, 200}, header: test.header}, time.Now()
			_, err := Get(t.Context(), Client(t.Context(), server, 1), "https://api.example.invalid", nil)
			if server.requests != test.requests || time.Since(start) != test.wait || (err == nil) != (test.requests == 2) {
				t.Errorf("%s: %d requests in %s, and then %v", name, server.requests, time.Since(start), err)
			}
		})
	}
}

func TestAWaitEndsWithTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		server, start := &busyServer{statuses: []int{429}, header: http.Header{"Retry-After": {"60"}}}, time.Now()
		// Helm's requests have no context of their own.
		_, err := Get(context.Background(), Client(run, server, 1), "https://charts.example.invalid", nil)
		if !errors.Is(err, context.Canceled) || time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}
