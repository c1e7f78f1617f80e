// Package daggertest is a fake Dagger engine for tests. It serves the API that Sluice uses, and runs commands as plain processes.
package daggertest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// The only image that the fake engine has.
const (
	Image  = "example.com/tool:1"
	Digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
)

// Engine serves one session.
type Engine struct {
	// Env is what `dagger run` would set.
	Env map[string]string
	// Version and Platform may be set before the first query.
	Version, Platform string

	dir string

	mu sync.Mutex
	// kept is everything that a real engine would cache or log.
	kept    bytes.Buffer
	execs   int
	running int
}

// Start serves on loopback until the test ends.
func Start(t testing.TB) *Engine {
	e := &Engine{Version: "v0.21.8", Platform: runtime.GOOS + "/" + runtime.GOARCH, dir: t.TempDir()}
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
	data, err := (&container{engine: e, files: map[string]string{}}).resolve(r.Context(), query.Operations[0].SelectionSet[0].(*ast.Field))
	response := map[string]any{"data": data}
	if err != nil {
		failure := map[string]any{"message": err.Error()}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			failure["extensions"] = map[string]any{"_type": "EXEC_ERROR", "exitCode": exit.ExitCode(), "stderr": string(exit.Stderr)}
		}
		response = map[string]any{"errors": []any{failure}}
	}
	_ = json.NewEncoder(w).Encode(response)
}

// container is the state built up by one query. A file's id is its local path, and a secret's id is its text.
type container struct {
	engine *Engine
	files  map[string]string
	env    []string
	id     string
}

func (c *container) resolve(ctx context.Context, f *ast.Field) (map[string]any, error) {
	value, err := c.apply(ctx, f)
	if err != nil || len(f.SelectionSet) == 0 {
		return map[string]any{f.Name: value}, err
	}
	inner, err := c.resolve(ctx, f.SelectionSet[0].(*ast.Field))
	return map[string]any{f.Name: inner}, err
}

func (c *container) apply(ctx context.Context, f *ast.Field) (string, error) {
	get := func(name string) string { return f.Arguments.ForName(name).Value.Raw }
	switch f.Name {
	case "version":
		return c.engine.Version, nil
	case "defaultPlatform":
		return c.engine.Platform, nil
	case "id":
		return c.id, nil
	case "imageRef":
		return Image + "@" + Digest, nil
	case "host", "container", "withUser", "withMountedTemp":
	case "from":
		if strings.TrimSuffix(get("address"), "@"+Digest) != Image {
			return "", errors.New("failed to resolve image: not found")
		}
	case "setSecret":
		c.id = get("plaintext")
	case "file", "directory":
		c.id = cmp.Or(c.files[get("path")], get("path"))
		_, err := os.Stat(c.id)
		return "", err
	case "withFile", "withMountedFile", "withMountedDirectory":
		c.files[get("path")] = get("source")
	case "withNewFile":
		c.files[get("path")] = filepath.Join(c.engine.dir, rand.Text())
	case "withEnvVariable":
		c.env = append(c.env, get("name")+"="+get("value"))
	case "withSecretVariable":
		c.env = append(c.env, get("name")+"="+get("secret"))
	case "withExec":
		return "", c.exec(ctx, f.Arguments.ForName("args").Value.Children)
	case "export":
		return get("path"), os.Rename(c.id, get("path"))
	default:
		return "", fmt.Errorf("the fake engine has no field %q", f.Name)
	}
	return "", nil
}

func (c *container) exec(ctx context.Context, words ast.ChildValueList) error {
	var args []string
	for _, word := range words {
		args = append(args, cmp.Or(c.files[word.Value.Raw], word.Value.Raw))
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.WaitDelay = append([]string{"GORACE=atexit_sleep_ms=0"}, c.env...), 10*time.Second
	// A real engine would kill the whole container. Here the command must stop its own child.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	c.engine.record(1, 1)
	stdout, err := cmd.Output()
	kept := [][]byte{stdout}
	for _, name := range args[1:] {
		// Not every argument is a file.
		content, _ := os.ReadFile(name)
		kept = append(kept, content)
	}
	c.engine.record(0, -1, kept...)
	return err
}
