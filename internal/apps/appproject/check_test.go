package appproject

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
	"github.com/sluice-run/sluice/internal/model/source"
)

func objects(t *testing.T, texts ...string) (all []manifest.Object) {
	t.Helper()
	for _, text := range texts {
		documents, err := manifest.ParseStream([]byte("---\n" + text))
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range documents {
			all = append(all, manifest.Object{Document: d})
		}
	}
	return all
}

const anySource, anyDestination = `sourceRepos: ["*"]`, `destinations: [{server: "*", namespace: "*"}]`

func project(name string, spec ...string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: %s, namespace: argocd, labels: {tier: %[1]s}}, spec: {%s}}", name, strings.Join(spec, ", "))
}

func specOf(t *testing.T, spec string) *Spec {
	t.Helper()
	p, err := parse(objects(t, project("p", spec))[0].Document)
	if err != nil {
		t.Fatal(err)
	}
	return &p.Spec
}

func TestAllowsSource(t *testing.T) {
	for _, c := range []struct {
		repos, url string
		want       bool
	}{
		{`[]`, "https://h/a", false},
		{`["*"]`, "https://h/a/b", true},
		{`["https://h/*"]`, "https://h/a/b", false},
		{`["https://h/**"]`, "https://h/a/b", true},
		{`["https://H/a.git"]`, " https://h/A", true},
		{`["https://h/a"]`, "https://h/a/", false},
		{`["https://h/a"]`, "https://user@h/a", false},
		{`["https://h/a"]`, "git@h:a", false},
		{`["git@h:org/*"]`, "ssh://git@h/org/a.git", true},
		{`["*", "!https://h/a"]`, "https://h/a.git", false},
		{`["https://h/b", "!https://h/a"]`, "https://other/c", true},
		{`["registry.example.com/*"]`, "oci://registry.example.com/a", false},
	} {
		if got := specOf(t, "sourceRepos: "+c.repos).AllowsSource(c.url); got != c.want {
			t.Errorf("%s, %s: got %t", c.repos, c.url, got)
		}
	}
}

func TestAllowsDestination(t *testing.T) {
	const local = application.LocalServer
	for _, c := range []struct {
		destinations, name, server string
		want                       Answer
	}{
		{`[]`, "prod", "", No},
		{`[{server: "*", namespace: "w*"}]`, "prod", "", Yes},
		{`[{server: "*"}]`, "prod", "", No},
		{`[{name: prod, namespace: web}]`, "prod", "", Yes},
		{`[{name: prod, namespace: web}]`, "", "https://p", Maybe},
		{`[{name: prod, namespace: web}]`, "lab", "https://p", No},
		{`[{server: "https://p", namespace: "*"}]`, "prod", "", Maybe},
		{`[{server: "https://p", namespace: db}]`, "prod", "", No},
		{`[{server: "` + local + `", namespace: "*"}]`, "prod", "", No},
		{`[{server: "!` + local + `", namespace: "*"}]`, "prod", "", Yes},
		{`[{server: "*", namespace: "*"}, {server: "*", namespace: "!web"}]`, "prod", "", No},
		{`[{server: "*", namespace: "*"}, {server: "https://p", namespace: "!web"}]`, "prod", "", Maybe},
		{`[{server: "*", namespace: "*"}, {name: "!prod", namespace: db}]`, "prod", "https://p", No},
	} {
		if got := specOf(t, "destinations: "+c.destinations).AllowsDestination(application.Destination{Name: c.name, Server: c.server, Namespace: "web"}); got != c.want {
			t.Errorf("%s, %q, %q: got %d, want %d", c.destinations, c.name, c.server, got, c.want)
		}
	}
}

// files is a repository with projects in its files.
type files []manifest.Object

func (f files) Projects() []manifest.Object                   { return f }
func (files) Settings() []manifest.Object                     { return nil }
func (files) Line(manifest.Object) int                        { return 0 }
func (files) Check(manifest.Object, string) []finding.Finding { return nil }
func (files) Unreadable(string) error                         { return nil }

func (files) Kustomized(o manifest.Object) (alteredBy, namespace string) {
	if strings.Contains(string(o.JSON), "patched") {
		return "kustomization.yaml", ""
	}
	return "", ""
}

// facts describes an Application on the cluster that Argo CD runs in, whose sources are unsigned.
type facts []manifest.Object

