package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestOrderOfDownloads runs the scripts that need a web server. It serves $WORK/www at $WWW.
func TestOrderOfDownloads(t *testing.T) {
	if testing.Short() {
		t.Skip("it publishes many times")
	}
	params := scriptParams(t)
	setup := params.Setup
	params.Dir = filepath.Join("..", "..", "testdata", "order")
	params.Setup = func(env *testscript.Env) error {
		server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(env.WorkDir, "www"))))
		env.Defer(server.Close)
		env.Setenv("WWW", server.URL)
		return setup(env)
	}
	testscript.Run(t, params)
}
