package render

import (
	"maps"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// TestDigestFollowsInputs edits, removes and adds files one at a time. Different results must never have the same digest.
func TestDigestFollowsInputs(t *testing.T) {
	jsonnet := files{
		"j/main.jsonnet":    "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: import 'a.libsonnet'}}",
		"lib/a.libsonnet":   "import 'sub/b.libsonnet'",
		"j/sub/b.libsonnet": "'one'",
	}
	for name, c := range map[string]struct {
		fixture
		added files
	}{
		"helm": {
			fixture{files: valuesChart(), sources: "path: web, helm: {valueFiles: [a.yaml, /shared/*, late.yaml], ignoreMissingValueFiles: true, fileParameters: [{name: f, path: b.yaml}]}"},
			files{"web/late.yaml": "k: late", "shared/d.yaml": "k: d", "web/.argocd-source.yaml": "helm: {values: 'k: x'}", "web/templates/new.yaml": configMap("new")},
		},
		"directory": {
			fixture{files: files{"d/a.yaml": configMap("one"), "d/sub/l.yaml": "-> ../../far.yaml", "far.yaml": configMap("far")}, sources: "path: d, directory: {recurse: true}"},
			files{"d/sub/new.yaml": configMap("new"), "d/.argocd-source-app.yaml": "directory: {exclude: a.yaml}"},
		},
		"a directory that changes type": {
			fixture{files: files{"d/a.yaml": configMap("one")}, sources: "path: d"},
			files{"d/kustomization.yaml": "resources: []", "d/Chart.yaml": chartYAML},
		},
		"jsonnet": {
			fixture{files: jsonnet, sources: "path: j, directory: {jsonnet: {libs: [lib]}}"},
			files{"j/a.libsonnet": "'nearer'", "lib/sub/b.libsonnet": "'nearer'"},
		},
		"kustomize": {
			fixture{options: "--enable-helm", sources: "path: k, kustomize: {components: [../extra, ../late], ignoreMissingComponents: true}", files: with(overlayFiles(), files{
				"k/kustomization.yaml": "resources: [../base]\nhelmCharts: [{name: web, valuesFile: v.yaml, includeCRDs: true}]\ntransformers: [t.yaml]",
				"k/t.yaml":             "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: p.yaml\ntarget: {kind: Deployment}",
				"k/p.yaml":             "- {op: add, path: /spec/x, value: one}",
			})},
			files{"late/kustomization.yaml": "kind: Component\nnameSuffix: -late", "base/kustomization.yml": "resources: []", "k/charts/web/templates/new.yaml": configMap("new")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.cache = recordFiles{}
			first := c.render(t)
			after := func(changed files) outcome {
				s := c.fixture
				s.files, s.cache = changed, maps.Clone(c.cache)
				return s.render(t)
			}
			if again := after(with(c.files, files{"unrelated.txt": "x"})); first.digestAfter == "" || again.digestBefore != first.digestAfter {
				t.Fatalf("an unrelated file: %q is not reused as %q: %v", first.digestAfter, again.digestBefore, first.findings)
			}
			for name, content := range c.files {
				without := maps.Clone(c.files)
				delete(without, name)
				if o := after(without); o.digestBefore == first.digestAfter && (o.json() != first.json() || finding.HasError(o.findings)) {
					t.Errorf("without %s it is reused", name)
				}
				if !strings.HasPrefix(content, "->") && after(with(c.files, files{name: content + "\n"})).digestBefore == first.digestAfter {
					t.Errorf("with %s edited it is reused", name)
				}
			}
			for name, content := range c.added {
				if o := after(with(c.files, files{name: content})); o.digestBefore == first.digestAfter || o.json() == first.json() {
					t.Errorf("with %s added it is reused, or renders the same objects", name)
				}
			}
			if c.unchecked = true; after(c.files).digestBefore == first.digestAfter {
				t.Error("a checked result and an unchecked one share a digest")
			}
		})
	}
}

func TestDigestFollowsSettings(t *testing.T) {
	all := with(with(overlayFiles(), valuesChart()), files{"j/m.jsonnet": "[]", "j/sub/a.yaml": configMap("a"), "i/m.jsonnet": "[]"})
	seen := map[string]string{}
	for _, sources := range []string{
		"path: web", "path: web, helm: {releaseName: r}", "path: web, helm: {namespace: r}", "path: web, helm: {skipCrds: true}",
		"path: web, helm: {values: 'k: 1'}", "path: web, helm: {valuesObject: {k: 2}}", "path: web, helm: {kubeVersion: 1.30.0}",
		"path: web, helm: {apiVersions: [a/v1]}", "path: web, helm: {apiVersions: [a/v2]}",
		"path: web, helm: {valueFiles: [a.yaml, b.yaml]}", "path: web, helm: {valueFiles: [b.yaml, a.yaml]}",
		"path: web, helm: {parameters: [{name: k, value: '1'}]}", "path: web, helm: {parameters: [{name: k, value: '1', forceString: true}]}",
		"path: web, helm: {fileParameters: [{name: k, path: a.yaml}]}", "path: web, helm: {fileParameters: [{name: l, path: a.yaml}]}",
		"path: k", "path: base", "path: k, kustomize: {namePrefix: a}", "path: k, kustomize: {images: ['a:1']}", "path: k, kustomize: {images: ['a:2']}",
		"path: k, kustomize: {commonLabels: {a: b}}", "path: k, kustomize: {commonLabels: {a: b}, labelWithoutSelector: true}",
		"path: j", "path: i", "path: j, directory: {recurse: true}", "path: j, directory: {jsonnet: {extVars: [{name: a, value: '1'}]}}",
		"path: j, directory: {jsonnet: {extVars: [{name: a, value: '1', code: true}]}}", "path: j, directory: {jsonnet: {tlas: [{name: a, value: '1'}]}}",
		"[{path: k}, {path: web}]", "[{path: web}, {path: k}]",
	} {
		o := fixture{files: all, sources: sources}.render(t)
		if other, taken := seen[o.digestAfter]; taken || o.digestAfter == "" {
			t.Errorf("%s has the digest of %q: %v", sources, other, o.findings)
		}
		seen[o.digestAfter] = sources
	}
}

func TestDigestFollowsRemoteInputs(t *testing.T) {
	other, site := newGitRepo(t), files{"/c.yaml": configMap("one"), "/v.yaml": "k: one"}
	other.Sh("mkdir base; echo 'resources: []' >base/kustomization.yaml; echo 'k: one' >v.yaml; git add .; git commit -qm 1")
	url := serve(t, site)
	s := fixture{
		cache:   recordFiles{},
		files:   with(valuesChart(), files{"k/kustomization.yaml": "resources: ['file://" + other.Path + "//base', '" + url + "/c.yaml']"}),
		sources: "[{path: k}, {path: web, helm: {valueFiles: [$v/v.yaml, '" + url + "/v.yaml']}}, {ref: v, repoURL: 'file://" + other.Path + "'}]",
	}
	last := s.render(t)
	for _, step := range []struct {
		name   string
		change func()
		reused bool
	}{
		{"another commit", func() { other.Sh("echo x >README; git add .; git commit -qm 2") }, true},
		{"the base", func() { other.Sh("echo 'namePrefix: p' >>base/kustomization.yaml; git commit -qam 3") }, false},
		{"the ref's values", func() { other.Sh("echo 'k: two' >v.yaml; git commit -qam 4") }, false},
		{"the served resource", func() { site["/c.yaml"] = configMap("two") }, false},
		{"the served values", func() { site["/v.yaml"] = "k: two" }, false},
	} {
		step.change()
		now := s.render(t)
		if now.digestAfter == "" || (now.digestBefore == last.digestAfter) != step.reused {
			t.Errorf("after a change to %s: reused is not %v: %v", step.name, step.reused, now.findings)
		}
		last = now
	}
}
