package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	ociserver "github.com/google/go-containerregistry/pkg/registry"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// archiveOf returns an archive of the chart db. The chart's only object has the version in its name.
func archiveOf(version string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	for _, file := range [][2]string{
		{"Chart.yaml", "{apiVersion: v2, name: db, version: " + version + "}"},
		{".helmignore", "drafts/"},
		{"values-large.yaml", "size: large"},
		{"templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: db-{{ .Chart.Version }} }}"},
		{"templates/drafts/b.yaml", "{{ fail \"ignored\" }}"},
	} {
		// Writing to a buffer can't fail.
		_ = files.WriteHeader(&tar.Header{Name: "db/" + file[0], Mode: 0o644, Size: int64(len(file[1]))})
		_, _ = io.WriteString(files, file[1])
	}
	_, _ = files.Close(), zipped.Close()
	return packed.Bytes()
}

// fakeRepository is a Helm repository that records each request's path and Authorization header.
type fakeRepository struct {
	// archivesAt is the prefix of each archive's URL in the index. If redirectTo is set, archive requests are redirected there.
	archivesAt, redirectTo string

	mu       sync.Mutex
	requests []string
}

func (s *fakeRepository) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Authorization")))
	switch {
	case r.URL.Path == "/index.yaml":
		fmt.Fprintln(w, "apiVersion: v1\nentries:\n  db:")
		for _, version := range []string{"1.0.0", "1.2.0", "2.0.0"} {
			fmt.Fprintf(w, "  - {apiVersion: v2, name: db, version: %s, urls: ['%s%[1]s']}\n", version, s.archivesAt)
		}
	case s.redirectTo != "":
		http.Redirect(w, r, s.redirectTo+r.URL.Path, http.StatusFound)
	default:
		_, _ = w.Write(archiveOf(r.URL.Path[1:]))
	}
}

func (s *fakeRepository) serve(t *testing.T) string {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *fakeRepository) expect(t *testing.T, want string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.requests, ", "); got != want {
		t.Errorf("the requests were %q, want %q", got, want)
	}
	s.requests = nil
}

// isolatedPacker has none of the user's Helm or Docker settings.
func isolatedPacker(t *testing.T, folder cache.Folder, m *reuse.Cache) *Packer {
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "HELM_PLUGINS", "DOCKER_CONFIG"} {
		t.Setenv(name, filepath.Join(t.TempDir(), "absent"))
	}
	return NewPacker(folder, m)
}

// outcome renders a remote chart and returns the name of its object, or else the error message.
func outcome(t *testing.T, p *Packer, r Remote) string {
	t.Helper()
	packed, err := p.PackRemote(r, 0)
	if err != nil {
		return err.Error()
	}
	result := render(t, Request{Chart: packed.ID, ReleaseName: "a", KubeVersion: "1.34.0"}, worker.Files{packed.ID: packed.Data})
	if len(result.Objects) != 1 || string(packed.Unpacked["values-large.yaml"]) != "size: large" {
		t.Fatalf("got %+v", result)
	}
	return result.Objects[0].Name
}

func expectOutcome(t *testing.T, p *Packer, r Remote, want string) {
	t.Helper()
	if got := outcome(t, p, r); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("%s: got %q, want %q", r.Version, got, want)
	}
}

// oneArchive is a Vendor that returns the same archive for every chart, and locks every range to 1.2.0.
type oneArchive []byte

func (oneArchive) Version(_, _, _ string) (string, error)   { return "1.2.0", nil }
func (a oneArchive) Archive(_, _, _ string) ([]byte, error) { return a, nil }

func TestRemoteChartsAreDownloadedOnceAndThenCached(t *testing.T) {
	site := &fakeRepository{}
	address := site.serve(t)
	db := func(version string) Remote { return Remote{Repository: address, Name: "db", Version: version} }
	folder := cache.Folder{Dir: t.TempDir(), Limit: 1 << 20}
	backend := reuse.FolderBackend{Folder: cache.Folder{Dir: t.TempDir(), Limit: 1 << 20}}
	newCache := func() *reuse.Cache { return reuse.New(reuse.Options{Backend: func() reuse.Backend { return backend }}) }

	first := isolatedPacker(t, folder, newCache())
	expectOutcome(t, first, db("1.x"), "db-1.2.0")
	expectOutcome(t, first, db("1.2.0"), "db-1.2.0")
	expectOutcome(t, first, db("3.x"), "can't get chart db 3.x from "+address)
	expectOutcome(t, first, db(""), "has no version")
	site.expect(t, "/index.yaml, /1.2.0")
	backend.Save(first.results)

	later := isolatedPacker(t, cache.Folder{}, newCache())
	packed, _ := first.PackRemote(db("1.2.0"), 0)
	want := Download{address, "db", "1.2.0", digestOf(archiveOf("1.2.0"))}
	id, _ := later.CachedRemoteID(db("1.2.0"))
	if downloads := later.Downloads(); id != packed.ID || len(downloads) != 1 || downloads[0] != want {
		t.Errorf("a later run found %q in the cache, %v", id, downloads)
	}

	offline := isolatedPacker(t, folder, newCache())
	offline.Offline = true
	expectOutcome(t, offline, db("1.x"), "db-1.2.0")
	expectOutcome(t, offline, db("2.0.0"), "can't get chart db 2.0.0 from "+address+": the run is offline")
	expectOutcome(t, offline, db("2.x"), "the run is offline")

	vendored := isolatedPacker(t, folder, newCache())
	vendored.Vendor = oneArchive(archiveOf("1.2.0-patched"))
	if _, known := vendored.CachedRemoteID(db("1.2.0")); known {
		t.Error("a result is reused though another archive is vendored")
	}
	expectOutcome(t, vendored, db("*"), "db-1.2.0-patched")
	site.expect(t, "")
}

