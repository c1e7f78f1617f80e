// Package daggertest is a fake Dagger engine for tests. It serves the API that Sluice uses, and runs commands as plain processes.
// It follows the source of Dagger v0.21.8, and has not been compared with a running engine.
package daggertest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// The images that the fake engine has.
const (
	// Image sets the variables in ImageEnv.
	Image    = "example.com/tool:1"
	ImageEnv = "OTEL_SERVICE_NAME=tool"
	// SluiceImage has Engine.Sluice at /usr/local/bin/sluice.
	SluiceImage = "example.com/sluice:1"
	// BrokenImage has a manifest, but its layers can't be pulled.
	BrokenImage = "example.com/broken:1"

	Digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
)

// Engine serves one session.
type Engine struct {
	// Env is what `dagger run` would set.
	Env map[string]string
	// Version, Platform and Sluice may be set before the first query.
	Version, Platform, Sluice string

	dir string

	mu sync.Mutex
	// kept is everything that a real engine would cache or log.
	kept    bytes.Buffer
	execs   int
	running int
	// tempSize is the size of the last command's tmpfs.
	tempSize string
	// files holds the files, folders and secrets that have been given an id.
	files map[string]file
}

// Start serves on loopback until the test ends.
func Start(t testing.TB) *Engine {
	e := &Engine{Version: "v0.21.8", Platform: runtime.GOOS + "/" + runtime.GOARCH, dir: t.TempDir(), files: map[string]file{}}
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	e.Env = map[string]string{"DAGGER_SESSION_PORT": strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port), "DAGGER_SESSION_TOKEN": rand.Text()}
	return e
}

// Execs returns how many commands have started, and how many are still running.
func (e *Engine) Execs() (started, running int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.execs, e.running
}

// TempSize returns the size in bytes of the last command's tmpfs. It is empty if there was no limit.
func (e *Engine) TempSize() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tempSize
}

// Kept reports whether text appeared in a query, an output stream or a file other than a program.
func (e *Engine) Kept(text string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return bytes.Contains(e.kept.Bytes(), []byte(text))
}

func (e *Engine) record(started, running int, kept ...[]byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.execs, e.running = e.execs+started, e.running+running
	e.kept.Write(bytes.Join(kept, nil))
}

func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if user, _, _ := r.BasicAuth(); user != e.Env["DAGGER_SESSION_TOKEN"] || r.Method != http.MethodPost || r.URL.Path != "/query" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	var request struct{ Query string }
	badJSON := json.NewDecoder(r.Body).Decode(&request)
	query, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if badJSON != nil || err != nil {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	e.record(0, 0, []byte(request.Query))
	data, err := newState(e).resolve(r.Context(), query.Operations[0].SelectionSet[0].(*ast.Field))
	response := map[string]any{"data": data}
	if err != nil {
		failure := map[string]any{"message": fmt.Sprintf("%v [traceparent:%.16x-%.8x]", err, rand.Text(), rand.Text())}
		if exit, ok := errors.AsType[*execError](err); ok {
			failure["extensions"] = map[string]any{"_type": "EXEC_ERROR", "exitCode": exit.code, "stderr": exit.stderr}
		}
		response = map[string]any{"errors": []any{failure}}
	}
	_ = json.NewEncoder(w).Encode(response)
}
