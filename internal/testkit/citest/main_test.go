//go:build servers && linux

package citest

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/scaffold/demo"
	"github.com/sluice-run/sluice/internal/testkit/clitest"
	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

const (
	root    = "../../.."
	version = "v1.2.3"
	// valuesFile has valuesLine, which the tests change.
	valuesFile, valuesLine = "values/clusters/prod-east.yaml", "replicas: 5"
)

// TestMain isolates the network, because act opens a socket towards a public address. Gitea refuses to run as root.
func TestMain(m *testing.M) {
	servertest.Main(m, 1000, func() ([]string, error) { return nil, nil })
}

// TestJobs has the others as subtests, so that they share one archive and one Gitea.
func TestJobs(t *testing.T) {
	r, g := serveRelease(t), startGitea(t)
	for name, test := range map[string]func(*testing.T, release, *gitea){
		"GitHub": testGitHub, "Gitea": testGitea, "action": testAction,
		"GitLab": func(t *testing.T, r release, _ *gitea) { testGitLab(t, r) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, r, g)
		})
	}
}

// release is served at url. Below url/altered, the archive has other content.
type release struct{ url, digest string }

// serveRelease packs this build of Sluice, with the names and the files that .goreleaser.yaml gives a release.
func serveRelease(t *testing.T) release {
	s := clitest.New(t)
	var config struct {
		Project  string `json:"project_name"`
		Archives []struct {
			Name           string `json:"name_template"`
			Formats, Files []string
		}
		Checksum struct {
			Name string `json:"name_template"`
		}
	}
	content, err := os.ReadFile(root + "/.goreleaser.yaml")
	s.Check(errors.Join(err, yaml.Unmarshal(content, &config)))
	layout := config.Archives[0]
	var stem strings.Builder
	s.Check(template.Must(template.New("").Parse(layout.Name)).Execute(&stem, map[string]string{"Version": version[1:], "Os": runtime.GOOS, "Arch": runtime.GOARCH}))
	name := stem.String() + "." + layout.Formats[0]

	program, err := exec.LookPath("sluice")
	s.Check(err)
	members := map[string]string{config.Project: program}
	for _, top := range layout.Files {
		s.Check(fs.WalkDir(os.DirFS(root), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				members[name] = filepath.Join(root, name)
			}
			return err
		}))
	}
	s.Write("altered/"+version+"/"+name, "something else")
	s.Check(os.Mkdir(s.Path(version), 0o755))
	archive, err := os.Create(s.Path(version + "/" + name))
	s.Check(err)
	hash := sha256.New()
	s.Check(errors.Join(pack(io.MultiWriter(archive, hash), members), archive.Close()))
	digest := fmt.Sprintf("%x", hash.Sum(nil))
	s.Write(version+"/"+config.Checksum.Name, digest+"  "+name+"\n")

	server := httptest.NewServer(http.FileServer(http.Dir(s.Dir)))
	t.Cleanup(server.Close)
	return release{server.URL, digest}
}

func pack(to io.Writer, members map[string]string) error {
	// Every job unpacks it, and compression would only make that slower.
	compressed, _ := gzip.NewWriterLevel(to, gzip.NoCompression)
	archive := tar.NewWriter(compressed)
	for name, source := range members {
		content, err := os.ReadFile(source)
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o755})
		}
		if err == nil {
			_, err = archive.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// author is a clone of the example fleet, in which someone makes changes.
type author struct{ clitest.Scratch }

func newAuthor(t *testing.T) *author {
	a := &author{clitest.New(t)}
	a.Check(demo.Make(t.Context(), a.Dir))
	return a
}

func (a *author) git(args ...string) string {
	a.Helper()
	return strings.TrimSpace(a.Exec("git", args...))
}

func (a *author) commit(message string) {
	a.Helper()
	a.git("add", "--all")
	a.git("commit", "--quiet", "--message", message)
}

func (a *author) writeJobs(host string, r release) {
	a.Helper()
	a.Exec("sluice", "init", "--ci", host, "--force", "--release-url", r.url, "--release-version", version)
	a.commit("Add the jobs")
}

// change commits a replacement in a file.
func (a *author) change(file, old, replacement string) {
	a.Helper()
	a.expect(file, a.Read(file), old)
	a.Write(file, strings.Replace(a.Read(file), old, replacement, 1))
	a.commit("Change " + file)
}

// published returns every line of origin's rendered branch that sets a number of replicas.
func (a *author) published() string {
	a.Helper()
	a.git("fetch", "--quiet", "origin", "rendered")
	return a.git("grep", "-h", "replicas:", "FETCH_HEAD")
}

func (a *author) expect(what, text string, parts ...string) {
	a.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			a.Fatalf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func (a *author) refute(what, text, part string) {
	a.Helper()
	if strings.Contains(text, part) {
		a.Fatalf("%s has %q:\n%s", what, part, text)
	}
}

// reviews checks that a comment has one word and not another. A commit's id may contain any number, so a part of a word doesn't count.
func (a *author) reviews(comment, wanted, unwanted string) {
	a.Helper()
	if words := regexp.MustCompile(`\w+`).FindAllString(comment, -1); !slices.Contains(words, wanted) || slices.Contains(words, unwanted) {
		a.Fatalf("the comment should have %s and not %s:\n%s", wanted, unwanted, comment)
	}
}

// outcome is what a job printed, and the folder of the files that it kept.
type outcome struct {
	log, artifacts string
	err            error
}

func (a *author) passes(o outcome) outcome {
	a.Helper()
	if o.err != nil {
		a.Fatalf("the job failed: %v\n%s", o.err, o.log)
	}
	return o
}

func (a *author) fails(o outcome, parts ...string) outcome {
	a.Helper()
	if o.err == nil {
		a.Fatalf("the job passed:\n%s", o.log)
	}
	a.expect("the log", o.log, parts...)
	return o
}

// reproduces replays a failed job's record in a new clone, which has none of the pull request's commits.
func (a *author) reproduces(o outcome) {
	a.Helper()
	clone := clitest.New(a.T)
	clone.Exec("git", "clone", "--quiet", "--single-branch", "--branch=main", a.git("remote", "get-url", "origin"), ".")
	stdout, stderr, err := clone.Try("sluice", "reproduce", filepath.Join(o.artifacts, "record.json"))
	a.expect("the replay", fmt.Sprint(stdout, stderr, err), "The same result", "exit status 1")
}