func TestCredentialsAreSentOnlyToTheirOwnHost(t *testing.T) {
	const login = "Basic Y2k6aHVudGVyMg=="
	other := &fakeRepository{}
	elsewhere := other.serve(t)
	for _, c := range []struct {
		site                   *fakeRepository
		pass                   bool
		wantAtOwn, wantAtOther string
	}{
		{&fakeRepository{}, false, "/index.yaml " + login + ", /1.0.0 " + login, ""},
		{&fakeRepository{archivesAt: elsewhere + "/"}, false, "/index.yaml " + login, "/1.0.0"},
		{&fakeRepository{archivesAt: elsewhere + "/"}, true, "/index.yaml " + login, "/1.0.0 " + login},
		{&fakeRepository{redirectTo: elsewhere}, true, "/index.yaml " + login + ", /1.0.0 " + login, "/1.0.0"},
	} {
		address, p := c.site.serve(t), isolatedPacker(t, cache.Folder{}, reuse.Empty())
		p.Credentials = credentialstest.Set(t, map[string]string{"url": address, "username": "ci", "password": "hunter2"})
		expectOutcome(t, p, Remote{Repository: address, Name: "db", Version: "1.0.0", PassCredentials: c.pass}, "db-1.0.0")
		c.site.expect(t, c.wantAtOwn)
		other.expect(t, c.wantAtOther)
	}
}

func TestPassCredentialsCoversDependencies(t *testing.T) {
	other := &fakeRepository{}
	address := (&fakeRepository{archivesAt: other.serve(t) + "/"}).serve(t)
	tree := source.InMemory(map[string][]byte{
		"a/Chart.yaml": []byte("{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: '" + address + "'}]}"),
	})
	p := isolatedPacker(t, cache.Folder{}, reuse.Empty())
	p.Credentials = credentialstest.Set(t, map[string]string{"url": address, "bearerToken": "t0ken"})
	for pass, want := range map[bool]string{false: "/1.0.0", true: "/1.0.0 Bearer t0ken"} {
		if _, err := p.PackWithCredentials(tree, "a", pass, 0); err != nil {
			t.Fatal(err)
		}
		other.expect(t, want)
	}
}

func TestDownloadWithAClientCertificate(t *testing.T) {
	if testing.Short() {
		t.Skip("generating keys is slow")
	}
	secret := credentialstest.ServeWithClientCertificates(t, &fakeRepository{})
	db := Remote{Repository: secret["url"], Name: "db", Version: "1.0.0"}
	for want, entries := range map[string]map[string]string{"db-1.0.0": secret, `with the Secret "private"`: {"url": db.Repository, "insecure": "true"}} {
		p := isolatedPacker(t, cache.Folder{}, reuse.Empty())
		p.Credentials = credentialstest.Set(t, entries)
		expectOutcome(t, p, db, want)
	}
}

// busyAtFirst answers the first request for each path with status, except for a registry's blobs and manifests.
func busyAtFirst(next http.Handler, status int) http.Handler {
	var seen sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, isRepeat := seen.LoadOrStore(r.URL.Path, true); isRepeat || strings.Contains(r.URL.Path, "/blobs/") || strings.Contains(r.URL.Path, "/manifests/") {
			next.ServeHTTP(w, r)
		} else {
			w.WriteHeader(status)
		}
	})
}

func TestABusyRepositoryIsAskedAgain(t *testing.T) {
	server := httptest.NewServer(busyAtFirst(&fakeRepository{}, http.StatusTooManyRequests))
	defer server.Close()
	expectOutcome(t, isolatedPacker(t, cache.Folder{}, reuse.Empty()), Remote{Repository: server.URL, Name: "db", Version: "1.x"}, "db-1.2.0")
}

func TestRangesInARegistry(t *testing.T) {
	server := httptest.NewServer(busyAtFirst(ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0))), http.StatusServiceUnavailable))
	defer server.Close()
	p, host := isolatedPacker(t, cache.Folder{}, reuse.Empty()), server.Listener.Addr().String()
	pusher, err := registry.NewClient(registry.ClientOptPlainHTTP(), registry.ClientOptCredentialsFile(os.Getenv("HELM_REGISTRY_CONFIG")))
	if err != nil {
		t.Fatal(err)
	}
	for tag, version := range map[string]string{"1.0.0": "1.0.0", "v1.2.0": "1.2.0", "v2.0.0+b.1": "2.0.0", "3.1": "3.1.0", "3.1.5": "3.1.5", "3.2": "3.2.0"} {
		if _, err := pusher.Push(archiveOf(version), host+"/charts/db:"+tag, registry.PushOptStrictMode(false)); err != nil {
			t.Fatal(err)
		}
	}
	for version, want := range map[string]string{"1.x": "db-1.2.0", "^2": "db-2.0.0", "3.1": "db-3.1.0", "3.x": "db-3.2.0", "4.x": "none of the 6 tags"} {
		expectOutcome(t, p, Remote{Repository: host + "/charts", Name: "db", Version: version, IsSource: true}, want)
	}
	// Helm resolves the range of a dependency.
	expectOutcome(t, p, Remote{Repository: host + "/charts", Name: "db", Version: "1.x"}, "db-1.0.0")
}
