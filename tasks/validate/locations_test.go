package validate

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/task"
)

func TestLocationsExpandLikeKubeconform(t *testing.T) {
	kind := schema.GroupVersionKind{Group: "monitoring.coreos.com", Version: "v1", Kind: "ServiceMonitor"}
	for written, want := range map[string]string{
		"./s/{{ .Group }}/{{ .ResourceKind }}_{{ .ResourceAPIVersion }}.json": "s/monitoring.coreos.com/servicemonitor_v1.json",
		"s/":                  "s/v1.33.0-standalone-strict/servicemonitor-monitoring-v1.json",
		"https://example.com": "https://example.com/v1.33.0-standalone-strict/servicemonitor-monitoring-v1.json",
	} {
		l, err := parseLocation(written)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := l.expand(kind, "v1.33"); got != want || err != nil {
			t.Errorf("%s: got %s, %v", written, got, err)
		}
	}
	for _, written := range []string{"", "../s", "/s", "ftp://example.com", "{{.Kind}}.json", "{{.Group.json"} {
		if _, err := parseLocation(written); err == nil {
			t.Errorf("%q was accepted", written)
		}
	}
}

func TestDownloadedSchemas(t *testing.T) {
	var downloads atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/good/widget.json":
			downloads.Add(1)
			fmt.Fprint(w, `{"properties": {"size": {"maximum": 5}}}`)
		case "/login/widget.json":
			fmt.Fprint(w, "<html>")
		case "/down/widget.json":
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusBadGateway)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	cacheDir := t.TempDir()
	check := func(folders ...string) *fakeRun {
		v := newTask()
		v.deps.Downloads.Dir, v.deps.Downloads.Limit = cacheDir, 1<<20
		for _, folder := range folders {
			l, err := parseLocation(strings.Replace(server.URL, "://", "://user:hunter2@", 1) + "/" + folder + "/{{.ResourceKind}}.json")
			if err != nil {
				t.Fatal(err)
			}
			v.locations = append(v.locations, l)
		}
		r := (&fakeRun{results: []task.Result{newResult(t, "a", "x", widget("big", 7)), newResult(t, "b", "x", widget("small", 1))}}).run(t, v)
		if strings.Contains(fmt.Sprintf("%#v", r.findings), "hunter2") {
			t.Errorf("a finding shows the password: %v", r.findings)
		}
		return r
	}

	for range 2 {
		expect(t, check("absent", "good"), "a/x error schema-invalid-value Widget/big")
	}
	if downloads.Load() != 1 {
		t.Errorf("two runs made %d downloads", downloads.Load())
	}
	expect(t, check("absent"), "a/x warning schema-missing Widget/big", "b/x warning schema-missing Widget/small")
	expect(t, check("down", "good"), "a/x error schema-unreadable ", "b/x error schema-unreadable ")
	expect(t, check("login", "good"), "a/x error schema-unreadable Widget/big", "b/x error schema-unreadable Widget/small")
}
