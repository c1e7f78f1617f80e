package appproject

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// settings are those of an Argo CD instance that add to its projects.
type settings struct {
	global []globalProject
	scoped []scoped
	// publicKeys are the GnuPG keys that Argo CD verifies signatures with.
	publicKeys    []string
	imageUpdaters []imageUpdater
}

type globalProject struct {
	ProjectName   string               `json:"projectName"`
	LabelSelector metav1.LabelSelector `json:"labelSelector"`
}

func (g globalProject) selects(p *Project) bool {
	selector, err := metav1.LabelSelectorAsSelector(&g.LabelSelector)
	return err == nil && g.ProjectName != p.Metadata.Name && selector.Matches(labels.Set(p.Metadata.Labels))
}

// scoped is the Secret of a repository or a cluster that belongs to a project, without its credentials.
type scoped struct {
	secretType                             string
	Project, URL, Server, Name, Namespaces string
}

// add reads one object. What it can't read adds nothing to a project, as in Argo CD.
func (s *settings) add(d manifest.Object) {
	type content struct {
		Metadata struct{ Labels map[string]string }
		Data     map[string]string
	}
	var object struct {
		content
		StringData map[string]string
		Spec       struct{ Target struct{ Template content } }
	}
	_ = json.Unmarshal(d.JSON, &object)
	switch template := object.Spec.Target.Template; {
	case d.Kind == outline.ImageUpdaterKind:
		s.imageUpdaters = append(s.imageUpdaters, parseImageUpdater(d))
	case d.Kind == "ConfigMap" && d.Name == outline.SettingsName:
		var global []globalProject
		_ = yaml.Unmarshal([]byte(object.Data[outline.GlobalProjectsKey]), &global)
		s.global = append(s.global, global...)
	case d.Kind == "ConfigMap":
		s.publicKeys = append(s.publicKeys, slices.Sorted(maps.Values(object.Data))...)
	case d.Kind == "ExternalSecret":
		s.addScoped(cmp.Or(template.Metadata.Labels[outline.SecretTypeLabel], object.Metadata.Labels[outline.SecretTypeLabel]), func(key string) string { return template.Data[key] })
	case d.Kind == "Secret":
		var decoded struct{ Data map[string][]byte }
		_ = json.Unmarshal(d.JSON, &decoded)
		s.addScoped(object.Metadata.Labels[outline.SecretTypeLabel], func(key string) string { return cmp.Or(object.StringData[key], string(decoded.Data[key])) })
	}
}

func (s *settings) addScoped(secretType string, get func(key string) string) {
	s.scoped = append(s.scoped, scoped{secretType, get("project"), get("url"), get("server"), get("name"), get("namespaces")})
}

// addTo gives a project the repositories and clusters that belong to it.
func (s *settings) addTo(p *Project) {
	for _, secret := range s.scoped {
		if secret.Project == p.Metadata.Name && secret.secretType == "repository" {
			p.Spec.SourceRepos = append(slices.Clip(p.Spec.SourceRepos), secret.URL)
		} else if secret.Project == p.Metadata.Name && secret.secretType == "cluster" {
			p.addCluster(secret.Name, secret.Server, strings.Fields(strings.ReplaceAll(secret.Namespaces, ",", " ")))
		}
	}
}

func (p *Project) addCluster(name, server string, namespaces []string) {
	if server = strings.TrimRight(server, "/"); len(namespaces) == 0 {
		namespaces = []string{"*"}
	}
	p.clusters = append(slices.Clip(p.clusters), application.Destination{Name: name, Server: server})
	for _, namespace := range namespaces {
		p.Spec.Destinations = append(slices.Clip(p.Spec.Destinations), application.Destination{Server: server, Namespace: namespace})
	}
}
