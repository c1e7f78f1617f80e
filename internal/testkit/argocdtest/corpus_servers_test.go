//go:build servers && linux

package argocdtest

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	yamlv2 "go.yaml.in/yaml/v2"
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
	// fails is part of Argo CD's error, and rule is the rule of Sluice's finding. Both are empty for a valid sample.
	fails, rule string
}

// corpus is testdata/argocd, without the files that other servers serve.
type corpus struct {
	// url and files are those of the main repository.
	url                string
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
	c := corpus{url: mainURL, files: map[string]string{}, applications: map[string]sample{}, sets: map[string]sample{}}
	for _, name := range []string{"helm", "kustomize", "directory", "sources", "sets"} {
		files := readArchive(t, name)
		for name, spec := range specs(t, files, "applications.yaml") {
			c.addSpecDefaults(spec)
			c.applications[name] = c.add(t, "Application", name, spec)
		}
		for name, spec := range specs(t, files, "sets.yaml") {
			template := childMap(spec, "template")
			setDefault(childMap(template, "metadata"), "name", name)
			setDefault(childMap(childMap(template, "spec"), "source"), "path", "helm/echo")
			c.addSpecDefaults(childMap(template, "spec"))
			c.sets[name] = c.add(t, "ApplicationSet", name, spec)
		}
		maps.Copy(c.files, files)
	}
	return c
}

// specs parses a file that maps names to specs, and removes it from files.
func specs(t *testing.T, files map[string]string, name string) (byName map[string]fields) {
	t.Helper()
	check(t, yaml.UnmarshalStrict([]byte(files[name]), &byName))
	delete(files, name)
	return byName
}

// add wraps a spec in a manifest, and adds that as a file of the main repository.
func (c corpus) add(t *testing.T, kind, name string, spec fields) (s sample) {
	t.Helper()
	s.fails, _ = spec["fails"].(string)
	s.rule, _ = spec["rule"].(string)
	metadata := childMap(spec, "metadata")
	metadata["name"] = name
	setDefault(metadata, "namespace", "argocd")
	for _, key := range []string{"fails", "rule", "metadata"} {
		delete(spec, key)
	}
	s.manifest = fields{"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
	text, err := yamlv2.Marshal(s.manifest)
	check(t, err)
	c.files["manifests/"+kind+"/"+name+".yaml"] = string(text)
	return s
}

// addSpecDefaults adds the fields that are the same in nearly all Applications.
func (c corpus) addSpecDefaults(spec fields) {
	setDefault(spec, "project", "default")
	destination := childMap(spec, "destination")
	setDefault(destination, "namespace", "apps")
	if destination["name"] == nil {
		setDefault(destination, "server", localServer)
	}
	sources, _ := spec["sources"].([]any)
	for _, source := range append(sources, spec["source"]) {
		if source, isMap := source.(fields); isMap {
			setDefault(source, "repoURL", c.url)
		}
	}
}

func setDefault(f fields, key string, value any) {
	if _, has := f[key]; !has {
		f[key] = value
	}
}

// childMap returns the map under a key, and adds it if there is none.
func childMap(f fields, key string) fields {
	setDefault(f, key, fields{})
	inner, _ := f[key].(fields)
	return inner
}

// writeFiles writes files under dir. Content such as "-> target" becomes a symbolic link.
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