func (facts) Target() application.Target {
	return application.Target{Name: application.LocalName, Server: application.LocalServer}
}
func (f facts) Resources() []outline.Resource        { return Outline(f, false).Resources() }
func (facts) IsNamespaced(group, kind string) Answer { return IsKnownNamespaced(group, kind) }
func (facts) CheckBranch(*Signing) []finding.Finding { return nil }
func (facts) CheckSource(application.Source, *Signing, []string) []finding.Finding {
	return []finding.Finding{finding.Errorf(RuleSignature, "it is unsigned")}
}

func TestCheck(t *testing.T) {
	const (
		role      = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web-reader, namespace: ignored}}"
		elsewhere = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: db}}"
		custom    = "{apiVersion: example.com/v1, kind: %s, metadata: {name: a}}"
		onlyWeb   = `destinations: [{server: "*", namespace: web}]`
		global    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {globalProjects: "[{projectName: g, labelSelector: {matchLabels: {tier: p}}}]"}}`
		scoped    = `{apiVersion: v1, kind: Secret, metadata: {name: s, labels: {argocd.argoproj.io/secret-type: repository}}, stringData: {project: p, url: "https://h/source"}}`
		policy    = `sourceIntegrity: {git: {policies: [{repos: [{url: "*"}, {url: "!%s"}], gpg: {mode: head, keys: [K]}}]}}`
	)
	open, closed := project("p", anySource, anyDestination), project("p", anyDestination)
	for name, c := range map[string]struct {
		rendered, published, otherInstance, otherName, exported, inFiles, objects []string
		namespace, syncPolicy, chart, inventory                                   string
		want                                                                      string
	}{
		"unseen":                    {want: "warning project-unknown"},
		"not in the export":         {exported: []string{project("q")}, want: "error project-unknown"},
		"another instance's":        {otherInstance: []string{closed}, inFiles: []string{closed}, want: "warning project-unknown"},
		"under another name":        {otherName: []string{closed}, inFiles: []string{closed}, want: "error project-source, error project-branch"},
		"with its settings":         {otherName: []string{closed, global, project("g", anySource)}},
		"own name first":            {otherName: []string{closed}, rendered: []string{open}},
		"exported before that":      {otherName: []string{closed}, exported: []string{open}},
		"known to be a spoke":       {otherName: []string{closed}, inventory: "hub.yaml", want: "warning project-unknown"},
		"rendered before exported":  {rendered: []string{open}, exported: []string{closed}},
		"exported before files":     {exported: []string{open}, inFiles: []string{closed}},
		"published too":             {rendered: []string{open}, published: []string{closed}, want: "error project-source, error project-branch"},
		"file refuses":              {inFiles: []string{project("p", anyDestination, `sourceRepos: ["https://h/%EF%BB"], description: "${A}"`)}, want: "error project-source, error project-branch"},
		"patched file":              {inFiles: []string{project("p", anyDestination, "description: patched")}, want: "warning project-unsure, warning project-unsure"},
		"patched file with keys":    {inFiles: []string{project("p", anySource, "description: patched, signatureKeys: [{keyID: K}]")}, want: "warning project-unsure, error project-signature"},
		"variable in a file":        {inFiles: []string{project("p", anyDestination, `sourceRepos: ["${URL}", "*/*/*/branch"]`)}, want: "warning project-unsure"},
		"marker in a file":          {inFiles: []string{project("p", anySource, `destinations: [{server: "<SERVER>", namespace: web}]`)}, want: "warning project-unsure"},
		"variable for a list":       {inFiles: []string{project("p", `sourceRepos: "${URLS}"`)}, want: "warning project-unsure"},
		"the same with keys":        {inFiles: []string{project("p", `sourceRepos: "${URLS}", signatureKeys: [{keyID: K}]`)}, want: "error project-unknown"},
		"rendered variable":         {rendered: []string{project("p", anyDestination, `sourceRepos: ["${URL}", "*/*/*/branch"]`)}, want: "error project-source"},
		"files disagree":            {inFiles: []string{closed, open}, want: "warning project-unsure"},
		"branch":                    {rendered: []string{project("p", anyDestination, `sourceRepos: ["https://h/source"]`)}, want: "error project-branch"},
		"scoped repository":         {rendered: []string{project("p", anyDestination, `sourceRepos: ["https://h/branch"]`), scoped}},
		"global project":            {rendered: []string{closed, global, project("g", anySource)}},
		"global project denies":     {rendered: []string{open, global, project("g", `namespaceResourceBlacklist: [{group: "", kind: "*"}]`)}, objects: []string{elsewhere}, want: "error project-resource"},
		"unseen global project":     {rendered: []string{open, global}, want: "warning project-unknown"},
		"object's namespace":        {rendered: []string{project("p", anySource, onlyWeb)}, objects: []string{elsewhere}, want: "error project-destination"},
		"cluster-scoped by default": {rendered: []string{open}, objects: []string{role}, want: "error project-resource"},
		"cluster-scoped by name":    {rendered: []string{project("p", anySource, onlyWeb, `clusterResourceWhitelist: [{group: "*", kind: "*", name: "web-*"}]`)}, objects: []string{role}},
		"empty allow list":          {rendered: []string{project("p", anySource, anyDestination, "namespaceResourceWhitelist: []")}, objects: []string{elsewhere}, want: "error project-resource"},
		"unknown scope":             {rendered: []string{open}, objects: []string{fmt.Sprintf(custom, "Issuer"), fmt.Sprintf(custom, "ClusterIssuer")}, want: "warning project-unsure"},
		"created namespace":         {rendered: []string{open}, syncPolicy: `{"syncOptions":["CreateNamespace=true"]}`, want: "warning project-unsure"},
		"managed namespace":         {rendered: []string{open}, syncPolicy: `{"syncOptions":["CreateNamespace=true"],"managedNamespaceMetadata":{}}`, want: "error project-resource"},
		"other namespace":           {rendered: []string{open}, namespace: "team-a", want: "error project-namespace"},
		"listed namespace":          {rendered: []string{project("p", anySource, anyDestination, `sourceNamespaces: ["/^team-[a-z]$/"]`)}, namespace: "team-a"},
		"policy covers the source":  {rendered: []string{project("p", anySource, anyDestination, fmt.Sprintf(policy, "*/branch"))}, want: "error project-signature"},
		"policy excludes it":        {rendered: []string{project("p", anySource, anyDestination, fmt.Sprintf(policy, "*/source"), "signatureKeys: [{keyID: K}]")}},
		"chart with signature keys": {rendered: []string{project("p", anySource, anyDestination, "signatureKeys: [{keyID: K}]")}, chart: "c", want: "error project-signature"},
	} {
		id := application.ID{Cluster: "hub", Name: "projects"}
		outputs := []Output{
			{ID: id, Instance: "hub", Objects: objects(t, c.rendered...)},
			{ID: application.ID{Cluster: "spoke", Name: "projects"}, Instance: "spoke", Objects: objects(t, c.otherInstance...)},
			{ID: application.ID{Cluster: "mgmt", Name: "projects"}, Instance: "mgmt", Objects: objects(t, c.otherName...)},
			{ID: id, Instance: "hub", Objects: objects(t, c.published...), IsPublished: true},
		}
		var export []Exported
		for _, o := range objects(t, c.exported...) {
			export = append(export, Exported{Object: o})
		}
		inFiles := objects(t, c.inFiles...)
		for i := range inFiles {
			inFiles[i].File = "projects.yaml"
		}
		app := &application.Application{
			Name: "web", Cluster: &application.Cluster{Name: "hub", Instance: "hub", File: c.inventory}, Sources: []application.Source{{RepoURL: "https://h/source", Chart: c.chart}},
			Destination: application.Destination{Name: application.LocalName, Namespace: "web"},
			ArgoCD:      application.ArgoCD{Project: "p", Namespace: c.namespace, SyncPolicy: []byte(c.syncPolicy)},
		}
		var got []string
		sync := Sync{App: app, BranchURL: "https://h/branch", ArgoCD: argoversion.Version{Major: 3, Minor: 4}, Facts: facts(objects(t, c.objects...))}
		for _, f := range NewRegistry(outputs, export, files(inFiles), map[string]bool{"hub": true, "spoke": true}).Check(sync) {
			got = append(got, string(f.Severity)+" "+f.Rule)
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestParseExport(t *testing.T) {
	list := "apiVersion: v1\nkind: List\nitems:\n- " + project("p") + "\n"
	for _, c := range []struct{ path, text, want string }{
		{"out/all.yaml", "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n"), "for all"},
		{"out/hub/all.yaml", list, "for hub"},
		{"out/all.yaml", "# nothing\n", "holds no AppProject"},
		{"out/all.yaml", list + strings.Replace(list, "name: p", "name: q", 1), "is set twice"},
		{"out/all.yaml", list + "- [", "out/all.yaml:"},
	} {
		export, err := ParseExport("out", []source.Content{{Path: c.path, Data: []byte(c.text)}})
		got := fmt.Sprint(err)
		if err == nil {
			got = "for " + cmp.Or(export[0].Instance, "all")
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}
