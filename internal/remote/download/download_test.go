package download

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
)

func TestGetStopsAtTheLimit(t *testing.T) {
	const mebibyte = 1 << 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Query().Get("size"))
		switch r.URL.Path {
		case "/announced":
			w.Header().Set("Content-Length", strconv.Itoa(size))
			_, _ = w.Write(make([]byte, size))
		case "/streamed":
			_, _ = w.Write(make([]byte, size))
		case "/compressed":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, size))
			_ = zipped.Close()
		}
	}))
	defer server.Close()
	client := Client(t.Context(), nil, 1)
	for _, path := range []string{"announced", "streamed", "compressed"} {
		get := func(size int) ([]byte, error) {
			return Get(t.Context(), client, fmt.Sprintf("%s/%s?size=%d", server.URL, path, size), nil)
		}
		if content, err := get(mebibyte); len(content) != mebibyte || err != nil {
			t.Errorf("%s, at the limit: %d bytes, %v", path, len(content), err)
		}
		if _, err := get(mebibyte + 1); err == nil || err.Error() != "it is over the limit of 1 MiB" {
			t.Errorf("%s, past the limit: %v", path, err)
		}
	}
}

func TestGetErrorsOmitTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/dropped" {
			panic(http.ErrAbortHandler)
		}
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(status)
	}))
	defer server.Close()
	for path, want := range map[string]string{"404": "404 Not Found", "403": "403 Forbidden", "dropped": "EOF", "%zz": "not a URL"} {
		_, err := Get(t.Context(), server.Client(), server.URL+"/"+path+"?token=hunter2", nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
		if absent := errors.Is(err, fs.ErrNotExist); absent != (path == "404") {
			t.Errorf("%s: matches fs.ErrNotExist: %t", path, absent)
		}
	}
}
