package helmtest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
)

const chartPassword = "correct-horse"

// chartServer is an HTTP repository and an OCI registry in one, behind a password.
type chartServer struct {
	*httptest.Server
	mu        sync.Mutex
	files     map[string]string
	downloads int
	// next replaces files once the file nextWhen exists.
	next     map[string]string
	nextWhen string
}

func (c *chartServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := r.BasicAuth(); password != chartPassword {
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := os.Stat(c.nextWhen); err == nil {
		c.files = c.next
	}
	content, ok := c.files[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	if strings.HasPrefix(content, "\x1f\x8b") {
		c.downloads++
	}
	if strings.Contains(r.URL.Path, "/manifests/") {
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Docker-Content-Digest", digestOf(content))
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	fmt.Fprint(w, content)
}

func (c *chartServer) takeDownloads() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, c.downloads = c.downloads, 0
	return n
}

func digestOf(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

// release packages one more version of the chart db with the real Helm, and serves it both ways.
func (c *chartServer) release(s *scratch, helm, version string) {
	s.Write("db/Chart.yaml", "apiVersion: v2\nname: db\nversion: "+version)
	s.Write("db/values.yaml", "{}")
	s.Write("db/templates/version.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db-{{ .Chart.Version }}}")
	s.Exec(helm, "package", "db", "--destination", "site")
	s.Exec(helm, "repo", "index", "site")
	archive, config := s.Read("site/db-"+version+".tgz"), fmt.Sprintf(`{"apiVersion":"v2","name":"db","version":%q}`, version)
	const descriptor = `{"mediaType":"application/vnd.cncf.helm.%s","digest":%q,"size":%d}`
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":`+descriptor+`,"layers":[`+descriptor+`]}`,
		"config.v1+json", digestOf(config), len(config), "chart.content.v1.tar+gzip", digestOf(archive), len(archive))
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.files, map[string]string{
		"/index.yaml": s.Read("site/index.yaml"), "/db-" + version + ".tgz": archive,
		"/v2/charts/db/tags/list":            fmt.Sprintf(`{"tags":["1.0.0",%q]}`, version),
		"/v2/charts/db/manifests/" + version: manifest, "/v2/charts/db/manifests/" + digestOf(manifest): manifest,
		"/v2/charts/db/blobs/" + digestOf(config): config, "/v2/charts/db/blobs/" + digestOf(archive): archive,
	})
}

func newChartServer(t *testing.T) *chartServer {
	c := &chartServer{files: map[string]string{"/v2/": "{}"}}
	c.Server = httptest.NewServer(c)
	t.Cleanup(c.Close)
	return c
}

// fleetDependingOn has two charts on two clusters, all with one dependency.
func fleetDependingOn(t *testing.T, repository string) *scratch {
	s := newScratch(t)
	for _, name := range []string{"one", "two"} {
		s.Write("fleet/"+name+".yaml", "revision: main")
		s.Write("stack/"+name+"/Chart.yaml", "apiVersion: v2\nname: "+name+"\nversion: 1.0.0\ndependencies:\n- {name: db, version: ^1.0.0, repository: '"+repository+"'}")
	}
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	return s
}

func (s *scratch) expectVersion(app, version string, flags ...string) {
	s.Helper()
	if out := s.Exec("sluice", append([]string{"render", "--app", app}, flags...)...); !strings.Contains(out, "name: db-"+version+"\n") {
		s.Errorf("%s: want db %s, got:\n%s", app, version, out)
	}
}

func (s *scratch) expectFailure(want string) {
	s.Helper()
	if _, stderr, err := s.Try("sluice", "check"); err == nil || !strings.Contains(stderr, want) || strings.Contains(stderr, chartPassword) {
		s.Errorf("want a failure that says %q and shows no password, got %v:\n%s", want, err, stderr)
	}
}

func (s *scratch) expectDownloads(server *chartServer, want int, args ...string) {
	s.Helper()
	server.takeDownloads()
	s.Exec("sluice", append([]string{"check"}, args...)...)
	if got := server.takeDownloads(); got != want {
		s.Errorf("check %s downloaded %d charts, want %d", args, got, want)
	}
}

func TestDependencyFromHTTPRepository(t *testing.T) {
	t.Parallel()
	helm, server, maker := realHelm(t), newChartServer(t), newScratch(t)
	server.release(maker, helm, "1.0.0")
	s := fleetDependingOn(t, server.URL)
	s.expectFailure("stack/one/Chart.yaml:5")

	s.Exec(helm, "repo", "add", "private", server.URL, "--username", "ci", "--password", chartPassword)
	s.expectDownloads(server, 1)
	s.expectDownloads(server, 0)
	s.expectDownloads(server, 1, "--no-cache")

	s.Exec(helm, "dependency", "update", "stack/one")
	s.Check(os.RemoveAll(s.Path("stack/one/charts")))
	s.expectVersion("two-one", "1.0.0")
	server.release(maker, helm, "1.1.0")
	// A range stays where it was until --no-cache, also for a cluster that is rendered for the first time.
	s.expectVersion("two-two", "1.0.0")
	s.expectVersion("two-one", "1.1.0", "--no-cache")
	s.expectVersion("one-one", "1.0.0", "--no-cache")

	s.Write("stack/one/Chart.yaml", strings.Replace(s.Read("stack/one/Chart.yaml"), "^1.0.0", "^1.1.0", 1))
	s.expectFailure("the lock file is out of sync")
}

func TestDependencyFromOCIRegistry(t *testing.T) {
	t.Parallel()
	helm, server, maker := realHelm(t), newChartServer(t), newScratch(t)
	server.release(maker, helm, "1.0.0")
	server.release(maker, helm, "1.2.0")
	host := strings.TrimPrefix(server.URL, "http://")
	s := fleetDependingOn(t, "oci://"+host+"/charts")
	s.expectFailure("chart-download")

	maker.Write("config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ci:"+chartPassword))))
	s.Env = append(s.Env, "HELM_REGISTRY_CONFIG="+maker.Path("config.json"))
	s.expectDownloads(server, 1)
	s.expectVersion("two-two", "1.2.0")
}
