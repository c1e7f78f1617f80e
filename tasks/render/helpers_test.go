package render

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
	"github.com/sluice-run/sluice/internal/remote/git/repotest"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/render/vaultplugin"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/task"
)

type files = map[string]string

func with(base, extraFiles files) files {
	all := maps.Clone(base)
	maps.Copy(all, extraFiles)
	return all
}

const testCommit = "0123456789abcdef0123456789abcdef01234567"

// fixture is an Application named "app" with the destination namespace "there", and its repository.
type fixture struct {
	files files
	// sources is YAML: one source, or a list.
	sources string
	// argoCD defaults to 3.4. options are Kustomize's build options.
	argoCD, options string
	unchecked       bool
	sensitive       map[string]string
	// cache has the records of earlier renders.
	cache recordFiles
}

type recordFiles map[string][]byte

func (p recordFiles) RecordFile(name string) []byte                             { return p[name] }
func (p recordFiles) Manifests(application.ID, string) func() ([][]byte, error) { return nil }

func (s fixture) parse(t *testing.T) (sources []application.Source) {
	t.Helper()
	text := s.sources
	if !strings.HasPrefix(text, "[") {
		text = "[{" + text + "}]"
	}
	if err := yaml.UnmarshalStrict([]byte(text), &sources); err != nil {
		t.Fatal(err)
	}
	return sources
}

func (s fixture) job(t *testing.T) *job {
	t.Helper()
	deps := Deps{PostRender: postrender.Stage{Checking: !s.unchecked, Sensitive: s.sensitive}, Kustomize: kustomize.ParseOptions(s.options), ArgoCD: argoversion.Version{Major: 3, Minor: 4}}
	if s.argoCD != "" {
		deps.ArgoCD, _ = argoversion.Parse(s.argoCD)
	}
	deps.VaultPlugin = vaultplugin.Decode(nil)
	deps.Repositories = repository.New(repository.Options{OwnURL: "https://git.example.invalid/own.git"})
	deps.Cache = reuse.New(reuse.Options{Backend: func() reuse.Backend { return s.cache }})
	deps.Charts = helm.NewPacker(cache.Folder{}, deps.Cache)
	t.Cleanup(deps.Repositories.Close)
	tree := sourcetest.Tree(s.files)
	tree.Commit = testCommit
	app := &application.Application{
		Name: "app", File: "app.yaml", Sources: s.parse(t), Destination: application.Destination{Namespace: "there"},
		Cluster: &application.Cluster{Name: "east", KubeVersion: "1.34.2", APIVersions: []string{"cluster.example/v1"}},
	}
	return &job{renderTask: &renderTask{deps: deps, ops: newOps()}, run: inProcess{}, request: task.Request{App: app, Tree: tree}}
}

// outcome is the result of a render. digestBefore was computed without rendering, and may be empty.
type outcome struct {
	objects                   []manifest.Object
	findings                  []finding.Finding
	digestBefore, digestAfter string
	valuesDigest              string
}

func (s fixture) render(t *testing.T) (o outcome) {
	t.Helper()
	j := s.job(t)
	var before *inputSet
	err := j.prepare(t.Context())
	if err == nil {
		before, err = j.findInputs(t.Context())
	}
	if err != nil {
		return outcome{findings: []finding.Finding{finding.From(err, ruleFailed)}}
	}
	result, after := j.renderAll(t.Context())
	if o.objects, o.findings = result.Objects, result.Findings; before != nil {
		o.digestBefore = before.digest
	}
	if after != nil {
		o.digestAfter, o.valuesDigest = after.digest, after.valuesDigest
	}
	if changed, err := j.deps.Cache.Changed(); err == nil && s.cache != nil {
		maps.Copy(s.cache, changed)
	}
	return o
}

func (o outcome) json() string {
	var lines []string
	for _, object := range o.objects {
		lines = append(lines, string(object.JSON))
	}
	return strings.Join(lines, "\n")
}

func (o outcome) names() string {
	var names []string
	for _, object := range o.objects {
		names = append(names, object.Name)
	}
	return strings.Join(names, " ")
}

// testCase is a row of a table test. It expects object names, JSON or an error.
type testCase struct {
	name    string
	sources string
	// extraFiles are added to the table's files, and replace those with the same path.
	extraFiles      files
	argoCD, options string
	// names are the names of all objects, in order. has is part of their JSON. fails is the start of "rule file:line: message".
	names, has, fails string
}

func expect(t *testing.T, base files, table []testCase) {
	for _, e := range table {
		t.Run(e.name, func(t *testing.T) {
			o := fixture{files: with(base, e.extraFiles), sources: e.sources, argoCD: e.argoCD, options: e.options}.render(t)
			if e.fails != "" {
				if !finding.HasError(o.findings) || len(o.objects) > 0 || !strings.HasPrefix(o.findings[0].Rule+" "+o.findings[0].Error(), e.fails) {
					t.Fatalf("got %#v and the objects %q, want %s", o.findings, o.names(), e.fails)
				}
				return
			}
			if finding.HasError(o.findings) {
				t.Fatal(o.findings)
			}
			if (e.names != "" || e.has == "") && o.names() != e.names || !strings.Contains(o.json(), e.has) {
				t.Errorf("got %s\nwant %s%s", o.json(), e.names, e.has)
			}
		})
	}
}

// newGitRepo skips the test under -short, because running git is slow.
func newGitRepo(t *testing.T) repotest.Dir {
	t.Helper()
	if testing.Short() {
		t.Skip("runs git")
	}
	return repotest.New(t)
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// serve starts an HTTP server for the files in site, and returns its URL. site may be changed between requests.
func serve(t *testing.T, site files) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := site[r.URL.Path]; ok {
			_, _ = w.Write([]byte(content))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
