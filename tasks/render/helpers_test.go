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
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/kustomize"
	"github.com/sluice-run/sluice/internal/render/postrender"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/task"
)

type files = map[string]string

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

const testCommit = "0123456789abcdef0123456789abcdef01234567"

// scene is an Application named app, for the namespace there, and the repository that it is in.
type scene struct {
	files files
	// sources is YAML: one source, or a list.
	sources string
	// argoCD is 3.4 if it is empty. options are Kustomize's.
	argoCD, options string
	unchecked       bool
	// shelf has what earlier renders left.
	shelf pages
}

type pages map[string][]byte

func (p pages) Page(name string) []byte                                   { return p[name] }
func (p pages) Manifests(application.ID, string) func() ([][]byte, error) { return nil }

func (s scene) parse(t *testing.T) (sources []application.Source) {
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

func (s scene) job(t *testing.T) *job {
	t.Helper()
	deps := Deps{PostRender: postrender.Stage{Checking: !s.unchecked}, Kustomize: kustomize.ParseOptions(s.options), ArgoCD: argoversion.Version{Major: 3, Minor: 4}}
	if s.argoCD != "" {
		deps.ArgoCD, _ = argoversion.Parse(s.argoCD)
	}
	deps.Repositories = repository.New(repository.Options{OwnURL: "https://git.example.invalid/own.git"})
	deps.Cache = reuse.New(reuse.Options{Backend: func() reuse.Backend { return s.shelf }})
	deps.Charts = helm.NewPacker(cache.Folder{}, deps.Cache)
	t.Cleanup(deps.Repositories.Close)
	tree := sourcetest.Tree(s.files)
	tree.Commit = testCommit
	app := &application.Application{
		Name: "app", File: "app.yaml", Sources: s.parse(t), Destination: application.Destination{Namespace: "there"},
		Cluster: &application.Cluster{Name: "east", KubeVersion: "1.34.2", APIVersions: []string{"cluster.example/v1"}},
	}
	return &job{render: &render{deps: deps, ops: newOps()}, run: inProcess{}, item: task.Request{App: app, Tree: tree}}
}

// outcome has the digest that was known before rendering, which may be empty, and the digest of what was rendered.
type outcome struct {
	objects           []manifest.Object
	findings          []finding.Finding
	expected, written string
}

func (s scene) render(t *testing.T) (o outcome) {
	t.Helper()
	j := s.job(t)
	var before *identity
	err := j.plan(t.Context())
	if err == nil {
		before, err = j.identify(t.Context())
	}
	if err != nil {
		return outcome{findings: []finding.Finding{finding.From(err, ruleFailed)}}
	}
	result, after := j.renderAll(t.Context())
	if o.objects, o.findings = result.Objects, result.Findings; before != nil {
		o.expected = before.digest
	}
	if after != nil {
		o.written = after.digest
	}
	if changed, err := j.deps.Cache.Changed(); err == nil && s.shelf != nil {
		maps.Copy(s.shelf, changed)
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

// expectation is a row of a table. It wants names, JSON, or an error.
type expectation struct {
	name    string
	sources string
	// more stand over the table's own files.
	more            files
	argoCD, options string
	// names are those of all objects, in order. has is part of their JSON. fails is the start of "rule file:line: message".
	names, has, fails string
}

func expect(t *testing.T, base files, table []expectation) {
	for _, e := range table {
		t.Run(e.name, func(t *testing.T) {
			o := scene{files: with(base, e.more), sources: e.sources, argoCD: e.argoCD, options: e.options}.render(t)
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

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// serve returns the URL of a server of site, which may be changed between requests.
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
