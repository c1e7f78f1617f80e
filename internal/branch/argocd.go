package branch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Site is the settings in the Argo CD Applications that Sluice itself adds.
type Site struct {
	RepoURL string `json:"repo_url"`
	// Namespace is the one that Argo CD runs in.
	Namespace string `json:"namespace"`
	// Project is the project of the bootstrap and root Applications.
	Project string `json:"project"`
}

const (
	generatePaths = "argocd.argoproj.io/manifest-generate-paths"
	finalizer     = "resources-finalizer.argocd.argoproj.io"
	inCluster     = "https://kubernetes.default.svc"

	// An Application lists all that it owns in its status, which etcd limits to 1.5 MB.
	// This limit also leaves each file 10 kB of the 10 MB that Argo CD reads from one folder.
	maxGroupFiles = 1000
)

type argoApplication struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations"`
		Finalizers  []string          `json:"finalizers,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Project           string                  `json:"project"`
		Source            argoSource              `json:"source"`
		Destination       application.Destination `json:"destination"`
		SyncPolicy        json.RawMessage         `json:"syncPolicy,omitempty"`
		IgnoreDifferences json.RawMessage         `json:"ignoreDifferences,omitempty"`
	} `json:"spec"`
}

type argoSource struct {
	RepoURL        string          `json:"repoURL"`
	TargetRevision string          `json:"targetRevision"`
	Path           string          `json:"path"`
	Directory      json.RawMessage `json:"directory,omitempty"`
}

// Argo CD asks git which files changed, and git reports only the new name of a renamed file. So an
// Application whose files may move to another's folder must watch that folder too, or it never prunes.
const (
	watchOwnFolder    = "."
	watchManifests    = "/clusters"
	watchApplications = "/argocd"
)

func (s Site) application(name, branch, folder string) *argoApplication {
	a := &argoApplication{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}
	a.Metadata.Name, a.Metadata.Namespace, a.Metadata.Annotations = name, s.Namespace, map[string]string{generatePaths: watchApplications}
	a.Spec.Source = argoSource{RepoURL: s.RepoURL, TargetRevision: branch, Path: folder}
	return a
}

// parent returns an Application that syncs a folder of Applications.
func (s Site) parent(name, branch, folder string) *argoApplication {
	a := s.application(name, branch, folder)
	a.Spec.Project, a.Spec.Destination = s.Project, application.Destination{Server: inCluster, Namespace: s.Namespace}
	a.Spec.SyncPolicy = json.RawMessage(`{"automated":{"allowEmpty":true,"prune":true,"selfHeal":true}}`)
	return a
}

// bootstrapFile syncs the root files of one hub, or of all if hub is empty. It has no finalizer, so deleting it deletes nothing else.
func (s Site) bootstrapFile(branch, hub, comment string) ([]byte, error) {
	a := s.parent(parentName(branch), branch, path.Join(rootFolder, hub))
	a.Spec.Source.Directory = json.RawMessage(`{"recurse":true}`)
	return encodeApplications(comment, a)
}

// rootFile syncs a cluster's Argo CD Application files. Its finalizer deletes those Applications when the cluster is removed.
func (s Site) rootFile(branch, cluster string, groups []int) ([]byte, error) {
	var parents []*argoApplication
	for _, group := range groups {
		name := parentName(branch) + "." + portable(cluster, notInLabels, 32)
		if group > 1 {
			name += fmt.Sprintf(".%d", group)
		}
		a := s.parent(name, branch, groupFolder(cluster, group))
		a.Metadata.Finalizers = []string{finalizer}
		// Without this, Argo CD would run Kustomize if an Application were named kustomization.
		a.Spec.Source.Directory = json.RawMessage(`{"include":"*.yaml"}`)
		parents = append(parents, a)
	}
	return encodeApplications("", parents...)
}

// parentName leaves room for a cluster and a group within 63 characters, since Argo CD may track by label.
func parentName(branch string) string { return "sluice." + portable(branch, notInLabels, 20) }

func encodeApplications(comment string, applications ...*argoApplication) ([]byte, error) {
	out := bytes.NewBufferString(header + comment)
	for _, a := range applications {
		fields, err := fieldsOf(a)
		if err != nil {
			return nil, err
		}
		document, err := manifest.New(fields)
		if err != nil {
			return nil, err
		}
		out.WriteString(documentMarker)
		out.Write(document.YAML)
	}
	return out.Bytes(), nil
}

// fieldsOf converts a value to maps through JSON, and keeps its numbers exact.
func fieldsOf(value any) (fields map[string]any, err error) {
	asJSON, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	decoder.UseNumber()
	err = decoder.Decode(&fields)
	return fields, err
}

// Hydrator is the content of a hydrator.metadata file, in the format of Argo CD's source hydrator.
type Hydrator struct {
	RepoURL string `json:"repoURL,omitempty"`
	DrySHA  string `json:"drySha,omitempty"`
	Author  string `json:"author,omitempty"`
	Date    string `json:"date,omitempty"`
	Subject string `json:"subject,omitempty"`
	Body    string `json:"body,omitempty"`
}

func (h Hydrator) encode() ([]byte, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(h)
	return []byte(out.String()), err
}
