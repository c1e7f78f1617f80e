//go:build servers

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// lfsServer implements Git LFS's batch API and its basic transfers.
type lfsServer struct {
	mu        sync.Mutex
	objects   map[string][]byte
	downloads int
}

type lfsObject struct {
	OID     string                       `json:"oid"`
	Size    int                          `json:"size"`
	Actions map[string]map[string]string `json:"actions,omitempty"`
	Error   json.RawMessage              `json:"error,omitempty"`
}

func (s *lfsServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch oid := r.URL.Query().Get("oid"); {
	case r.URL.Path == "/objects/batch":
		var batch struct {
			Operation string      `json:"operation"`
			Objects   []lfsObject `json:"objects"`
		}
		_ = json.NewDecoder(r.Body).Decode(&batch)
		for i, object := range batch.Objects {
			if batch.Operation == "download" && s.objects[object.OID] == nil {
				batch.Objects[i].Error = json.RawMessage(`{"code": 404, "message": "no such object"}`)
			} else {
				batch.Objects[i].Actions = map[string]map[string]string{batch.Operation: {"href": "http://" + r.Host + "/?oid=" + object.OID}}
			}
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		_ = json.NewEncoder(w).Encode(batch)
	case oid == "":
		http.NotFound(w, r)
	case r.Method == http.MethodPut:
		s.objects[oid], _ = io.ReadAll(r.Body)
	default:
		s.downloads++
		_, _ = w.Write(s.objects[oid])
	}
}

// TestGitLFS needs git-lfs.
func TestGitLFS(t *testing.T) {
	lfs := &lfsServer{objects: map[string][]byte{}}
	server := httptest.NewServer(lfs)
	t.Cleanup(server.Close)
	params := scriptParams(t)
	params.Dir = filepath.Join("..", "..", "testdata", "lfs")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("LFS_URL", server.URL)
		return setup(env)
	}
	// `downloads N` expects N downloads since it was last called.
	params.Cmds["downloads"] = func(ts *testscript.TestScript, _ bool, args []string) {
		lfs.mu.Lock()
		defer lfs.mu.Unlock()
		if got := strconv.Itoa(lfs.downloads); got != args[0] {
			ts.Fatalf("%s downloads, want %s", got, args[0])
		}
		lfs.downloads = 0
	}
	testscript.Run(t, params)
}
