//go:build servers && linux

package argocdtest

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"
)

const (
	corpusDir   = "../../../testdata/argocd"
	mainURL     = "git://127.0.0.1/main.git"
	localServer = "https://kubernetes.default.svc"
)

type fields = map[string]any

// sample is an Application or an ApplicationSet of the corpus.
type sample struct {
	manifest fields
	// fails is a part of Argo CD's error, and rule is that of Sluice's finding. Both are empty if there is no fault.
	fails, rule string
}

// corpus is testdata/argocd, less what other servers hold.
type corpus struct {
	// files are those of the main repository.
	files              map[string]string
	applications, sets map[string]sample
}

func readArchive(t *testing.T, name string) map[string]string {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join(corpusDir, name+".txtar"))
	check(t, err)
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

func readCorpus(t *testing.T) corpus {
	t.Helper()
	c := corpus{files: map[string]string{}, applications: map[string]sample{}, sets: map[string]sample{}}
	for _, name := range []string{"helm", "kustomize", "directory", "sources", "sets"} {
		files := readArchive(t, name)
		for name, spec := range specs(t, files, "applications.yaml") {
			completeSpec(spec)
			c.applications[name] = c.add(t, "Application", name, spec)
		}
		for name, spec := range specs(t, files, "sets.yaml") {
			template := within(spec, "template")
			orElse(within(template, "metadata"), "name", name)
			orElse(within(within(template, "spec"), "source"), "path", "helm/echo")
			completeSpec(within(template, "spec"))
			c.sets[name] = c.add(t, "ApplicationSet", name, spec)
		}
		maps.Copy(c.files, files)
	}
	return c
}

// specs takes a file of specs by name out of an archive.
func specs(t *testing.T, files map[string]string, name string) (byName map[string]fields) {
	t.Helper()
	check(t, yaml.UnmarshalStrict([]byte(files[name]), &byName))
	delete(files, name)
	return byName
}

// add gives a spec its manifest, in a file of the main repository.
func (c corpus) add(t *testing.T, kind, name string, spec fields) (s sample) {
	t.Helper()
	s.fails, _ = spec["fails"].(string)
	s.rule, _ = spec["rule"].(string)
	metadata := within(spec, "metadata")
	metadata["name"] = name
	orElse(metadata, "namespace", "argocd")
	for _, key := range []string{"fails", "rule", "metadata"} {
		delete(spec, key)
	}
	s.manifest = fields{"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
	text, err := yaml.Marshal(s.manifest)
	check(t, err)
	c.files["manifests/"+kind+"/"+name+".yaml"] = string(text)
	return s
}

// completeSpec adds what nearly all Applications would say alike.
func completeSpec(spec fields) {
	orElse(spec, "project", "default")
	destination := within(spec, "destination")
	orElse(destination, "namespace", "apps")
	if destination["name"] == nil {
		orElse(destination, "server", localServer)
	}
	sources, _ := spec["sources"].([]any)
	for _, source := range append(sources, spec["source"]) {
		if source, isMap := source.(fields); isMap {
			orElse(source, "repoURL", mainURL)
		}
	}
}

func orElse(f fields, key string, value any) {
	if _, has := f[key]; !has {
		f[key] = value
	}
}

// within returns the map under a key, and adds it if there is none.
func within(f fields, key string) fields {
	orElse(f, key, fields{})
	inner, _ := f[key].(fields)
	return inner
}

// writeFiles makes a symbolic link of content such as "-> target".
func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			check(t, os.Symlink(strings.TrimSpace(target), name))
		} else {
			check(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
}
